//! Tests that run the program as a user does.

mod cosegment;
#[cfg(unix)]
mod fault_injection;
mod maxflow;
mod mrf;
mod qpbo;
mod score;
mod segment;
mod vision;
mod volumes;

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

/// Runs `cocut` in `directory`, with arguments separated by spaces.
fn run_cocut(directory: impl AsRef<Path>, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cocut"));
    command.current_dir(directory).args(arguments.split_whitespace()).output().unwrap()
}

/// The JSON result of a run that must succeed.
fn run_json(directory: impl AsRef<Path>, arguments: &str) -> Value {
    let output = run_cocut(directory, &format!("{arguments} --json"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Checks that a run ends with status 1 and a message that holds all of `expected`.
#[track_caller]
fn assert_fails(directory: impl AsRef<Path>, arguments: &str, expected: &[&str]) {
    let output = run_cocut(directory, arguments);
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(expected.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn usage_errors_end_with_status_2() {
    for arguments in ["", "paint", "score one", "score a b --threads 0"] {
        assert_eq!(run_cocut(".", arguments).status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn every_shell_gets_completions() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script =
            String::from_utf8(run_cocut(".", &format!("completions {shell}")).stdout).unwrap();
        assert!(script.contains("cosegment") && script.contains("write-dimacs"), "{shell}");
    }
}
