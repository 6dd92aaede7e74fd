//! The flags for geometric terms.

use cocut::segment::geometry::{Measure, Ratio, Terms};

use crate::value_parsers::parse_enum;

#[derive(clap::Args)]
#[group(id = "terms")]
#[command(next_help_heading = "Geometric terms")]
pub struct Arguments {
    /// Add X times the boundary's length, or its area in a volume
    #[arg(long, value_name = "X", allow_hyphen_values = true, conflicts_with = "ratio")]
    length: Option<f64>,
    /// The metric of --length and --ratio [default: edges for --ratio area, else euclidean]
    #[arg(long, value_name = "NAME", value_parser = parse_enum::<Measure>())]
    metric: Option<Measure>,
    /// The neighbourhood size of that metric: 4, 8, 16 or 32, or 6, 18 or 26 in a volume [default: 16, or 26]
    #[arg(long, value_name = "N")]
    neighbors: Option<usize>,
    /// Add X times the flux of the gradient; a positive X favours bright objects
    #[arg(long, value_name = "X", allow_hyphen_values = true, conflicts_with = "ratio")]
    flux: Option<f64>,
    /// Add X times the object's area or volume; a negative X inflates it
    #[arg(long, value_name = "X", allow_hyphen_values = true, conflicts_with = "ratio")]
    bias: Option<f64>,
    /// Use no models, and minimise the ratio of boundary length to area or flux
    #[arg(value_name = "NAME", value_parser = parse_enum::<Ratio>())]
    #[arg(long, conflicts_with_all = ["models", "expected", "save_models", "appearance", "iterations"])]
    pub ratio: Option<Ratio>,
}

impl Arguments {
    pub fn to_terms(&self) -> Terms {
        let &Self { length, metric, neighbors, flux, bias, .. } = self;
        Terms { length, metric, neighbors, flux, bias }
    }
}
