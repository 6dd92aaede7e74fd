//! The problem file that each solver process reads: native-endian 32-bit integers.
//!
//! A grid is `1`, three axis lengths, the offset count, three components for each offset (opposite
//! offsets are adjacent), then the source, sink and each offset's capacities. A general graph is
//! `0`, the node and edge counts, then the source, sink, tail, head, forward and backward arrays.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use cocut_benches::flow::{Arcs, Instance};

use crate::support::map_all;

pub fn write(instance: &Instance, path: &Path) -> Result<()> {
    let nodes = instance.source.len();
    let (mut header, mut arrays) = (Vec::new(), vec![&instance.source[..], &instance.sink]);
    match &instance.arcs {
        Arcs::Grid { shape, layers } => {
            ensure!(shape.len() <= 3, "a grid must have at most 3 axes, got {shape:?}");
            let padding = 3 - shape.len();
            header.extend(vec![1; 1 + padding]);
            header.extend(shape.iter().chain([&layers.len()]).map(|&count| count as i32));
            let opposite = |offset: &[isize]| offset.iter().map(|d| -d).collect::<Vec<_>>();
            for forward in layers.iter().filter(|(offset, _)| *offset > opposite(offset)) {
                let reverse = layers.iter().find(|(offset, _)| *offset == opposite(&forward.0));
                for (offset, arcs) in [forward, reverse.context("an offset has no opposite")?] {
                    header.extend(vec![0; padding]);
                    header.extend(offset.iter().map(|&d| d as i32));
                    arrays.push(arcs);
                }
            }
            ensure!(arrays.len() == layers.len() + 2, "an offset has no opposite");
        }
        Arcs::General { ends: [tails, heads], capacities: [forward, backward] } => {
            header.extend([0, nodes as i32, tails.len() as i32]);
            arrays.extend([tails, heads].map(|nodes| bytemuck::cast_slice::<u32, i32>(nodes)));
            arrays.extend([&forward[..], backward]);
        }
    }
    arrays.insert(0, &header);
    Ok(std::fs::write(path, bytemuck::cast_slice(&arrays.concat()))?)
}

pub fn read(path: &Path) -> Result<Instance> {
    let words: Vec<i32> = bytemuck::pod_collect_to_vec(&std::fs::read(path)?);
    let mut rest = &words[..];
    let mut take = |count: usize| rest.split_off(..count).context("the problem file is truncated");
    if take(1)?[0] == 1 {
        let shape: Vec<usize> = take(3)?.iter().map(|&len| len as usize).collect();
        let (nodes, directions) = (shape.iter().product(), take(1)?[0] as usize);
        let offsets = take(3 * directions)?.chunks(3);
        let (source, sink) = (take(nodes)?.to_vec(), take(nodes)?.to_vec());
        let to_offset = |steps: &[i32]| steps.iter().map(|&step| step as isize).collect();
        let layers = map_all(offsets, |steps| Ok((to_offset(steps), take(nodes)?.to_vec())))?;
        Ok(Instance { source, sink, arcs: Arcs::Grid { layers, shape } })
    } else {
        let (nodes, edges) = (take(1)?[0] as usize, take(1)?[0] as usize);
        let (source, sink) = (take(nodes)?.to_vec(), take(nodes)?.to_vec());
        let ends = [take(edges)?, take(edges)?].map(|ends| bytemuck::cast_slice(ends).to_vec());
        let capacities = [take(edges)?.to_vec(), take(edges)?.to_vec()];
        Ok(Instance { source, sink, arcs: Arcs::General { ends, capacities } })
    }
}
