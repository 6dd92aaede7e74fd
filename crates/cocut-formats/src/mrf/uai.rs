//! The model, evidence and result files of the UAI inference competitions.

use std::f64::consts::LN_10;
use std::io::{self, Read, Write};

use cocut_mrf::{FactorGraph, Label};

use crate::Error;
use crate::text::{TextReader, TextWriter, parse_digits, quote_excerpt};

/// The scale of a model's table entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    /// Probabilities or potentials. The cost is the negative logarithm, so zero is a hard
    /// constraint.
    Plain,
    /// Their natural logarithms.
    Logarithms,
}

/// The limit on declared numbers of variables, factors and table entries.
const MAX_COUNT: u64 = i32::MAX as u64;

/// Parses the next token outside a comment, or returns `None` at the end of the file.
///
/// Line breaks may separate any tokens. A line that starts with `c` is a comment.
#[inline]
fn parse_token<T>(
    text: &mut TextReader,
    expected: &str,
    parse: impl Fn(&[u8]) -> Option<T>,
) -> Result<Option<T>, Error> {
    let (previous_line, mut comment_line) = (text.last_line(), None);
    while let Some(token) = text.next_token()? {
        let starts_with_c = token[0].eq_ignore_ascii_case(&b'c');
        let parsed = parse(token).ok_or_else(|| quote_excerpt(token));
        let line = text.last_line();
        // Before the first token, `previous_line` is already 1.
        if comment_line == Some(line) || (starts_with_c && (line > previous_line || line == 1)) {
            comment_line = Some(line);
            continue;
        }
        let make_error = |token| text.make_parse_error(format!("expected {expected}, got {token}"));
        return parsed.map(Some).map_err(make_error);
    }
    Ok(None)
}

/// Like [`parse_token`], where the end of the file is an error.
#[inline]
fn expect_token<T>(
    text: &mut TextReader,
    expected: &str,
    parse: impl Fn(&[u8]) -> Option<T>,
) -> Result<T, Error> {
    let value = parse_token(text, expected, parse)?;
    value.ok_or_else(|| text.make_parse_error(format!("the file ends before {expected}")))
}

fn expect_integer<T: TryFrom<u64>>(text: &mut TextReader, expected: &str) -> Result<T, Error> {
    expect_token(text, expected, |token| parse_digits(token)?.try_into().ok())
}

fn expect_count(text: &mut TextReader, name: &str) -> Result<usize, Error> {
    match expect_integer(text, name)? {
        count @ ..=MAX_COUNT => Ok(count as usize),
        n => Err(text.make_parse_error(format!("{name} is {n}; the limit is {MAX_COUNT}"))),
    }
}

/// The negative logarithm of a table entry. `None` if it would be NaN or minus infinity.
fn parse_cost(token: &[u8], values: Values) -> Option<f64> {
    let token = str::from_utf8(token).ok()?;
    let value: f64 = token.parse().ok()?;
    let logarithm = match (values, token.split_once(['e', 'E'])) {
        (Values::Logarithms, _) => value,
        // A value that overflows or underflows `f64` still has a representable logarithm.
        (_, Some((mantissa, exponent))) if !value.is_normal() => {
            mantissa.parse::<f64>().ok()?.ln() + exponent.parse::<f64>().ok()? * LN_10
        }
        _ => value.ln(),
    };
    (logarithm < f64::INFINITY).then_some(0.0 - logarithm)
}

/// Reads a `MARKOV` or `BAYES` model.
pub fn read(mut reader: impl Read, values: Values) -> Result<FactorGraph, Error> {
    read_model(&mut TextReader::new(&mut reader), values)
}

