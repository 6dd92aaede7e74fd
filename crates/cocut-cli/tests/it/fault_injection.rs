//! Write failures, memory limits and signals leave old outputs intact and no temporary files.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::{TempDir, tempdir};

use crate::{assert_fails, run_cocut, run_json};

/// A directory with `p.max`, a path of this many arcs, and an earlier output, `old`.
fn create_directory(arcs: usize) -> TempDir {
    let mut text = format!("p max {0} {arcs}\nn 1 s\nn {0} t\n", arcs + 1);
    text.extend((1..=arcs).map(|tail| format!("a {tail} {} 7\n", tail + 1)));
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("p.max"), text).unwrap();
    fs::write(directory.path().join("old"), "old").unwrap();
    directory
}

/// A shell script in which `cocut` is the program.
fn create_shell_command(directory: &TempDir, script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.current_dir(directory).args(["-c", &script.replace("cocut", "\"$0\"")]);
    shell.arg(env!("CARGO_BIN_EXE_cocut"));
    shell
}

#[track_caller]
fn assert_untouched(directory: &TempDir, files: usize) {
    assert_eq!(fs::read(directory.path().join("old")).unwrap(), b"old");
    assert_eq!(fs::read_dir(directory).unwrap().count(), files);
}

#[test]
fn a_long_path_needs_no_deep_stack() {
    assert_eq!(run_json(create_directory(1_000_000).path(), "maxflow p.max --verify")["flow"], 7);
}

#[test]
fn a_failed_write_replaces_no_output() {
    let directory = create_directory(2);
    // The problem is written first, and is small. Its cut is not.
    fs::write(directory.path().join("p.max"), "p max 999999 0\nn 1 s\nn 2 t\n").unwrap();
    let script = "ulimit -f 100; cocut maxflow p.max --write-dimacs old -o new/deep/cut.npy";
    let output = create_shell_command(&directory, script).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("cannot write new/deep/cut.npy"), "{message}");
    assert_eq!(output.status.code(), Some(1));
    assert_untouched(&directory, 2);
}

#[test]
fn a_signal_while_writing_removes_the_staged_files() {
    for (name, number) in [("TERM", 15), ("INT", 2)] {
        let directory = create_directory(2);
        // Nobody reads the pipe, so the program waits there with its first output unfinished.
        let script = "mkfifo pipe; exec cocut maxflow p.max --write-dimacs old -o pipe";
        let mut child =
            create_shell_command(&directory, script).stdout(Stdio::null()).spawn().unwrap();
        let (start, id) = (Instant::now(), child.id());
        let is_staged = |name: std::ffi::OsString| name.to_string_lossy().starts_with(".cocut");
        while !fs::read_dir(&directory).unwrap().any(|entry| is_staged(entry.unwrap().file_name()))
        {
            assert!(start.elapsed() < Duration::from_secs(60), "no temporary file appeared");
            std::thread::sleep(Duration::from_millis(2));
        }
        // A background job ignores `SIGINT`, so `SIGTERM` follows to guarantee termination.
        create_shell_command(&directory, &format!("kill -{name} {id}; kill -TERM {id}"))
            .output()
            .unwrap();
        assert!([Some(number), Some(15)].contains(&child.wait().unwrap().signal()));
        assert_untouched(&directory, 3);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_is_a_failure_with_a_message() {
    let directory = create_directory(2);
    fs::write(directory.path().join("p.max"), "p max 1000000000 0\nn 1 s\nn 2 t\n").unwrap();
    let script = "ulimit -v 500000; cocut maxflow p.max -o old --json --threads 1";
    let output = create_shell_command(&directory, script).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).starts_with(r#"{"failure":"out of memory"#));
    assert_untouched(&directory, 2);
}

#[test]
fn a_file_on_standard_output_is_not_mixed_with_the_report() {
    let (directory, solution) = (create_directory(1), "s 7\nf 1 2 7\nc sink-side 2\n");
    assert_eq!(run_cocut(&directory, "maxflow p.max -o /dev/stdout").stdout, solution.as_bytes());
    create_shell_command(&directory, "cat p.max | cocut maxflow /dev/stdin -o /dev/stdout >> old")
        .output()
        .unwrap();
    assert_eq!(fs::read_to_string(directory.path().join("old")).unwrap(), format!("old{solution}"));
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_input_is_read() {
    let directory = create_directory(1);
    std::os::unix::fs::symlink("loop", directory.path().join("loop")).unwrap();
    for (output, expected) in [
        (".", "it is a directory"),
        ("old/cut", "not a directory"),
        ("loop", "a loop"),
        ("-", "/dev/stdout"),
    ] {
        assert_fails(&directory, &format!("maxflow absent.max -o {output}"), &[expected]);
    }
    assert_untouched(&directory, 3);
}
