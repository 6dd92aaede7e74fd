//! `cargo xtask datasets`: the public data sets, which the repository does not hold.

mod fetch;

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use cocut::formats::decode_text;
use serde::Deserialize;

/// The download directory, which is also the default input directory of the other tasks.
pub const DEFAULT_DIRECTORY: &str = "datasets/downloaded";
const CATALOG: &str = include_str!("../../../datasets/catalog.json");

#[derive(clap::Args)]
pub struct Arguments {
    /// The sets to fetch with git; with none, all are listed
    names: Vec<String>,
    /// Fetch every set that has a pinned commit
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// The data directory; existing data sets are not modified
    #[arg(long, env = "COCUT_DATA", default_value = DEFAULT_DIRECTORY)]
    data: PathBuf,
    /// A catalogue to use instead of datasets/catalog.json, for example one of mirrors
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Dataset {
    name: String,
    #[serde(rename = "what")]
    description: String,
    credit: String,
    repository: String,
    commit: Option<String>,
    #[serde(default, rename = "folders")]
    mappings: Vec<DirectoryMapping>,
}

/// A directory of the repository, and its destination within the data set.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DirectoryMapping {
    from: String,
    to: PathBuf,
    /// Keep only this many files, the first by name.
    first: Option<usize>,
}

pub fn run(Arguments { names, all, data, catalog }: &Arguments) -> Result<()> {
    let read_catalog = |path| anyhow::Ok(serde_json::from_reader(decode_text(File::open(path)?))?);
    let sets: Vec<Dataset> = match catalog {
        None => serde_json::from_str(CATALOG)?,
        Some(path) => read_catalog(path).with_context(|| format!("cannot read {path:?}"))?,
    };
    let find = |name: &String| {
        let set = sets.iter().find(|set| set.name == *name);
        set.with_context(|| format!("unknown data set {name}; `cargo xtask datasets` lists them"))
    };
    let mut requested = names.iter().map(find).collect::<Result<Vec<_>>>()?;
    requested.extend(sets.iter().filter(|set| *all && set.commit.is_some()));

    if requested.is_empty() {
        let mut list = format!(
            "Most of these allow research use only. They are stored in {}.\n",
            data.display()
        );
        for set in &sets {
            let state = match set.commit {
                _ if data.join(&set.name).exists() => "present",
                Some(_) => "can be fetched",
                None => "no pinned commit, so copy it yourself",
            };
            let Dataset { name, description, credit, repository: url, .. } = set;
            list += &format!("\n{name} ({state})\n  {description}\n  by {credit}\n  from {url}\n");
        }
        io::stdout().write_all(list.as_bytes())?;
    }
    for set in requested {
        if data.join(&set.name).exists() {
            println!("{} is already in {}", set.name, data.display());
        } else {
            println!("Fetching {}, by {}", set.name, set.credit);
            fetch::fetch(set, data).with_context(|| format!("cannot fetch {}", set.name))?;
        }
    }
    Ok(())
}

#[test]
fn catalog_pins_full_commit_hashes() {
    let sets: Vec<Dataset> = serde_json::from_str(CATALOG).unwrap();
    assert!(sets.iter().any(|set| set.commit.is_some()));
    for set in sets {
        assert_eq!(set.commit.map(|hash| hash.len()), set.mappings.first().map(|_| 40));
    }
}
