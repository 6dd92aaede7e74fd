//! Evaluates cosegmentation with learned features on a directory of groups with ground truth.

mod contact_sheet;
pub mod data;
mod scribbles;
mod trials;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use cocut::features::Dino;

use self::data::{Extractor, Group, list_groups};
use self::trials::{GroupScore, Trial};
use crate::support::{matches_filter, print_header};

#[derive(clap::Args)]
pub struct Arguments {
    /// A directory of groups, each with images/STEM.* and masks/STEM.*
    directory: PathBuf,
    /// The evaluation protocols to run
    #[arg(long, value_delimiter = ',', default_value = "groups")]
    trials: Vec<Trial>,
    /// Write DIR/TRIAL/GROUP.jpg, worst first: false positives are red, false negatives blue
    #[arg(long, value_name = "DIR")]
    sheets: Option<PathBuf>,
    /// Cache descriptors here between runs
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Only the groups whose names contain one of these
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// At most this many photos of each group, evenly spaced
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let extractor = Extractor { dino: Dino::pretrained()?, cache: arguments.cache.clone() };
    let groups = list_groups(&arguments.directory, arguments.limit)?;
    let values = arguments.trials.iter().filter_map(Trial::to_possible_value);
    let names: Vec<_> = values.map(|value| value.get_name().to_owned()).collect();
    println!("Jaccard in percent: the mean over photos, and then over groups.\n");
    print_header(&format!("group | photos | {}", names.join(" | ")));

    let mut totals = vec![Vec::new(); names.len()];
    let is_selected = |(_, group): &(_, &Group)| matches_filter(&group.name, &arguments.only);
    for (index, group) in groups.iter().enumerate().filter(is_selected) {
        let samples = group.load(&extractor)?;
        print!("| {} | {} |", group.name, samples.len());
        for ((trial, name), total) in arguments.trials.iter().zip(&names).zip(&mut totals) {
            let results = trial.run(&samples, &groups, index, &extractor)?;
            if let Some(directory) = &arguments.sheets {
                let path = directory.join(name).join(format!("{}.jpg", group.name));
                contact_sheet::render_sheet(&results)?.save(path)?;
            }
            let outcome = GroupScore::from_predictions(&results)?;
            print!(" {:.1} |", 100.0 * outcome.score.jaccard);
            total.push(outcome);
        }
        println!();
    }
    println!();
    for (name, outcomes) in names.iter().zip(totals) {
        println!("{name}: {}", GroupScore::format_summary(&outcomes)?);
    }
    Ok(())
}

#[cfg(test)]
mod tests;
