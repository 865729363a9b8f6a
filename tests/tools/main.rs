//! `gol fmt` and `gol lsp`. A test is ignored if what it needs is missing: Go's source, or Neovim.

mod client;
mod format;
mod lsp;
mod neovim;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Trial};

macro_rules! trials {
    ($can_run:expr => $($test:path),+ $(,)?) => {
        Vec::from([$((stringify!($test), $test as fn())),+].map(|(name, test)| {
            let run = move || {
                test();
                Ok(())
            };
            Trial::test(name, run).with_ignored_flag(!$can_run)
        }))
    };
}

fn main() {
    let has_tree = support::has_go_tree();
    let has_neovim = neovim::is_installed();
    let trials = [
        trials!(true =>
            format::without_go_one_error_says_what_is_needed,
            lsp::errors_follow_the_text,
            lsp::every_name_has_a_hover,
            lsp::hover_shows_the_declaration_and_its_comment,
            lsp::definitions_lead_to_declarations,
            lsp::completion_knows_the_place,
            lsp::a_package_is_checked_with_its_unsaved_files,
            lsp::any_half_typed_text_gets_answers,
            lsp::a_bad_request_costs_only_its_answer,
        ),
        trials!(has_tree =>
            format::sources_become_what_gofmt_makes_of_them,
            format::listing_and_comparing_change_nothing,
            format::a_file_is_replaced_whole_or_not_at_all,
            format::the_repositorys_own_sources_are_formatted,
        ),
        trials!(has_tree && has_neovim => neovim::the_manuals_setup_serves_a_script),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}

fn read(dir: impl AsRef<Path>, name: &str) -> String {
    fs::read_to_string(dir.as_ref().join(name)).unwrap()
}
