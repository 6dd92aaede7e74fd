//! Tables of measured and published values, as Markdown and CSV.

use anyhow::Result;

use super::harness::Harness;
use crate::support::{mean, select_middle};

#[derive(Clone, Copy, Default)]
pub struct Cell {
    ours: Option<f64>,
    standard_error: Option<f64>,
    paper: Option<f64>,
}

impl Cell {
    pub fn of(ours: f64) -> Self {
        Self { ours: Some(ours), ..Self::default() }
    }

    pub fn mean(values: impl IntoIterator<Item = f64>) -> Self {
        let values = Vec::from_iter(values);
        Self { ours: (!values.is_empty()).then(|| mean(values)), ..Self::default() }
    }

    pub fn median(values: impl IntoIterator<Item = f64>) -> Self {
        Self::mean(select_middle(&mut Vec::from_iter(values)).to_vec())
    }

    pub fn max(values: impl IntoIterator<Item = f64>) -> Self {
        Self { ours: values.into_iter().reduce(f64::max), ..Self::default() }
    }

    /// The mean and its standard error.
    pub fn mean_with_error(values: &[f64]) -> Self {
        let (cell, count) = (Self::mean(values.iter().copied()), values.len() as f64);
        let squares = |mean: f64| values.iter().map(|x| (x - mean).powi(2)).sum::<f64>();
        let error = |mean| (squares(mean) / (count * (count - 1.0))).sqrt();
        Self { standard_error: cell.ours.filter(|_| count > 1.0).map(error), ..cell }
    }

    fn to_markdown(self, decimals: usize) -> String {
        let ours = self.ours.map_or("-".into(), |ours| format!("{ours:.decimals$}"));
        let error = self.standard_error.map(|error| format!(" ± {error:.decimals$}"));
        let paper = self.paper.map(|paper| format!(" ({paper})"));
        ours + &error.unwrap_or_default() + &paper.unwrap_or_default()
    }
}

pub struct Table {
    title: String,
    columns: Vec<String>,
    rows: Vec<(String, usize, Vec<Cell>)>,
}

impl Table {
    pub fn new(title: &str, columns: impl IntoIterator<Item: ToString>) -> Self {
        let columns = columns.into_iter().map(|name| name.to_string()).collect();
        Self { title: title.into(), columns, rows: vec![] }
    }

    /// Adds a row. `paper` holds the published values of its first cells.
    pub fn add_row(&mut self, name: &str, decimals: usize, mut cells: Vec<Cell>, paper: &[f64]) {
        cells.iter_mut().zip(paper).for_each(|(cell, &value)| cell.paper = Some(value));
        cells.resize(self.columns.len(), Cell::default());
        self.rows.push((name.into(), decimals, cells));
    }

    /// Writes `NAME.csv`, and returns the Markdown.
    pub fn write_outputs(&self, harness: &Harness, name: &str, note: &str) -> Result<String> {
        let mut records = vec![];
        let title = harness.format_title(&self.title);
        let mut text = format!("## {title}\n\n| | {} |\n", self.columns.join(" | "));
        text += &format!("| --- |{}\n", " --- |".repeat(self.columns.len()));
        for (row, decimals, cells) in &self.rows {
            let cell_texts = Vec::from_iter(cells.iter().map(|cell| cell.to_markdown(*decimals)));
            text += &format!("| {row} | {} |\n", cell_texts.join(" | "));
            for (column, cell) in self.columns.iter().zip(cells) {
                records.push((row, column, cell.ours, cell.standard_error, cell.paper));
            }
        }
        harness.write_csv(name, &["row", "column", "ours", "standard_error", "paper"], records)?;
        let has_paper = self.rows.iter().flat_map(|row| &row.2).any(|cell| cell.paper.is_some());
        let key = if has_paper { "The paper's figures are in brackets. " } else { "" };
        Ok(format!("{text}\n{key}{note}\n"))
    }
}

#[test]
fn cell_statistics_match_known_values() {
    let values = [9.0, 1.0, 2.0, 4.0];
    assert_eq!(Cell::mean_with_error(&values).to_markdown(2), "4.00 ± 1.78");
    assert_eq!(Cell::median(values).ours, Some(3.0));
    assert_eq!(Cell::median([5.0, 1.0, 2.0]).ours, Some(2.0));
    assert_eq!(Cell::median([]).to_markdown(1), "-");
}
