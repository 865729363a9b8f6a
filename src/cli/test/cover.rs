//! `-cover` and its kin. The loader adds the counters, and package testing reports them.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use gol::load::Context;
use gol::load::tests::{Coverage, Mode};

use super::targets;
use crate::cli::output::{Reported, file_to_write, unwritable};

#[derive(Args)]
#[group(conflicts_with = "explore")]
pub struct Cover {
    /// Show what share of each package's statements its tests run
    #[arg(long)]
    cover: bool,
    /// Write which have run to FILE, for go tool cover
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = file_to_write)]
    pub coverprofile: Option<PathBuf>,
    /// Note whether a statement runs (set, the default), or how often (count, atomic)
    #[arg(long, value_name = "MODE", value_parser = Mode::parse)]
    covermode: Option<Mode>,
    /// Measure the packages of a list such as ./...,./extra in place of the one under test
    #[arg(long, value_name = "LIST")]
    coverpkg: Option<String>,
}

impl Cover {
    pub fn is_on(&self) -> bool {
        let Cover { cover, coverprofile, covermode, coverpkg } = self;
        *cover || coverprofile.is_some() || covermode.is_some() || coverpkg.is_some()
    }

    /// What to measure, if anything. This begins the profile, to which each package adds its lines.
    pub fn start(&self, context: &Context) -> Result<Option<Coverage>, Reported> {
        if !self.is_on() {
            return Ok(None);
        }

        let mut coverage = Coverage { mode: self.covermode.unwrap_or(Mode::Set), scope: None };
        if let Some(list) = &self.coverpkg {
            let named = targets(&Vec::from_iter(list.split(',').map(PathBuf::from)), context)?;
            let dirs = named.iter().filter_map(|target| fs::canonicalize(target.directory()).ok());
            coverage.scope = Some((list.replace(',', ", "), dirs.collect()));
        }
        if let Some(path) = &self.coverprofile {
            let heading = format!("mode: {}\n", coverage.mode.name());
            fs::write(path, heading).map_err(|error| unwritable(path, &error))?;
        }
        Ok(Some(coverage))
    }

    /// Adds the blocks of a package that has no tests to the profile.
    pub fn record_unreached(&self, blocks: &str) -> Result<(), Reported> {
        let Some(path) = &self.coverprofile else { return Ok(()) };
        let file = fs::File::options().append(true).open(path);
        file.and_then(|mut file| file.write_all(blocks.replace('\n', " 0\n").as_bytes()))
            .map_err(|error| unwritable(path, &error))
    }
}
