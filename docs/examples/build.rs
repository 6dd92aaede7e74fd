//! Turns each Rust example of the manual into a test. Unlike doctests, these need no hidden lines,
//! which would show wherever the pages are read.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut pages = vec![PathBuf::from("../../README.md")];
    for entry in fs::read_dir("..")? {
        pages.extend(Some(entry?.path()).filter(|path| path.extension() == Some("md".as_ref())));
    }
    println!("cargo::rerun-if-changed=..\ncargo::rerun-if-changed=../../README.md");

    let mut tests = String::new();
    for page in pages {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let text = fs::read_to_string(&page)?.replace('\r', "");
        for (number, rest) in text.split("```rust\n").enumerate().skip(1) {
            let (code, _) = rest.split_once("```").ok_or("an example has no closing code fence")?;
            let ignore =
                if code.contains("Dino") { "#[ignore = \"downloads weights\"]" } else { "" };
            let name = name.replace('-', "_");
            writeln!(tests, "#[test] {ignore} fn {name}_{number}() -> TestResult {{")?;
            writeln!(tests, "enter_sample_directory();\n{code}Ok(())\n}}")?;
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("examples.rs"), tests)?)
}
