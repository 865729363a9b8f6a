//! The editor's side of the protocol, for one test. In a text, `‸` is the cursor.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{folder, gol};

pub struct Client {
    dir: TempDir,
    server: Child,
    output: BufReader<ChildStdout>,
    /// Numbers both the requests and the versions of documents.
    counter: i32,
}

impl Client {
    /// Starts a server for a directory with these files.
    pub fn start(files: &[(&str, &str)]) -> Client {
        let mut command = gol(&["lsp"]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client = Client { dir: folder(files), server, output, counter: 0 };
        client.request("initialize", json!({ "capabilities": {} })).unwrap();
        client.notify("initialized", json!({}));
        client
    }

    /// Shuts the server down, and sees that it ends well.
    pub fn stop(mut self) {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}/{}", self.dir.path().display(), name.replace(' ', "%20"))
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.to_owned(), params).into());
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.counter += 1;
        self.send(Request::new(self.counter.into(), method.to_owned(), params).into());
        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result;
            }
        }
    }

    pub fn open(&mut self, name: &str, text: &str) {
        self.counter += 1;
        let document = json!({ "uri": self.uri(name), "languageId": "go", "version": self.counter, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Gives a document this text, and returns its errors, each as `line:column-column message`.
    pub fn errors_of(&mut self, name: &str, text: &str) -> Vec<String> {
        self.counter += 1;
        let document = json!({ "uri": self.uri(name), "version": self.counter });
        let change = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", change);
        loop {
            if let Message::Notification(Notification { params, .. }) = self.receive()
                && params["version"] == self.counter
            {
                let show = |error: &Value| {
                    format!(
                        "{} {}",
                        show_range(&error["range"]),
                        error["message"].as_str().unwrap()
                    )
                };
                return params["diagnostics"].as_array().unwrap().iter().map(show).collect();
            }
        }
    }

    /// Opens a document, and makes the request `textDocument/QUESTION` at its cursor.
    #[track_caller]
    pub fn ask(&mut self, question: &str, name: &str, text: &str) -> Value {
        let (before, after) = text.split_once('‸').unwrap();
        self.open(name, &format!("{before}{after}"));

        let line = before.matches('\n').count();
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({ "line": line, "character": character });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "position": position });
        let answer = self.request(&format!("textDocument/{question}"), params);
        answer.unwrap_or_else(|error| panic!("{question}: {}\n{text}", error.message))
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn receive(&mut self) -> Message {
        Message::read(&mut self.output).unwrap().expect("the server has ended")
    }
}

/// `line:column-column`, from zero.
pub fn show_range(range: &Value) -> String {
    let (start, end) = (&range["start"], &range["end"]);
    format!("{}:{}-{}", start["line"], start["character"], end["character"])
}
