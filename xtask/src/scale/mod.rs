//! The end-to-end time and memory of every command, at three input sizes.

mod inputs;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::support::{matches_filter, measure_time, print_header};

/// Widths of 4:3 photos, each with ten times the pixels of the last. The largest has 12 megapixels.
const WIDTHS: [usize; 5] = [40, 126, 400, 1265, 4000];

/// Each row's name, its largest width, and its arguments. `{N}` is N thousandths of the width.
#[rustfmt::skip]
const ROWS: &[(&str, usize, &str)] = &[
    ("cosegment learned", 4000, "cosegment grass.jpg launch.jpg -o out"),
    ("cosegment color", 4000, "cosegment grass.jpg launch.jpg --features color -o out"),
    ("cosegment dual-em", 400, "cosegment grass.jpg launch.jpg --optimizer dual-em -o out"),
    ("cosegment l1", 1265, "cosegment grass.jpg launch.jpg --model l1 -o out"),
    ("cosegment l2", 1265, "cosegment grass.jpg launch.jpg --model l2 -o out"),
    ("cosegment trust-region", 1265, "cosegment grass.jpg launch.jpg --model l1 --optimizer trust-region -o out"),
    ("cosegment qpbo", 400, "cosegment grass.jpg launch.jpg --model l2 --optimizer qpbo -o out"),
    ("cosegment reward", 400, "cosegment grass.jpg launch.jpg --model reward -o out"),
    ("segment box learned", 4000, "segment launch.jpg --box {540},{170},{999},{660} -o out/mask.png"),
    ("segment box color", 4000, "segment launch.jpg --box {540},{170},{999},{660} --features color -o out/mask.png"),
    ("segment scribbles", 4000, "segment launch.jpg --scribbles strokes.png -o out/mask.png"),
    ("segment points", 4000, "segment launch.jpg --object {770},{400} --background {200},{200} -o out/mask.png"),
    ("segment objects", 4000, "segment launch.jpg --scribbles objects.png --objects 0,255,0 255,0,255 -o out/mask.png"),
    ("segment length", 4000, "segment launch.jpg --box {540},{170},{999},{660} --length 5 --flux 20 -o out/mask.png"),
    ("segment edges", 4000, "segment launch.jpg --box {540},{170},{999},{660} --length 5 --metric edges -o out/mask.png"),
    ("segment ratio area", 4000, "segment launch.jpg --ratio area -o out/mask.png"),
    ("segment ratio bright", 4000, "segment launch.jpg --ratio bright --object {770},{400} -o out/mask.png"),
    ("segment volume", 4000, "segment ball.npy --object 9,9,9 --background 0,0,0 -o out/mask.npy"),
    ("trace points", 4000, "trace gravel.jpg --points {311},{225} {130},{365} {458},{606} {789},{417} -o out/path.csv"),
    ("trace around", 4000, "trace gravel.jpg --around {514},{312} -o out/mask.png"),
    ("stereo expansion", 4000, "stereo first.jpg right.jpg --disparities {125} -o out/depth.pfm"),
    ("stereo slanted", 4000, "stereo first.jpg right.jpg --disparities {125} --method slanted -o out/depth.pfm"),
    ("stereo roy-cox", 1265, "stereo first.jpg right.jpg --disparities {125} --method roy-cox -o out/depth.pfm"),
    ("stereo ishikawa", 1265, "stereo first.jpg right.jpg --disparities {125} --method ishikawa -o out/depth.pfm"),
    ("motion", 4000, "motion first.jpg moved.jpg -o out/flow.flo"),
    ("restore linear", 4000, "restore noisy.png -o out/clean.jpg"),
    ("restore quadratic", 4000, "restore noisy.png --prior quadratic -o out/clean.jpg"),
    ("restore truncated-linear", 4000, "restore noisy.png --prior truncated-linear -o out/clean.jpg"),
    ("restore truncated-quadratic", 4000, "restore noisy.png --prior truncated-quadratic -o out/clean.jpg"),
    ("restore binary", 4000, "restore flipped.png -o out/clean.png"),
    ("texture", 4000, "texture sample.png --size {1000}x{750} -o out/texture.jpg"),
    ("stitch", 4000, "stitch west.png east.png -o out/joined.jpg"),
    ("reconstruct", 4000, "reconstruct cameras.txt -o out/mesh.ply"),
    ("score", 4000, "score flipped.png truth.png"),
    ("maxflow", 4000, "maxflow flow.npz -o out/cut.npy"),
    ("qpbo", 1265, "qpbo spins.qubo -o out/labels.npy"),
    ("mrf", 1265, "mrf levels.npz -o out/labels.npy"),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the rows whose names contain one of these
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Run only these of each row's sizes: 0 is small, 1 usual and 2 large
    #[arg(long, value_delimiter = ',', default_value = "0,1,2", value_parser = clap::value_parser!(u8).range(..3))]
    sizes: Vec<u8>,
    /// Keep the inputs and outputs here, in a directory for each width, and reuse the inputs
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// The path of the release executable
    #[arg(long, value_name = "FILE", default_value = "target/release/cocut")]
    program: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { only, sizes, keep, program } = arguments;
    let program = program.canonicalize().with_context(|| format!("cannot find {program:?}"))?;
    let temp_dir = tempfile::tempdir()?;
    let root = keep.as_deref().unwrap_or(temp_dir.path());
    let titles = sizes.iter().map(|&size| ["small", "usual", "large"][usize::from(size)]);
    print_header(&format!("command | widths | {}", Vec::from_iter(titles).join(" | ")));
    for &(name, max_width, line) in ROWS.iter().filter(|row| matches_filter(row.0, only)) {
        let first = WIDTHS.partition_point(|&width| width <= max_width) - 3;
        let (mut widths, mut cells) = (Vec::new(), Vec::new());
        for width in sizes.iter().map(|&size| WIDTHS[first + usize::from(size)]) {
            let (directory, line) = (root.join(width.to_string()), expand_template(line, width)?);
            line.split(' ').try_for_each(|name| inputs::ensure_input(&directory, name, width))?;
            cells.push(measure_command(&program, &directory, &line)?);
            widths.push(width.to_string());
        }
        println!("| {name} | {} | {} |", widths.join(", "), cells.join(" | "));
    }
    Ok(())
}

fn expand_template(line: &str, width: usize) -> Result<String> {
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => Ok(part.to_owned()),
        _ => Ok((part.parse::<usize>()? * width / 1000).to_string()),
    };
    line.split(['{', '}']).enumerate().map(part).collect()
}

/// The wall time, the `seconds` that the command reports, and the peak memory, by GNU time.
fn measure_command(program: &Path, directory: &Path, line: &str) -> Result<String> {
    let mut command = Command::new("time");
    command.args(["-f", "%M"]).arg(program).args(line.split(' ')).args(["--json", "--quiet"]);
    command.current_dir(directory);
    let (output, wall) = measure_time(|| command.output()).context("cannot start GNU time")?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(matches!(output.status.code(), Some(0 | 1)), "`{line}` failed: {messages}");
    let kibibytes: f64 = messages.lines().last().unwrap_or_default().parse()?;
    let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    if let Some(failure) = report["failure"].as_str() {
        eprintln!("{failure}");
        return Ok(format!("rejected in {wall:.2} s"));
    }
    let reported =
        report["seconds"].as_f64().map(|reported| format!(" ({reported:.2})")).unwrap_or_default();
    Ok(format!("{wall:.2}{reported} s, {:.0} MB", kibibytes * 1024e-6))
}
