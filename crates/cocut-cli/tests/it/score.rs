use cocut::Mask;
use tempfile::{TempDir, tempdir};

use crate::{assert_fails, run_cocut, run_json};

/// Saves one-row masks, given as name, width and area.
fn write_masks(files: &[(&str, usize, usize)]) -> TempDir {
    let directory = tempdir().unwrap();
    for &(name, width, area) in files {
        Mask::from_fn(width, 1, |x, _| x < area)
            .unwrap()
            .save(directory.path().join(name))
            .unwrap();
    }
    directory
}

#[test]
fn scores_files_and_directories() {
    let directory =
        write_masks(&[("m/a.png", 4, 1), ("m/b.png", 4, 3), ("t/a.png", 4, 2), ("t/b.png", 4, 3)]);
    let all = run_json(&directory, "score m t");
    assert_eq!((all["error"].as_f64(), all["jaccard"].as_f64()), (Some(0.125), Some(0.75)));
    assert_eq!(run_json(&directory, "score m/a.png t/a.png")["jaccard"], 0.5);
    assert_eq!(run_json(&directory, "score m/b.png t")["error"], 0.0);
    let table = String::from_utf8(run_cocut(&directory, "score m t").stdout).unwrap();
    assert!(table.contains("25.00%   50.00%  a"), "{table}");
}

#[test]
fn mismatched_masks_are_rejected() {
    let directory = write_masks(&[("m/a.png", 4, 1), ("wide/a.png", 5, 1), ("other/b.png", 4, 1)]);
    assert_fails(&directory, "score m wide", &["a.png", "4x1", "5x1"]);
    assert_fails(&directory, "score m other", &["no true mask", "a.png"]);
    assert_fails(&directory, "score m missing", &["cannot read missing"]);
}
