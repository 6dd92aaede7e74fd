//! `cocut maxflow`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use cocut::formats::flow::{FlowFile, Options, Solution};
use cocut::formats::numpy::{write_npy, write_npz};
use serde_json::json;

use crate::console::{Console, Report, to_json};
use crate::outputs::{Output, check_outputs};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cocut maxflow network.max -o network.sol
  cocut maxflow grid.npz --verify -o cut.npy")]
pub struct Arguments {
    /// A DIMACS file, or a NumPy .npz file with a grid or a general graph
    file: PathBuf,
    /// Write the cut: .npy (true on the sink side), .npz (both extreme cuts), or by any other name
    /// the DIMACS solution of a DIMACS problem
    #[arg(short, long, value_name = "OUT")]
    output: Option<Output>,
    /// Also write the problem as a DIMACS file
    #[arg(long, value_name = "FILE")]
    write_dimacs: Option<Output>,
    /// Check the optimality certificate: the flow is feasible and equals the cut's capacity
    #[arg(long)]
    verify: bool,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let &Arguments { ref file, ref output, ref write_dimacs, verify } = arguments;
    check_outputs(&[file], &[(output.as_ref(), &[]), (write_dimacs.as_ref(), &[])], console)?;
    let problem = console.read_file(file, |path| FlowFile::open(path))?;
    let is_npz = output.as_ref().is_some_and(|path| path.has_extension("npz"));
    let dimacs_output = output.as_ref().filter(|path| !is_npz && !path.has_extension("npy"));
    if let Some(path) = dimacs_output.filter(|_| !problem.is_network()) {
        bail!("the cut of a .npz problem must be written to a .npy or .npz file, got {path}");
    }

    let options = Options { source_side: is_npz, arc_flows: dimacs_output.is_some(), verify };
    let (solution, seconds) = console
        .run_timed("Max-flow", |observer| problem.solve_with(&options, observer))
        .with_context(|| format!("cannot solve {}", file.display()))?;

    let _spinner = console.start_progress("Writing", None);
    if let Some(path) = write_dimacs {
        path.write(&|file| problem.write_dimacs(file))?;
    }
    if let Some(path) = output {
        let sink_side = || solution.sink_side.view();
        path.write(&|file| match &solution.source_side {
            _ if dimacs_output.is_some() => problem.write_solution(file, &solution),
            None => write_npy(file, sink_side()),
            Some(side) => {
                write_npz(file, &[("sink_side", sink_side()), ("source_side", side.view())])
            }
        })?;
    }
    Ok(create_report(&solution, seconds, verify))
}

fn create_report(solution: &Solution, seconds: f64, verified: bool) -> Report {
    let Solution { flow, sink_side, capacity_type, .. } = solution;
    let (nodes, on_sink_side) = (sink_side.len(), sink_side.iter().filter(|&&side| side).count());
    let proof = if verified { " and verified" } else { "" };
    Report {
        text: format!(
            "flow {flow}\n{on_sink_side} of {nodes} nodes are on the sink side\n\
             solved{proof} in {seconds:.3} s, with {capacity_type} capacities"
        ),
        json: json!({
            "flow": to_json(*flow),
            "seconds": seconds,
            "nodes": nodes,
            "sink_side_nodes": on_sink_side,
            "capacity_type": capacity_type,
        }),
    }
}
