//! The language server.
//!
//! It keeps nothing but the texts that are open. Checking is fast enough that each question gets a new
//! checker, so no answer can be out of date.
//!
//! | Module | Job |
//! |---|---|
//! | `workspace` | The open documents, and checking one. |
//! | `errors`, `names`, `edits` | The answers. |
//! | `document` | A text, and the protocol's ways to name it and the places in it. |

mod document;
mod edits;
mod errors;
mod names;
mod workspace;

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use document::Document;
use gen_lsp_types::{
    self as protocol, LspNotificationMethod, LspRequestMethod, PublishDiagnosticsParams,
    TextDocumentContentChangeEvent as Change, TextDocumentSyncKind, Uri,
};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, from_value, json, to_value};
use workspace::Workspace;

use crate::format::Formatter;
use crate::load::Context;

type Failure = Box<dyn Error>;

/// Serves the editor on standard input and output, until it says to exit.
pub fn serve(context: Context) -> Result<(), String> {
    let (connection, threads) = Connection::stdio();
    let workspace = Workspace::new(context);
    let outcome = Server { connection, workspace, formatter: None, unchecked: Vec::new() }.run();

    // After any other failure, the thread that reads would never end.
    match outcome {
        Ok(Ending::Orderly) => threads.join().map_err(Failure::from),
        Ok(Ending::Abrupt) => {
            threads.join().map_err(Failure::from).and(Err("there was no shutdown request".into()))
        }
        Err(failure) => Err(failure),
    }
    .map_err(|failure| format!("the language server has stopped: {failure}"))
}

enum Ending {
    Orderly,
    /// The editor has gone, or has said `exit`, without asking for a shutdown.
    Abrupt,
}

struct Server {
    connection: Connection,
    workspace: Workspace,
    /// It is made for the first request that needs it.
    formatter: Option<Formatter>,
    /// The documents whose errors may have changed, the most urgent last.
    unchecked: Vec<Uri>,
}

impl Server {
    fn run(mut self) -> Result<Ending, Failure> {
        let (id, _) = match self.connection.initialize_start() {
            Err(error) if error.channel_is_disconnected() => return Ok(Ending::Abrupt),
            request => request?,
        };
        self.connection.initialize_finish(id, introduction())?;

        loop {
            // Errors wait for a pause, since the next change would outdate them.
            while self.connection.receiver.is_empty()
                && let Some(uri) = self.unchecked.pop()
            {
                self.guarded(|server| server.publish_errors(uri)).unwrap_or_else(log);
            }

            match self.connection.receiver.recv() {
                Ok(Message::Request(request)) if self.connection.handle_shutdown(&request)? => {
                    return Ok(Ending::Orderly);
                }
                Ok(Message::Request(request)) => {
                    let response = self.respond(request);
                    self.connection.sender.send(response.into())?;
                }
                Ok(Message::Notification(notification)) => {
                    self.guarded(|server| server.take_note(notification)).unwrap_or_else(log);
                }
                Ok(Message::Response(_)) => {}
                Err(_) => return Ok(Ending::Abrupt),
            }
        }
    }

    /// A bug that some half-typed text brings out is to cost one answer, and not the whole session.
    fn guarded<T>(
        &mut self,
        work: impl FnOnce(&mut Server) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|payload| {
            Err(format!("a bug in gol: {}", crate::panic_message(&*payload)).into())
        })
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let (code, message) = match self.guarded(|server| server.answer(&method, params)) {
            Ok(Some(answer)) => return Response::new_ok(id, answer),
            Ok(None) => (ErrorCode::MethodNotFound, format!("gol does not answer {method}")),
            Err(failure) if failure.is::<serde_json::Error>() => {
                (ErrorCode::InvalidParams, failure.to_string())
            }
            Err(failure) => (ErrorCode::RequestFailed, failure.to_string()),
        };
        Response::new_err(id, code as i32, message)
    }

    /// None for a method that the server lacks.
    fn answer(&mut self, method: &str, params: Value) -> Result<Option<Value>, Failure> {
        let workspace = &mut self.workspace;
        Ok(Some(match method.into() {
            LspRequestMethod::TextDocumentHover => {
                to_value(names::hover(workspace, from_value(params)?)?)?
            }
            LspRequestMethod::TextDocumentDefinition => {
                to_value(names::definition(workspace, from_value(params)?)?)?
            }
            LspRequestMethod::TextDocumentCompletion => {
                to_value(names::completions(workspace, from_value(params)?)?)?
            }
            LspRequestMethod::TextDocumentFormatting => {
                let params: protocol::DocumentFormattingParams = from_value(params)?;
                let document = workspace.document(&params.text_document.uri)?;
                to_value(edits::formatting(&document, &mut self.formatter)?)?
            }
            _ => return Ok(None),
        }))
    }

    fn take_note(&mut self, Notification { method, params }: Notification) -> Result<(), Failure> {
        let changed = match method.as_str().into() {
            LspNotificationMethod::TextDocumentDidOpen => {
                let params: protocol::DidOpenTextDocumentParams = from_value(params)?;
                let opened = params.text_document;
                self.workspace.open(Document::new(
                    opened.uri.clone(),
                    opened.version,
                    &opened.text,
                ));
                Some(opened.uri)
            }
            LspNotificationMethod::TextDocumentDidChange => {
                let mut params: protocol::DidChangeTextDocumentParams = from_value(params)?;
                let Some(Change::TextDocumentContentChangeWholeDocument(whole)) =
                    params.content_changes.pop()
                else {
                    return Err("a change must have the whole text".into());
                };
                let version = params.text_document.version;
                let uri = params.text_document.text_document_identifier.uri;
                self.workspace.open(Document::new(uri.clone(), version, &whole.text));
                Some(uri)
            }
            LspNotificationMethod::TextDocumentDidClose => {
                let params: protocol::DidCloseTextDocumentParams = from_value(params)?;
                let uri = params.text_document.uri;
                self.workspace.close(&uri);
                self.publish(PublishDiagnosticsParams::new(uri, None, Vec::new()))?;
                None
            }
            // Meanwhile the user may have changed go.mod, or downloaded a module.
            LspNotificationMethod::TextDocumentDidSave => None,
            _ => return Ok(()),
        };

        // One file can bring errors into another.
        self.unchecked = self.workspace.open_uris();
        self.unchecked.sort_by_key(|uri| Some(uri) == changed.as_ref());
        Ok(())
    }

    fn publish_errors(&mut self, uri: Uri) -> Result<(), Failure> {
        let document = self.workspace.document(&uri)?;
        let errors = errors::of(&mut self.workspace, &document);
        self.publish(PublishDiagnosticsParams::new(uri, Some(document.version), errors))
    }

    fn publish(&self, errors: PublishDiagnosticsParams) -> Result<(), Failure> {
        let method = LspNotificationMethod::TextDocumentPublishDiagnostics;
        Ok(self.connection.sender.send(Notification::new(method.into(), errors).into())?)
    }
}

/// It names no encoding of positions, so they count units of UTF-16, which every editor can.
fn introduction() -> Value {
    json!({
        "serverInfo": { "name": "gol", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": TextDocumentSyncKind::Full, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "completionProvider": { "triggerCharacters": ["."] },
            "documentFormattingProvider": true,
        },
    })
}

/// A notification has no response. Editors keep a server's standard error in a log.
fn log(failure: Failure) {
    eprintln!("gol: {failure}");
}
