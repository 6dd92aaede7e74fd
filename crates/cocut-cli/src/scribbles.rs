//! The flags that name the colours of scribbles.

use std::path::PathBuf;

use anyhow::Result;
use cocut::image::{Photo, Scribbles, read_scribbles};

use crate::value_parsers::parse_numbers;

#[derive(clap::Args)]
pub struct ScribbleColors {
    /// The colour of scribbles on the object, as R,G,B or #RRGGBB
    #[arg(long, value_name = "COLOR", value_parser = parse_color, default_value = "0,255,0")]
    object_color: [u8; 3],
    /// The colour of scribbles on the background
    #[arg(long, value_name = "COLOR", value_parser = parse_color, default_value = "255,0,0")]
    pub background_color: [u8; 3],
}

impl ScribbleColors {
    pub fn read(&self, path: &Option<PathBuf>, photo: &Photo) -> Result<Option<Scribbles>> {
        let read = |path| read_scribbles(path, photo, self.object_color, self.background_color);
        Ok(path.as_ref().map(read).transpose()?)
    }
}

pub fn parse_color(text: &str) -> Result<[u8; 3], &'static str> {
    let digits = text.trim_start_matches('#');
    match u32::from_str_radix(digits, 16).map(u32::to_be_bytes) {
        Ok([_, red, green, blue]) if digits.len() == 6 => Ok([red, green, blue]),
        _ => parse_numbers(text, ',').or(Err("expected R,G,B from 0 to 255, or #RRGGBB")),
    }
}
