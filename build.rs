//! Generates the parser from `grammar/`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=grammar");
    // Relocating a position-independent binary would take a fifth of a short program's time.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    lalrpop::Configuration::new().set_in_dir("grammar").emit_whitespace(false).process()
}