/// Vectors grow as tokens are read, since the declared counts are untrusted.
fn read_model(text: &mut TextReader, values: Values) -> Result<FactorGraph, Error> {
    let is_kind = |t: &[u8]| t.eq_ignore_ascii_case(b"MARKOV") || t.eq_ignore_ascii_case(b"BAYES");
    expect_token(text, "MARKOV or BAYES", |token| is_kind(token).then_some(()))?;
    let variables = expect_count(text, "the number of variables")?;
    let counts =
        (0..variables).map(|_| expect_integer(text, "a domain size")).collect::<Result<_, _>>()?;
    let mut graph = FactorGraph::new(counts).map_err(|error| text.make_parse_error(error))?;

    let (mut scopes, mut factors) = (Vec::new(), Vec::new());
    for _ in 0..expect_count(text, "the number of factors")? {
        let start = scopes.len();
        for _ in 0..expect_count(text, "the size of a scope")? {
            scopes.push(expect_integer(text, "a variable")?);
        }
        let table_len =
            graph.table_len(&scopes[start..]).map_err(|error| text.make_parse_error(error))?;
        factors.push((start..scopes.len(), table_len));
    }

    let expected = match values {
        Values::Plain => "a finite non-negative value (for logarithms, use the extension .LG)",
        Values::Logarithms => "a logarithm",
    };
    for (factor, (scope, table_len)) in factors.into_iter().enumerate() {
        let len = expect_count(text, "the size of a table")?;
        if len != table_len {
            let message = format!("factor {factor} must have {table_len} values, got {len}");
            return Err(text.make_parse_error(message));
        }
        let mut costs = Vec::with_capacity(len.min(1 << 12));
        for _ in 0..len {
            costs.push(expect_token(text, expected, |token| parse_cost(token, values))?);
        }
        graph.add_factor(&scopes[scope], costs).map_err(|error| text.make_parse_error(error))?;
    }
    parse_token(text, "the end of the file", |_| None::<()>)?;
    Ok(graph)
}

/// The sample count, if the `(number, line)` tokens of an evidence file are two or more samples.
fn count_multiple_samples(numbers: &[(u32, u64)]) -> Option<u32> {
    let &(sample_count, _) = numbers.first().filter(|&&(count, _)| count >= 2)?;
    let (mut index, mut samples_start_lines) = (1, true);
    for _ in 0..sample_count {
        let &(observation_count, line) = numbers.get(index)?;
        samples_start_lines &= line > numbers[index - 1].1;
        index += 1 + 2 * observation_count as usize;
    }
    // If the tokens are also that many pairs, only the line breaks distinguish the two forms.
    let is_ambiguous = numbers.len() == 1 + 2 * sample_count as usize;
    (index == numbers.len() && (samples_start_lines || !is_ambiguous)).then_some(sample_count)
}

/// Reads evidence, with or without the legacy leading sample count, and conditions `graph` on it.
///
/// More than one sample is an error.
pub fn read_evidence(mut reader: impl Read, graph: &mut FactorGraph) -> Result<(), Error> {
    let (mut text, mut numbers) = (TextReader::new(&mut reader), Vec::new());
    let parse_number = |token: &[u8]| u32::try_from(parse_digits(token)?).ok();
    while let Some(number) = parse_token(&mut text, "an unsigned integer", parse_number)? {
        numbers.push((number, text.last_line()));
    }
    if let Some(count) = count_multiple_samples(&numbers) {
        let message = format!("the evidence has {count} samples; put each in a separate file");
        return Err(Error::Line { line: numbers[0].1, message });
    }
    let (declared, rest) = match &numbers[..] {
        [] => return Ok(()),
        [(1, _), (declared, _), rest @ ..] if rest.len().is_multiple_of(2) => (declared, rest),
        [(declared, _), rest @ ..] => (declared, rest),
    };
    let (declared, pairs) = (u64::from(*declared), rest.as_chunks().0);
    if let Some(&(_, line)) = rest.get(2 * declared as usize) {
        let message = format!("more than the {declared} observations that the file declares");
        return Err(Error::Line { line, message });
    }
    text.check_count(pairs.len(), declared, "observations")?;
    pairs.iter().try_for_each(|&[(variable, _), (label, line)]| {
        let observed = graph.observe(variable as usize, label);
        observed.map_err(|error| Error::Line { line, message: error.to_string() })
    })
}

/// Writes labels as the result of an MPE task.
pub fn write_result(
    mut writer: impl Write,
    mut labels: impl ExactSizeIterator<Item = Label>,
) -> io::Result<()> {
    write!(writer, "MPE\n{}", labels.len())?;
    let mut text = TextWriter::new(&mut writer);
    labels.try_for_each(|label| text.write_numbers("", [label.into()], ""))?;
    text.write_numbers("\n", [], "")?;
    text.flush()
}
