//! The DIMACS max-flow format, for problems and solutions.

use std::io::{self, Read, Write};

use cocut_flow::{Capacity, Graph, Total};

use super::{FlowFile, Network, Problem, Solution};
use crate::number_buffer::NumberBuffer;
use crate::numbers::make_variant;
use crate::text::{
    LineParser, TextReader, TextWriter, parse_digits, parse_integer_triple, quote_excerpt,
    split_tokens,
};
use crate::{Amount, Error, NumberType};

pub(super) fn read(reader: &mut dyn Read) -> Result<FlowFile, Error> {
    let (mut text, mut parser) = (TextReader::new(reader), Parser::default());
    text.parse_lines(&mut parser)?;
    let Parser { size, source, sink, arcs, capacities, infinite_arcs } = parser;

    let missing = |syntax| text.make_missing_line_error(syntax);
    let (node_count, arc_count) = size.ok_or_else(|| missing("p max NODES ARCS"))?;
    let source = source.ok_or_else(|| missing("n ID s"))?;
    let sink = sink.ok_or_else(|| missing("n ID t"))?;
    text.check_count(arcs.len(), arc_count as u64, "arcs")?;

    let numbers = capacities.into_numbers();
    let number_type = NumberType::find_narrowest(&[("capacities", &numbers)])?;
    Ok(make_variant!(FlowFile, number_type, {
        let mut capacities = numbers.into_vec();
        infinite_arcs.iter().for_each(|&arc| capacities[arc] = Capacity::INFINITE);
        Problem::Network(Network { node_count, source, sink, arcs, capacities })
    }))
}

#[derive(Default)]
struct Parser {
    /// The declared numbers of nodes and arcs.
    size: Option<(usize, usize)>,
    source: Option<u32>,
    sink: Option<u32>,
    arcs: Vec<[u32; 2]>,
    /// Each arc's capacity, or zero if it is in `infinite_arcs`.
    capacities: NumberBuffer,
    infinite_arcs: Vec<usize>,
}

impl LineParser for Parser {
    #[inline]
    fn try_parse_fast(&mut self, text: &[u8]) -> Option<usize> {
        let (nodes, arcs) = self.size?;
        let (ids, capacity, length) = parse_integer_triple(text.strip_prefix(b"a ")?)?;
        let [tail, head] = ids.map(|id| id.wrapping_sub(1));
        if tail.max(head) >= nodes as u64 || capacity < 0 || self.arcs.len() == arcs {
            return None;
        }
        self.capacities.push_integer(capacity).ok()?;
        self.arcs.push([tail as u32, head as u32]);
        Some(2 + length)
    }

    fn parse_line(&mut self, line: &[u8]) -> Result<(), String> {
        let mut tokens = split_tokens(line);
        let Some(kind) = tokens.next() else { return Ok(()) };
        let fields: [_; 4] = std::array::from_fn(|_| tokens.next());
        let expected = |form| Err(format!("expected `{form}`, got {}", quote_excerpt(line)));
        match (kind, fields) {
            (b"a" | b"A", [Some(tail), Some(head), Some(capacity), None]) => {
                self.parse_arc(tail, head, capacity)
            }
            (b"a" | b"A", _) => expected("a FROM TO CAPACITY"),
            ([b'c' | b'C' | b'#' | b'%' | 0x1a, ..], _) => Ok(()),
            (b"p" | b"P", [Some(b"max" | b"MAX"), Some(nodes), Some(arcs), None]) => {
                let nodes = parse_count(nodes, "NODES", Graph::<i32>::MAX_NODES)?;
                let arcs = parse_count(arcs, "ARCS", Graph::<i32>::MAX_EDGES)?;
                let previous = self.size.replace((nodes, arcs));
                previous.map_or(Ok(()), |_| Err("duplicate `p` line".into()))
            }
            (b"p" | b"P", _) => expected("p max NODES ARCS"),
            (b"n" | b"N", [Some(node), Some(role @ (b"s" | b"t" | b"S" | b"T")), None, _]) => {
                self.parse_terminal(node, role.eq_ignore_ascii_case(b"s"))
            }
            (b"n" | b"N", _) => expected("n ID s` or `n ID t"),
            _ => expected("c`, `p`, `n` or `a"),
        }
    }
}

