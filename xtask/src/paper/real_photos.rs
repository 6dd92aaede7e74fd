//! Section 4.3: real photos. These are iCoseg's, not the paper's own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cocut::coseg::Model;
use cocut::image::{Mask, Photo};

use super::grid_search::CONFIGS;
use super::harness::{Harness, make_options, solve};
use super::synthetic;
use super::table::{Cell, Table};
use crate::composites::{LONG_SIDE, Pair, VARIANTS};
use crate::eval::data::{Group, list_groups};
use crate::support::map_all;

pub fn tabulate_errors(harness: &Harness) -> Result<String> {
    let real = |long_side| match harness.source {
        Some(source) => load_first_pairs(&source.data.join("icoseg"), long_side),
        None => synthetic::generate_pairs(40),
    };
    // At full size, uniform regions give model C about 10^8 edges.
    let (pairs, halved) = (real(LONG_SIDE)?, real(LONG_SIDE / 2)?);
    let composites = harness.pairs(VARIANTS[0])?;
    let columns = ["A", "B", "C", "D", "no object at all"];
    let mut errors = Table::new("Section 4.3: percent error on real photos", columns);
    let mut runs = vec![];
    let sets = [("real photos", &pairs, &halved), ("composites", &composites, &composites)];
    for (name, pairs, small) in sets {
        let mut cells = vec![];
        for config in &CONFIGS[..4] {
            let pairs = if config.model == Model::Reward { small } else { pairs };
            let mut options = make_options(config.model, None, 0.0, 0.0);
            (options.lambda, options.mu) = (None, None);
            let task = format!("Model {} by default, {name}", config.name);
            let key = (&options, config.model.weights_for(1));
            let measure_error = |pair: &Pair| Ok(solve(pair, &options)?.0.percent_error);
            let all = harness.map_pairs(&task, &key, pairs, measure_error)?;
            cells.push(Cell::mean_with_error(&all));
            runs.extend(pairs.iter().zip(all).map(|(p, error)| (config.name, &p.name, error)));
        }
        let areas = map_all(pairs, Pair::percent_foreground)?;
        errors.add_row(name, 1, [cells, vec![Cell::mean_with_error(&areas)]].concat(), &[]);
    }
    harness.write_csv("real-photos-runs", &["model", "pair", "percent_error"], runs)?;
    let note = "Each model has its default weights. The real photos have a long side of 150 pixels, or 75 \
                for C. The paper reports 20% to 30% on its real photos.";

    let mut overlaps = Table::new("Section 4.3: histogram similarity", ["objects", "backgrounds"]);
    for ((name, pairs, _), paper) in sets.into_iter().zip([[39.0, 21.0], [93.4, 8.0]]) {
        let compare = |label| map_all(pairs, |pair| pair.compare_histograms(label)).map(Cell::mean);
        overlaps.add_row(name, 1, vec![compare(true)?, compare(false)?], &paper);
    }
    let overlaps = overlaps.write_outputs(harness, "similarity", "Equal histograms have 100.")?;
    Ok(errors.write_outputs(harness, "real-photos", note)? + "\n" + &overlaps)
}

/// The first two photos of each group in `directory`, resized to `long_side`.
fn load_first_pairs(directory: &Path, long_side: usize) -> Result<Vec<Pair>> {
    let groups =
        list_groups(directory, None).context("`cargo xtask datasets icoseg` fetches iCoseg")?;
    let open = |[photo, mask]: &[PathBuf; 2]| -> Result<(Photo, Photo)> {
        let photo = Photo::open(photo)?;
        let matte = Mask::open(mask)?.map(|inside| [u8::from(inside) * u8::MAX; 3]);
        let [width, height] = photo.size_with_long_side(long_side);
        Ok((photo.resized(width, height)?, matte.resized(width, height)?))
    };
    map_all(groups, |Group { name, files }| {
        let (first, second) = (open(&files[0])?, open(&files[1])?);
        Ok(Pair { name, photos: [first.0, second.0], mattes: [first.1, second.1] })
    })
}
