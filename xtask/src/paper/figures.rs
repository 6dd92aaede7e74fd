//! Figures 1 to 3.

use std::iter::zip;
use std::path::Path;

use anyhow::Result;
use cocut::coseg::Options;
use cocut::cosegment;
use cocut::image::{Mask, Photo};

use super::grid_search::CONFIGS;
use super::harness::{Harness, make_options};
use super::models::select_oracle;
use crate::composites::{Pair, VARIANTS};
use crate::support::map_all;

/// A row of a figure: pairs of images.
type Row = Vec<Vec<Photo>>;

const WHITE: [u8; 3] = [255; 3];
/// The background colour of a cut-out.
const GREY: [u8; 3] = [228; 3];

/// Figure 1, on scenes of our own after the paper's section 2.2.
pub fn draw_three_color_scenes(harness: &Harness) -> Result<String> {
    const RED: [u8; 3] = [215, 60, 40];
    const BLUE: [u8; 3] = [50, 100, 190];
    const GREEN: [u8; 3] = [70, 165, 90];
    // A red square of `side` pixels on `background`, with the colour `patch` in the top right
    // corner.
    let scene = |background, side: usize, patch| {
        Photo::from_fn(80, 60, |x, y| match () {
            _ if x >= 60 && y < 30 => patch,
            _ if (12..12 + side).contains(&x) && y >= 60 - side => RED,
            _ => background,
        })
    };
    let scenes = [
        [scene(BLUE, 40, BLUE)?, scene(GREEN, 40, GREEN)?],
        [scene(BLUE, 40, BLUE)?, scene(GREEN, 28, GREEN)?],
        [scene(BLUE, 40, BLUE)?, scene(GREEN, 40, RED)?],
        [scene(BLUE, 28, BLUE)?, scene(GREEN, 28, BLUE)?],
    ];
    let weights = [[20.0, -5.0], [0.1, -10.0], [0.02, 6.0], [5.0, 0.0]];
    let mut rows = vec![];
    for photos in &scenes {
        let settings = zip(&CONFIGS, weights).map(|(c, w)| make_options(c.model, None, w[0], w[1]));
        rows.push(render_row(photos, settings)?);
    }
    let caption = "Each row has two photos, then their objects under models A, B, C and D. From the \
                   top: equal objects; a smaller second object; camouflage, a patch of the object's \
                   colour in one background; and a patch of one background's colour in the other.";
    save_figure(&harness.path("figure1.png"), "Figure 1: three colours", &rows, caption)
}

/// Figure 2.
pub fn draw_pairs(harness: &Harness) -> Result<String> {
    let pairs = harness.pairs(VARIANTS[0])?;
    let to_row = |pairs: &[Pair]| pairs.iter().map(|pair| pair.photos.to_vec()).collect();
    let rows: Vec<Row> = pairs.chunks(4).map(to_row).collect();
    let caption = "One object over two backgrounds.";
    let title = harness.format_title("Figure 2: the pairs");
    save_figure(&harness.path("figure2.png"), &title, &rows, caption)
}

/// Figure 3.
pub fn draw_resized_pair(harness: &Harness) -> Result<String> {
    const PAIR: usize = 2;
    let mut rows = vec![];
    for variant in VARIANTS.into_iter().take(3) {
        let settings = map_all(&CONFIGS[..4], |config| {
            let trials = config.search_weights(harness, variant)?;
            Ok(config.options(select_oracle(&trials, PAIR).weights))
        })?;
        rows.push(render_row(&harness.pairs(variant)?[PAIR].photos, settings)?);
    }
    let caption = "The second photo at 100%, 90% and 80% of its size. Each row has the photos, then \
                   their objects under models A, B, C and D, with the best weights for that pair.";
    let title = harness.format_title("Figure 3: a resized photo");
    save_figure(&harness.path("figure3.png"), &title, &rows, caption)
}

fn render_row(photos: &[Photo], settings: impl IntoIterator<Item = Options>) -> Result<Row> {
    let cut_out = |(photo, mask): (&Photo, &Mask)| {
        photo.zip_map(mask, |color, inside| if inside { color } else { GREY })
    };
    let mut row = vec![photos.to_vec()];
    for options in settings {
        let masks = cosegment(photos, &options)?.masks;
        row.push(zip(photos, &masks).map(cut_out).collect::<Result<_, _>>()?);
    }
    Ok(row)
}

/// Saves `rows` as the image `path`, and returns its Markdown.
fn save_figure(path: &Path, title: &str, rows: &[Row], caption: &str) -> Result<String> {
    const MARGIN: usize = 16;
    const GAP: usize = 2;
    let photos = || rows.iter().flatten().flatten();
    let [width, height] = [0, 1].map(|k| photos().map(|photo| photo.size()[k]).max().unwrap_or(1));
    let (cell_width, cell_height) = (2 * width + GAP + MARGIN, height + MARGIN);
    let pixel = |x: usize, y: usize| {
        let pair = rows[y / cell_height].get(x / cell_width)?;
        let (x, y) = (x % cell_width, y % cell_height);
        let (photo, x) = (pair.get(x / (width + GAP))?, x % (width + GAP));
        (x < photo.width() && y < photo.height()).then(|| photo[(x, y)])
    };
    let size = [rows[0].len() * cell_width - MARGIN, rows.len() * cell_height - MARGIN];
    let sheet = Photo::from_fn(size[0], size[1], |x, y| pixel(x, y).unwrap_or(WHITE))?;
    sheet.save(path)?;
    let name = path.file_name().unwrap_or_default().display();
    Ok(format!("## {title}\n\n![{title}]({name})\n\n{caption}\n"))
}
