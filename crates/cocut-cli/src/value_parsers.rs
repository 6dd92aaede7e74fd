//! Parsers for flag values.

use std::fmt::Display;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, ParseError, VariantArray};

/// Parses a library enum by variant name. The variants' doc comments become the help text.
pub fn parse_enum<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Display + FromStr<Err = ParseError> + Clone + Send + Sync,
{
    let describe = |variant: &T| {
        let help = variant.get_documentation().unwrap_or_default().replace('`', "");
        let help = help.split_whitespace().collect::<Vec<_>>().join(" ");
        PossibleValue::new(variant.to_string()).help(help)
    };
    PossibleValuesParser::new(T::VARIANTS.iter().map(describe)).try_map(|name| name.parse::<T>())
}

/// Reads an argument such as `800x600`.
pub fn parse_numbers<T: FromStr, const N: usize>(
    text: &str,
    separator: char,
) -> Result<[T; N], String> {
    let values = parse_list(text, separator).and_then(|values| values.try_into().ok());
    values.ok_or_else(|| format!("expected {N} numbers separated by `{separator}`"))
}

fn parse_list<T: FromStr>(text: &str, separator: char) -> Option<Vec<T>> {
    text.split(separator).map(|field| field.trim().parse().ok()).collect()
}

/// Reads gigabytes as bytes.
pub fn parse_gigabytes(text: &str) -> Result<usize, &'static str> {
    let gigabytes = text.parse().ok().filter(|&gigabytes: &f64| gigabytes > 0.0);
    Ok((gigabytes.ok_or("expected a positive number of gigabytes")? * 1e9) as usize)
}

/// The coordinates of a point or of a box's corners. The alias makes clap parse them as one value.
pub type Coordinates = Vec<i64>;

pub fn parse_coordinates(text: &str) -> Result<Coordinates, &'static str> {
    let values = parse_list(text, ',').filter(|values| [2, 3, 4, 6].contains(&values.len()));
    values.ok_or("expected 2, 3, 4 or 6 integers separated by commas")
}
