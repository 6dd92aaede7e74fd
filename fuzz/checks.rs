//! Checks that several targets share. An error is an acceptable result; a panic or a hang is not.

use std::io::{Cursor, Write};

use cocut::formats::flow::{FlowFile, Options, Problem};
use cocut::formats::mrf::{EnergyFile, uai};
use cocut::formats::{Amount, Error};
use tempfile::NamedTempFile;

/// Problems of more nodes, variables or labels than this are only read.
pub const MAX_SOLVED_SIZE: usize = 64;

/// Writes `bytes` to a temporary file, for the readers that take a path.
pub fn write_temp_file(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

/// Reads a max-flow problem. If it is solvable, its certificate must hold, and a DIMACS round trip
/// must give the same cut.
pub fn check_flow(bytes: &[u8]) {
    fn count_nodes<C>(problem: &Problem<C>) -> usize {
        match problem {
            Problem::Grid(grid) => grid.source.len(),
            Problem::Graph(graph) => graph.source.len(),
            Problem::Network(network) => network.node_count,
        }
    }
    let Ok(file) = FlowFile::read(Cursor::new(bytes)) else { return };
    let nodes = match &file {
        FlowFile::I32(problem) => count_nodes(problem),
        FlowFile::I64(problem) => count_nodes(problem),
        FlowFile::F32(problem) => count_nodes(problem),
        FlowFile::F64(problem) => count_nodes(problem),
    };
    if nodes > MAX_SOLVED_SIZE || file.solve(&Options::default()).is_err() {
        return;
    }
    let result = file.solve(&Options { source_side: true, arc_flows: true, verify: true }).unwrap();
    let mut text = Vec::new();
    if file.write_dimacs(&mut text).is_ok()
        && matches!(result.flow, Amount::Integer(_))
        && let Ok(reread) = FlowFile::read(Cursor::new(text)).unwrap().solve(&Options::default())
    {
        assert!(reread.sink_side.iter().take(nodes).eq(&result.sink_side));
    }
}

/// Reads a multi-label energy with its evidence. The lower bound must not exceed the energy.
pub fn check_energy(bytes: &[u8], values: uai::Values, evidence: &[u8]) -> Result<(), Error> {
    let mut file = EnergyFile::read(Cursor::new(bytes), values)?;
    let shape = match &mut file {
        EnergyFile::I32(arrays) => arrays.unary.shape(),
        EnergyFile::I64(arrays) => arrays.unary.shape(),
        EnergyFile::F32(arrays) => arrays.unary.shape(),
        EnergyFile::F64(arrays) => arrays.unary.shape(),
        EnergyFile::Uai(graph) => {
            uai::read_evidence(evidence, graph)?;
            graph.label_counts()
        }
    };
    if shape.iter().sum::<usize>() <= MAX_SOLVED_SIZE {
        let result =
            file.solve(&cocut::mrf::Options { iterations: Some(3), ..Default::default() })?;
        result.lower_bound.into_iter().for_each(|bound| assert_in_order(bound, result.energy));
    }
    Ok(())
}

pub fn assert_in_order(low: Amount, high: Amount) {
    let [low, high] = [low, high].map(|amount| match amount {
        Amount::Integer(integer) => integer as f64,
        Amount::Float(float) => float,
    });
    assert!(low <= high || low - high <= 1e-4 * high.abs().max(1.0), "{low} is above {high}");
}
