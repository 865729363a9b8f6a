//! Damaged source must get a verdict: no panic, and an error that lies in the file.
//!
//! `GOL_MUTATIONS` sets the number of programs, and `GOL_MUTATION_SEED` the first one's seed.

use fastrand::Rng;
use gol::diagnostics;

const KEYWORDS: &str = "break case chan const continue default defer else fallthrough for func go goto if import \
    interface map package range return select struct switch type var";
const STRAY_TOKENS: &str = "( ) [ ] { } [] , ; : . ... * & ~ | <- << / == = := _ nil iota 0 -1 1e300 2i 'x' ` /* func type";

#[test]
fn mutated_programs_get_a_verdict() {
    let setting =
        |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let first = setting("GOL_MUTATION_SEED", 0);
    let files = super::case_files();

    let uncommented = |text: &str| {
        text.lines().flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect()
    };
    let texts: Vec<String> = files.iter().map(|file| uncommented(&file.1)).collect();
    let corpus: Vec<Vec<&str>> = texts.iter().map(|text| words(text)).collect();

    super::on_large_stack(|| {
        for seed in first..first + setting("GOL_MUTATIONS", 1_000) {
            let source = mutant(&corpus, &mut Rng::with_seed(seed));
            let verdict = std::panic::catch_unwind(|| check_and_render(&source));
            assert!(verdict.is_ok(), "seed {seed}:\n{}", String::from_utf8_lossy(&source));
        }
    });
}

fn check_and_render(source: &[u8]) {
    let (checker, outcome) = super::check(source);
    let errors = outcome.err().unwrap_or_default();
    for error in &errors {
        assert!(checker.sources.file(error.span).is_some(), "no place for {error:?}");
        assert!(error.span.start <= error.span.end, "a backward span in {error:?}");
    }
    diagnostics::render(&errors[..errors.len().min(2)], &checker.sources, false);
}

/// Splits text into names, numbers and single other characters.
fn words(text: &str) -> Vec<&str> {
    let mut rest = text;
    let next = || {
        let first = rest.chars().next()?.len_utf8();
        let length = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()).max(first);
        let (word, after) = rest.split_at(length);
        rest = after;
        Some(word)
    };
    std::iter::from_fn(next).collect()
}

fn mutant(corpus: &[Vec<&str>], rng: &mut Rng) -> Vec<u8> {
    let mut words = rng.choice(corpus).unwrap().clone();
    let stray_tokens: Vec<&str> = STRAY_TOKENS.split_whitespace().collect();
    let is_name = |word: &str| {
        word.starts_with(char::is_alphabetic) && !KEYWORDS.split(' ').any(|keyword| keyword == word)
    };
    // Most changes keep the syntax whole, so that the checker is reached.
    let names: Vec<usize> = (0..words.len()).filter(|&at| is_name(words[at])).collect();
    for _ in 0..rng.usize(1..12) {
        let index = rng.usize(..names.len());
        let nearby = rng.usize(index.saturating_sub(20)..names.len().min(index + 20));
        words[names[index]] = words[names[nearby]];
    }

    let at = rng.usize(..words.len());
    match rng.u8(..8) {
        0 => words[at] = rng.choice(&stray_tokens).unwrap(),
        1 => words.insert(at, rng.choice(&stray_tokens).unwrap()),
        2 => _ = words.drain(at..words.len().min(at + rng.usize(1..8))),
        _ => {}
    }

    let mut bytes = words.concat().into_bytes();
    if rng.u8(..16) == 0 {
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..);
    }
    bytes
}
