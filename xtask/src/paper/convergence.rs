//! The convergence of the duality gap under the bundle and subgradient methods.

use std::iter::zip;
use std::ops::ControlFlow;

use anyhow::Result;
use cocut::coseg::{Objective, Optimizer, Options};
use cocut::cosegment_with;
use cocut::dual::{Ascent, Method};
use plotters::prelude::*;

use super::harness::{Harness, make_options};
use super::optimizers::MATCHING_MODELS;
use crate::composites::{Pair, VARIANTS};

const ITERATIONS: usize = 100;
const METHODS: [(&str, RGBColor); 2] =
    [("bundle", RGBColor(0, 90, 181)), ("subgradient", RGBColor(220, 50, 32))];

/// The energy and the lower bound after each iteration, minus `Objective::floor`.
type Trace = Vec<[f64; 2]>;

pub fn plot(harness: &Harness) -> Result<String> {
    let pairs = harness.pairs(VARIANTS[0])?;
    let (mut svg, mut records) = (String::new(), vec![]);
    let page = SVGBackend::with_string(&mut svg, (1000, 420)).into_drawing_area();
    page.fill(&WHITE)?;
    for ((name, model, lambda, mu), area) in zip(MATCHING_MODELS, page.split_evenly((1, 2))) {
        let mut bundle = make_options(model, Some(Optimizer::Dual), lambda, mu);
        bundle.dual.iterations = ITERATIONS;
        let mut subgradient = bundle.clone();
        subgradient.dual.method = Method::Subgradient(Ascent::default());
        let trace = |p: &Pair| Ok([record_trace(p, &bundle)?, record_trace(p, &subgradient)?]);
        let task = format!("Convergence, model {name}");
        let traces = harness.map_pairs(&task, &(&bundle, &subgradient), &pairs, trace)?;

        let mut chart = ChartBuilder::on(&area)
            .caption(format!("Model {name}: energy above, bound below"), ("sans-serif", 20))
            .margin(15)
            .x_label_area_size(40)
            .y_label_area_size(55)
            .build_cartesian_2d(0..ITERATIONS, 90.0..110.0)?;
        let mut mesh = chart.configure_mesh();
        mesh.x_desc("iteration").y_desc("median % of the best bound");
        mesh.light_line_style(TRANSPARENT).draw()?;
        for (method, (label, color)) in METHODS.into_iter().enumerate() {
            let medians = Vec::from_iter((0..ITERATIONS).map(|i| median_at(&traces, method, i)));
            let style = color.stroke_width(2);
            records.extend(zip(1.., &medians).map(|(step, &both)| (name, label, step, both)));
            let line = |side: usize| {
                let points = zip(1.., &medians).map(move |(step, both)| (step, both[side]));
                LineSeries::new(points.filter(|(_, y)| (90.0..110.0).contains(y)), style)
            };
            chart.draw_series(line(0))?;
            let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style);
            chart.draw_series(line(1))?.label(label).legend(key);
        }
        chart.configure_series_labels().position(SeriesLabelPosition::LowerRight).draw()?;
    }
    page.present()?;
    drop(page);
    harness.write("convergence.svg", svg)?;
    let header = ["model", "method", "iteration", "energy", "lower_bound"];
    harness.write_csv("convergence", &header, records)?;
    let title = harness.format_title("Convergence of dual decomposition");
    let caption = "The median over pairs, at Table 1's weights.";
    Ok(format!("## {title}\n\n![{title}](convergence.svg)\n\n{caption}\n"))
}

fn record_trace(pair: &Pair, options: &Options) -> Result<Trace> {
    let (floor, mut trace) = (Objective::new(&pair.photos, options)?.floor()?, vec![]);
    cosegment_with(&pair.photos, options, |step| {
        let values = [step.energy.unwrap_or(f64::INFINITY), step.lower_bound.unwrap_or(floor)];
        trace.push(values.map(|value| value - floor));
        ControlFlow::Continue(())
    })?;
    Ok(trace)
}

/// The median energy and bound at `step`, in percent of the best bound. A run that has terminated
/// keeps its final values.
fn median_at(pairs: &[[Trace; 2]], method: usize, step: usize) -> [f64; 2] {
    [0, 1].map(|side| {
        let percent = |traces: &[Trace; 2]| {
            let bound = traces.iter().flatten().fold(0.0, |best, [_, bound]| bound.max(best));
            100.0 * traces[method][step.min(traces[method].len() - 1)][side] / bound
        };
        let mut values: Vec<f64> = pairs.iter().map(percent).collect();
        *values.select_nth_unstable_by(pairs.len() / 2, f64::total_cmp).1
    })
}
