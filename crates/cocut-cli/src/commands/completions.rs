//! `cocut completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::console::Report;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cocut completions bash > ~/.local/share/bash-completion/completions/cocut
  cocut completions fish > ~/.config/fish/completions/cocut.fish")]
pub struct Arguments {
    /// The shell that will run the script
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let (mut command, mut script) = (crate::Arguments::command(), Vec::new());
    clap_complete::generate(arguments.shell, &mut command, "cocut", &mut script);
    let text = String::from_utf8(script)?;
    Ok(Report { json: json!({ "script": text }), text })
}
