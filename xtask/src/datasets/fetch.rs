//! A sparse, shallow checkout of one commit, rearranged into a data set's directory.

use std::fs;
use std::path::{Component, Path};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Dataset, DirectoryMapping};
use crate::support::map_all;

/// Stages `set` in a temporary directory, then renames it into `data` atomically.
pub fn fetch(set: &Dataset, data: &Path) -> Result<()> {
    let Dataset { name, repository, commit, mappings, .. } = set;
    let commit = commit.as_ref().with_context(|| format!("no commit of {repository} is pinned"))?;
    let paths = mappings.iter().flat_map(|mapping| [Path::new(&mapping.from), &mapping.to]);
    for path in paths.chain([Path::new(name)]) {
        let is_relative = path.components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_relative, "the path {path:?} must be relative and have no `..`");
    }

    fs::create_dir_all(data).with_context(|| format!("cannot create {}", data.display()))?;
    let work = tempfile::Builder::new().prefix(".fetching-").tempdir_in(data)?;
    let [checkout, staged] = ["checkout", "set"].map(|name| work.path().join(name));
    fs::create_dir(&checkout)?;
    let sources: Vec<&str> = mappings.iter().map(|mapping| &*mapping.from).collect();
    run_git(&checkout, &["init", "--quiet"])?;
    run_git(&checkout, &["remote", "add", "--", "origin", repository])?;
    run_git(&checkout, &[&["sparse-checkout", "set", "--cone", "--"], &*sources].concat())?;
    let fetch = ["fetch", "--quiet", "--depth=1", "--filter=blob:none", "--", "origin", commit];
    run_git(&checkout, &fetch)?;
    run_git(&checkout, &["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;

    for mapping in mappings {
        let moved = move_files(mapping, &checkout, &staged);
        moved.with_context(|| format!("cannot move {} from {repository}", mapping.from))?;
    }
    Ok(fs::rename(staged, data.join(name))?)
}

fn run_git(directory: &Path, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new("git");
    command.current_dir(directory).args(arguments).env("GIT_TERMINAL_PROMPT", "0");
    let output = command.output().context("cannot run git")?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "git {} failed: {}", arguments[0], stderr.trim());
    Ok(())
}

/// Skips a `.jpg` that has a `.png` with the same stem: mirrors often store a mask in both formats.
fn move_files(mapping: &DirectoryMapping, checkout: &Path, staged: &Path) -> Result<()> {
    let mut files = map_all(checkout.join(&mapping.from).read_dir()?, |entry| Ok(entry?.path()))?;
    files.retain(|f| *f != f.with_extension("jpg") || !f.with_extension("png").exists());
    files.sort();
    let target = staged.join(&mapping.to);
    fs::create_dir_all(&target)?;
    for file in files.iter().take(mapping.first.unwrap_or(usize::MAX)) {
        fs::rename(file, target.join(file.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

#[test]
fn fetches_the_pinned_commit_of_a_local_repository() -> Result<()> {
    let (origin, data) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (origin, data) = (origin.path(), data.path());
    run_git(origin, &["init", "--quiet"])?;
    let commit = |text: &str| -> Result<String> {
        for file in [
            "my photos/a.jpg",
            "my photos/a.png",
            "my photos/b.jpg",
            "my photos/c.jpg",
            "other/d.jpg",
        ] {
            fs::create_dir_all(origin.join(file).parent().unwrap())?;
            fs::write(origin.join(file), text)?;
        }
        run_git(origin, &["add", "."])?;
        let settings = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.org",
            "-c",
            "commit.gpgsign=false",
        ];
        run_git(origin, &[&settings[..], &["commit", "--quiet", "-m", text]].concat())?;
        let hash = Command::new("git").current_dir(origin).args(["rev-parse", "HEAD"]).output()?;
        Ok(String::from_utf8(hash.stdout)?.trim().into())
    };
    let pinned = commit("pinned")?;
    commit("newer")?;
    let set = |commit: &str, from: &str| Dataset {
        name: "sample".into(),
        description: String::new(),
        credit: String::new(),
        repository: origin.display().to_string(),
        commit: Some(commit.into()),
        mappings: vec![DirectoryMapping { from: from.into(), to: "images".into(), first: Some(2) }],
    };

    for broken in [set(&"1".repeat(40), "my photos"), set(&pinned, "absent"), set(&pinned, "..")] {
        assert!(fetch(&broken, data).is_err());
        assert_eq!(fs::read_dir(data)?.count(), 0);
    }
    fetch(&set(&pinned, "my photos"), data)?;
    let images = data.join("sample/images");
    assert_eq!((fs::read_dir(data)?.count(), fs::read_dir(&images)?.count()), (1, 2));
    for name in ["a.png", "b.jpg"] {
        assert_eq!(fs::read_to_string(images.join(name))?, "pinned");
    }
    Ok(())
}
