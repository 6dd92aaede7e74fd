//! Parses the four formats, which are lists of `I J WEIGHT` entries under different headers.

use std::io::Read;

use super::{Format, QuboFile};
use crate::Error;
use crate::number_buffer::NumberBuffer;
use crate::text::{
    LineParser, TextReader, parse_digits, parse_integer_triple, quote_excerpt, split_tokens,
};

/// The limit on declared variables. Each takes memory, even if it is in no entry.
const MAX_VARIABLES: u64 = 1 << 24;
/// Twice an integer weight must fit in `i64`.
const MAX_INTEGER: u64 = (1 << 62) - 1;

/// The first tokens of a line: one more than the longest header has.
type Fields<'a> = [Option<&'a [u8]>; 7];

pub fn read(reader: &mut dyn Read, requested: Option<Format>) -> Result<Vec<QuboFile>, Error> {
    let format = requested.unwrap_or(Format::Qbsolv);
    let problem_count = (format != Format::OrLibrary).then_some(1);
    let mut parser = Parser { format, problem_count, problems: Vec::new(), has_p_line: false };
    let mut text = TextReader::new(reader);
    let result = text.parse_lines(&mut parser);
    if requested.is_none() && !parser.has_p_line && !matches!(result, Err(Error::Io(_))) {
        return Err(Error::UnknownFormat);
    }
    result?;

    let (Some(last), Some(problem_count)) = (parser.problems.last(), parser.problem_count) else {
        return Err(text.make_missing_line_error(format.get_header_syntax()));
    };
    text.check_count(last.pairs.len(), last.entry_count, "entries")?;
    text.check_count(parser.problems.len(), problem_count, "problems")?;
    let to_file = |Problem { variables, pairs, weights, .. }| {
        let (variables, weights) = (variables as usize, weights.into_numbers());
        QuboFile { format, variables, pairs, weights }
    };
    Ok(parser.problems.into_iter().map(to_file).collect())
}

struct Parser {
    format: Format,
    /// The declared number of problems. `None` until the first line of an OR-Library file.
    problem_count: Option<u64>,
    problems: Vec<Problem>,
    has_p_line: bool,
}

#[derive(Default)]
struct Problem {
    variables: u64,
    /// The declared number of entries.
    entry_count: u64,
    pairs: Vec<[usize; 2]>,
    weights: NumberBuffer,
}

impl LineParser for Parser {
    #[inline]
    fn try_parse_fast(&mut self, text: &[u8]) -> Option<usize> {
        let problem = self.problems.last_mut().filter(|problem| problem.is_incomplete())?;
        let ([first, second], weight, length) = parse_integer_triple(text)?;
        let pair = [problem.to_index(first, self.format)?, problem.to_index(second, self.format)?];
        problem.weights.push_integer(self.format.get_weight_factor(pair) * weight).ok()?;
        problem.pairs.push(pair);
        Some(length)
    }

    fn parse_line(&mut self, line: &[u8]) -> Result<(), String> {
        let mut tokens = split_tokens(line).take_while(|token| token[0] != b'#');
        let fields: Fields = std::array::from_fn(|_| tokens.next());
        let expected = |syntax: &str| format!("expected `{syntax}`, got {}", quote_excerpt(line));
        if matches!(fields[0], None | Some([b'c' | b'C' | b'%' | 0x1a, ..])) {
            return Ok(());
        }
        let Some(problem_count) = self.problem_count else {
            let count = fields[0].and_then(parse_digits).filter(|&n| n > 0 && fields[1].is_none());
            self.problem_count = Some(count.ok_or_else(|| expected("NUMBER_OF_PROBLEMS"))?);
            return Ok(());
        };
        let is_last_problem = self.problems.len() as u64 == problem_count;
        if let Some(problem) = self.problems.last_mut() {
            if problem.is_incomplete() {
                let [Some(i), Some(j), Some(weight), None, ..] = fields else {
                    return Err(expected("I J WEIGHT"));
                };
                return problem.parse_entry([i, j], weight, self.format);
            } else if is_last_problem {
                let count = problem.entry_count;
                return Err(format!("more entries than the {count} that the header declares"));
            }
        }
        let syntax = self.format.get_header_syntax();
        let (variables, entry_count) = self.parse_header(fields).ok_or_else(|| expected(syntax))?;
        if variables > MAX_VARIABLES {
            return Err(format!("{variables} variables exceed the limit of {MAX_VARIABLES}"));
        }
        self.problems.push(Problem { variables, entry_count, ..Problem::default() });
        Ok(())
    }
}

impl Parser {
    /// Returns the numbers of variables and entries, or `None` if the header is malformed.
    fn parse_header(&mut self, fields: Fields) -> Option<(u64, u64)> {
        let keywords = [fields[0]?, fields[1]?].map(<[u8]>::to_ascii_lowercase);
        self.has_p_line = keywords == [&b"p"[..], b"qubo"];
        let parse = |index: usize| str::from_utf8(fields[index]?).ok()?.parse::<u64>().ok();
        match self.format {
            Format::Qbsolv if !self.has_p_line || fields[6].is_some() => None,
            Format::Qbsolv => Some((parse(3)?, parse(4)?.saturating_add(parse(5)?))),
            _ => parse(0).zip(parse(1)).filter(|_| fields[2].is_none()),
        }
    }
}

impl Format {
    fn get_header_syntax(self) -> &'static str {
        if self == Self::Qbsolv { "p qubo 0 MAX NODES COUPLERS" } else { "VARIABLES ENTRIES" }
    }

    fn get_first_id(self) -> u64 {
        u64::from(self != Self::Qbsolv)
    }

    /// The factor that converts an entry's weight to a coefficient of the energy to minimise. It is
    /// 2 where an entry stands for both triangles of a symmetric matrix.
    #[inline]
    fn get_weight_factor(self, [first, second]: [usize; 2]) -> i64 {
        let is_mirrored = first != second && matches!(self, Self::BiqMac | Self::OrLibrary);
        (1 + i64::from(is_mirrored)) * if self.maximizes() { -1 } else { 1 }
    }
}

impl Problem {
    fn is_incomplete(&self) -> bool {
        (self.pairs.len() as u64) < self.entry_count
    }

    fn to_index(&self, id: u64, format: Format) -> Option<usize> {
        let index = id.checked_sub(format.get_first_id())?;
        (index < self.variables).then_some(index as usize)
    }

    fn parse_entry(
        &mut self,
        ids: [&[u8]; 2],
        weight: &[u8],
        format: Format,
    ) -> Result<(), String> {
        let first = format.get_first_id();
        let last = (first + self.variables) as i64 - 1;
        let parse_id = |id| {
            let index = parse_digits(id).and_then(|id| self.to_index(id, format));
            index.ok_or_else(|| format!("id must be {first} to {last}, got {}", quote_excerpt(id)))
        };
        let pair = [parse_id(ids[0])?, parse_id(ids[1])?];
        self.pairs.push(pair);

        let reject = |rule| Err(format!("weight must be {rule}, got {}", quote_excerpt(weight)));
        let text = str::from_utf8(weight).unwrap_or_default();
        let (value, factor) = (text.parse().unwrap_or(f64::NAN), format.get_weight_factor(pair));
        match text.parse::<i64>() {
            Ok(n) if n.unsigned_abs() <= MAX_INTEGER => self.weights.push_integer(factor * n),
            _ if !(2.0 * value).is_finite() => reject("a number of magnitude below 2^1023"),
            _ if text.contains(['.', 'e', 'E']) => self.weights.push_float(factor as f64 * value),
            _ => reject("within the integer limit of 2^62 - 1"),
        }
    }
}