impl Parser {
    fn parse_terminal(&mut self, token: &[u8], is_source: bool) -> Result<(), String> {
        let node = self.parse_node(token)?;
        let (name, slot) =
            if is_source { ("source", &mut self.source) } else { ("sink", &mut self.sink) };
        if slot.replace(node).is_some_and(|previous| previous != node) {
            return Err(format!("node {} is a second {name}; there must be only one", node + 1));
        } else if self.source == self.sink {
            return Err(format!("node {} is both the source and the sink", node + 1));
        }
        Ok(())
    }

    fn parse_arc(&mut self, tail: &[u8], head: &[u8], capacity: &[u8]) -> Result<(), String> {
        let arc = [self.parse_node(tail)?, self.parse_node(head)?];
        if let Some((_, declared)) = self.size.filter(|size| size.1 == self.arcs.len()) {
            return Err(format!("more arcs than the {declared} that the `p` line declares"));
        }
        self.parse_capacity(capacity)?;
        self.arcs.push(arc);
        Ok(())
    }

    fn parse_capacity(&mut self, token: &[u8]) -> Result<(), String> {
        if let Some(integer) = parse_digits(token) {
            return self.capacities.push_integer(integer as i64);
        }
        let reject = |rule| Err(format!("capacity must be {rule}, got {}", quote_excerpt(token)));
        let text = str::from_utf8(token).unwrap_or_default();
        let (value, unsigned) = (text.parse().unwrap_or(f64::NAN), text.trim_start_matches('+'));
        if value.is_nan() || value < 0.0 {
            reject("a non-negative number")
        } else if unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
            match unsigned.parse() {
                Ok(integer) if integer <= i64::LARGEST => self.capacities.push_integer(integer),
                _ => reject("at most 2^63 - 2, or `inf`"),
            }
        } else if value.is_finite() {
            self.capacities.push_float(value)
        } else if token.iter().any(u8::is_ascii_digit) {
            reject("at most 1.8e308, or `inf`")
        } else {
            self.infinite_arcs.push(self.arcs.len());
            self.capacities.push_integer(0)
        }
    }

    fn parse_node(&self, token: &[u8]) -> Result<u32, String> {
        let (node_count, _) = self.size.ok_or("the `p max NODES ARCS` line must come first")?;
        match parse_digits(token) {
            Some(id) if (1..=node_count as u64).contains(&id) => Ok(id as u32 - 1),
            _ => Err(format!("node id must be 1 to {node_count}, got {}", quote_excerpt(token))),
        }
    }
}

fn parse_count(token: &[u8], name: &str, limit: usize) -> Result<usize, String> {
    match parse_digits(token) {
        Some(count) if count <= limit as u64 => Ok(count as usize),
        _ => Err(format!("{name} must be 0 to the limit of {limit}, got {}", quote_excerpt(token))),
    }
}

pub(super) fn write<C: Capacity>(
    writer: &mut dyn Write,
    network: &Network<C>,
    offset: C::Total,
) -> io::Result<()> {
    if offset != C::Total::ZERO {
        writeln!(writer, "c Add {offset} to the flow: negative terminal capacities were raised.")?;
    }
    writeln!(writer, "p max {} {}", network.node_count, network.arcs.len())?;
    writeln!(writer, "n {} s\nn {} t", network.source + 1, network.sink + 1)?;
    let mut text = TextWriter::new(writer);
    for (&[tail, head], &capacity) in network.arcs.iter().zip(&network.capacities) {
        let capacity = match capacity == C::INFINITE {
            true => Amount::Float(f64::INFINITY),
            false => Amount::new::<C>(capacity.total()),
        };
        text.write_numbers("a", [(tail + 1).into(), (head + 1).into(), capacity], "\n")?;
    }
    text.flush()
}

pub(super) fn write_solution<C>(
    writer: &mut dyn Write,
    network: &Network<C>,
    solution: &Solution,
) -> io::Result<()> {
    let flows = solution.arc_flows.as_ref().filter(|flows| flows.len() == network.arcs.len());
    let flows = flows.ok_or_else(|| io::Error::other("`arc_flows` must have one entry per arc"))?;
    let mut text = TextWriter::new(writer);
    text.write_numbers("s", [solution.flow], "\n")?;
    for (&[tail, head], &flow) in network.arcs.iter().zip(flows) {
        text.write_numbers("f", [(tail + 1).into(), (head + 1).into(), flow], "\n")?;
    }
    for (id, _) in (1u32..).zip(&solution.sink_side).filter(|(_, on_sink_side)| **on_sink_side) {
        text.write_numbers("c sink-side", [id.into()], "\n")?;
    }
    text.flush()
}
