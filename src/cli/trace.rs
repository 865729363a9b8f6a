//! `--trace`: writing down what the scheduler did.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process;
use std::sync::Arc;

use clap::{Args, ValueHint};
use gol::jit::Jit;
use gol_runtime::trace::Keep;
use gol_runtime::{Instance, Options};

use super::output::{Reported, fail, say, unwritable};

/// As many events as each kind of viewer takes without growing slow.
const PAGE_EVENTS: usize = 100_000;
const CHROME_EVENTS: usize = 500_000;

#[derive(Clone, Copy)]
enum Format {
    Page,
    Chrome,
}

#[derive(Args, Default)]
pub struct Tracing {
    /// Record the scheduler in FILE: a page to step through if it ends in .html, a trace for Perfetto if in .json
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "explore")]
    pub trace: Option<PathBuf>,
}

impl Tracing {
    /// Has the run write its trace, however it ends. The file is made now, so that a bad path
    /// costs no run.
    pub fn apply(
        &self,
        jit: &Arc<Jit>,
        title: &str,
        options: &mut Options,
    ) -> Result<(), Reported> {
        let Some(path) = self.trace.clone() else { return Ok(()) };
        let (format, limit) = match path.extension().and_then(|extension| extension.to_str()) {
            Some("html") => (Format::Page, PAGE_EVENTS),
            Some("json") => (Format::Chrome, CHROME_EVENTS),
            _ => {
                let name = path.display();
                return Err(fail(format!("--trace {name}: the name must end in .html or .json")));
            }
        };
        let file = File::create(&path).map_err(|error| unwritable(&path, &error))?;

        let jit = jit.clone();
        let title = title.to_owned();
        options.trace = Some(Keep::FirstUnlessFailed(limit));
        options.ended = Some(Box::new(move |instance: &Instance| {
            let trace = instance.trace();
            let source = |name: &str| {
                jit.with_checker(|checker| Some(checker.sources.named(name)?.text.to_string()))
            };
            let mut out = BufWriter::new(&file);
            let written = match format {
                Format::Page => trace.write_page(&mut out, &*jit, &title, &source),
                Format::Chrome => trace.write_chrome(&mut out, &*jit, &title),
            };

            if let Err(error) = written.and_then(|()| out.flush()) {
                unwritable(&path, &error);
                process::exit(1);
            }
            if let Some(cut) = trace.cut {
                say(format!("gol: {} has only {}\n", path.display(), cut.remainder(limit)));
            }
        }));
        Ok(())
    }
}
