//! Contact sheets.

use anyhow::Result;
use cocut::image::{Photo, Preview, overview};

use super::trials::Prediction;
use crate::support::map_all;

/// The photos by ascending Jaccard index, with errors and scribbles marked, above their cut-outs.
pub fn render_sheet(predictions: &[Prediction]) -> Result<Photo> {
    let mut previews = map_all(predictions, |p| {
        Ok((p.score()?.jaccard, Preview::new(&mark_errors(p)?, &p.mask)?))
    })?;
    previews.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(overview(&previews.into_iter().map(|(_, preview)| preview).collect::<Vec<_>>())?)
}

fn mark_errors(prediction: &Prediction) -> Result<Photo> {
    Ok(Photo::from_fn(prediction.photo.width(), prediction.photo.height(), |x, y| {
        let [r, g, b] = prediction.photo[(x, y)];
        let stroke = prediction.scribbles.as_ref().and_then(|scribbles| scribbles[(x, y)]);
        match (stroke, prediction.truth[(x, y)], prediction.mask[(x, y)]) {
            (Some(true), ..) => [0, 255, 0],
            (Some(false), ..) => [255, 255, 0],
            (_, Some(false), true) => [r / 3 + 170, g / 3, b / 3],
            (_, Some(true), false) => [r / 3, g / 3 + 60, b / 3 + 170],
            _ => [r, g, b],
        }
    })?)
}
