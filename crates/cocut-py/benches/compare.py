"""Time cocut from Python, from arrays to labels on one thread, and check every answer.

`peers` runs it beside PyMaxflow, thinqpbo and bkgco on generated problems from 16x16 up.
`rust` runs it beside the `cocut` program on the same large arrays.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import bkgco
import cocut
import maxflow
import numpy as np
import thinqpbo
from numpy.typing import NDArray
from scipy import ndimage, spatial

Array: TypeAlias = NDArray[Any]
Solve: TypeAlias = Callable[[], float]
Benchmark: TypeAlias = Callable[[int, int], tuple[Solve, Solve]]

OFFSETS = [(1, 0), (0, 1)]


def generate_image(side: int, seed: int) -> Array:
    """Blobs with noise, from 0 to 1."""
    random = np.random.default_rng(seed)
    blobs = ndimage.gaussian_filter(random.normal(size=(side, side)), min(side / 8, 12))
    blobs = np.tanh(2 * blobs / blobs.std())
    return np.asarray(np.clip(0.5 + 0.25 * blobs + random.normal(0, 0.15, blobs.shape), 0, 1))


def compute_weights(image: Array, scale: float) -> Array:
    """A weight for each axis and pixel."""
    steps = np.stack([np.roll(image, -1, axis) - image for axis in (0, 1)])
    return np.asarray(scale * (0.2 + np.exp(-10 * steps**2)))


def to_edge_list(weights: Array) -> tuple[Array, Array]:
    ids = np.arange(weights[0].size).reshape(weights[0].shape)
    ends = [(ids[:-1], ids[1:]), (ids[:, :-1], ids[:, 1:])]
    edges = np.concatenate([np.stack([a.ravel(), b.ravel()], axis=1) for a, b in ends])
    return edges, np.concatenate([weights[0, :-1].ravel(), weights[1, :, :-1].ravel()])


def triangulate(weights: Array) -> tuple[Array, Array]:
    """The same nodes, jittered and Delaunay-triangulated, so that the graph is not a grid."""
    points = np.argwhere(np.ones_like(weights[0]))
    jittered = points + np.random.default_rng(0).uniform(-1.5, 1.5, points.shape)
    starts, heads = spatial.Delaunay(jittered).vertex_neighbor_vertices
    edges = np.stack([np.repeat(np.arange(len(points)), np.diff(starts)), heads], axis=1)
    edges = edges[edges[:, 0] < edges[:, 1]]
    return edges, weights[0].ravel()[edges[:, 0]] * 2 // 3


def generate_capacities(side: int, seed: int, dtype: type) -> tuple[Array, Array, Array]:
    image = generate_image(side, seed)
    source, sink, weights = 100 * image, 100 * (1 - image), compute_weights(image, 40)
    return source.astype(dtype), sink.astype(dtype), weights.astype(dtype)


def prepare_grid_flow(dtype: type, side: int, seed: int) -> tuple[Solve, Solve]:
    source, sink, weights = generate_capacities(side, seed, dtype)
    edges = dict(zip(OFFSETS, weights, strict=True))
    down = np.array([[0, 0, 0], [0, 0, 0], [0, 1, 0]])
    right = down.T.copy()

    def solve_peer() -> float:
        graph = maxflow.Graph[dtype](source.size, 2 * source.size)
        ids = graph.add_grid_nodes(source.shape)
        graph.add_grid_edges(ids, edges[1, 0], down, True)
        graph.add_grid_edges(ids, edges[0, 1], right, True)
        graph.add_grid_tedges(ids, source, sink)
        flow = graph.maxflow()
        graph.get_grid_segments(ids)
        return float(flow)

    return lambda: cocut.maxflow_grid(source, sink, edges, threads=1).flow, solve_peer


def prepare_graph_flow(is_mesh: bool, side: int, seed: int) -> tuple[Solve, Solve]:
    source, sink, weights = generate_capacities(side, seed, int)
    source, sink = source.ravel(), sink.ravel()
    edges, weights = triangulate(weights) if is_mesh else to_edge_list(weights)
    tails, heads = edges.T.copy()

    def solve_peer() -> float:
        graph = maxflow.Graph[int](source.size, len(edges))
        ids = graph.add_nodes(source.size)
        graph.add_edges(tails, heads, weights, weights)
        graph.add_grid_tedges(ids, source, sink)
        flow = graph.maxflow()
        graph.get_grid_segments(ids)
        return float(flow)

    return lambda: cocut.maxflow(source, sink, edges, weights, weights, threads=1).flow, solve_peer


def generate_spin_glass(side: int, seed: int) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    unary = random.integers(-100, 100, (side, side, 2), np.int32)
    return unary, random.integers(-70, 70, (2, side, side), np.int32)


def prepare_roof_duality(is_grid: bool, side: int, seed: int) -> tuple[Solve, Solve]:
    unary, potts = generate_spin_glass(side, seed)
    rows, (edges, weights) = unary.reshape(-1, 2), (to_edge_list if is_grid else triangulate)(potts)

    def solve_peer() -> float:
        solver = thinqpbo.QPBOInt(len(rows), len(edges))
        solver.add_node(len(rows))
        for node, (off, on) in enumerate(rows.tolist()):
            solver.add_unary_term(node, off, on)
        for (first, second), weight in zip(edges.tolist(), weights.tolist(), strict=True):
            solver.add_pairwise_term(first, second, 0, weight, weight, 0)
        solver.solve()
        solver.compute_weak_persistencies()
        np.array([solver.get_label(node) for node in range(len(rows))])
        return float(solver.compute_twice_lower_bound() / 2)

    if is_grid:
        return lambda: cocut.roof_duality(unary, potts, threads=1).lower_bound, solve_peer
    return lambda: cocut.roof_duality(rows, weights, edges=edges, threads=1).lower_bound, solve_peer


def generate_denoising(side: int, seed: int, labels: int = 16) -> tuple[Array, Array, Array]:
    image, levels = generate_image(side, seed), np.arange(labels)
    unary = np.minimum((image[..., None] * (labels - 1) - levels) ** 2 * 4, 80).astype(np.int32)
    table = np.minimum(abs(levels[:, None] - levels), 3).astype(np.int32)
    return unary, table, compute_weights(image, 8).astype(np.int32)


def prepare_moves(solver: Any, is_grid: bool, side: int, seed: int) -> tuple[Solve, Solve]:
    unary, table, planes = generate_denoising(side, seed)
    rows = unary.reshape(-1, len(table))
    edges, weights = (to_edge_list if is_grid else triangulate)(planes)
    pairs = edges.astype(np.int32)

    def solve_peer() -> float:
        with bkgco.GCO(num_sites=len(rows), num_labels=len(table)) as peer:
            peer.set_data_cost(rows)
            peer.set_smooth_cost(table)
            peer.set_neighbors(pairs, weights)
            energy = getattr(peer, solver)()
            peer.get_labeling()
        return float(energy)

    solve = partial(cocut.mrf, pairwise=table, solver=solver, threads=1)
    if is_grid:
        return lambda: solve(unary, weights=planes).energy, solve_peer
    return lambda: solve(rows, weights=weights, edges=edges).energy, solve_peer


# Each with its largest side, and by how much the answers may differ: moves end at local minima.
BENCHMARKS: dict[str, tuple[Benchmark, int, float]] = {
    "maxflow_grid, integers / PyMaxflow": (partial(prepare_grid_flow, int), 1024, 0),
    "maxflow_grid, floats / PyMaxflow": (partial(prepare_grid_flow, float), 1024, 1e-9),
    "maxflow, a grid's edges / PyMaxflow": (partial(prepare_graph_flow, False), 1024, 0),
    "maxflow, mesh / PyMaxflow": (partial(prepare_graph_flow, True), 1024, 0),
    "roof_duality, grid / thinqpbo": (partial(prepare_roof_duality, True), 512, 0),
    "roof_duality, mesh / thinqpbo": (partial(prepare_roof_duality, False), 512, 0),
    "expansion, grid / bkgco": (partial(prepare_moves, "expansion", True), 512, 0.02),
    "expansion, mesh / bkgco": (partial(prepare_moves, "expansion", False), 512, 0.02),
    "swap, grid / bkgco": (partial(prepare_moves, "swap", True), 512, 0.02),
    "swap, mesh / bkgco": (partial(prepare_moves, "swap", False), 512, 0.02),
}


def time_call(solve: Solve) -> tuple[float, float]:
    start = time.perf_counter()
    answer = solve()
    return time.perf_counter() - start, answer


def measure_medians(benchmark: Benchmark, side: int, tolerance: float) -> list[float]:
    """Return both median times. Runs alternate, on varied problems to defeat branch prediction."""
    problems = [benchmark(side, seed) for seed in range(max(1, 1024 // side**2 * 4))]
    times: list[list[float]] = []
    end = time.perf_counter() + 0.3
    while len(times) < 3 or time.perf_counter() < end:
        for problem in problems:
            (ours, answer), (theirs, expected) = map(time_call, problem)
            if abs(answer - expected) > tolerance * abs(expected):
                raise SystemExit(f"at {side}x{side} the answers differ: {answer} and {expected}")
            times.append([ours, theirs])
    return [statistics.median(each) for each in zip(*times, strict=True)]


def compare_with_peers(arguments: argparse.Namespace) -> None:
    sides = arguments.sides
    print("| cocut / peer |", " | ".join(f"{side}x{side}" for side in sides), "|")
    print("| --- " * (1 + len(sides)) + "|")
    for name, (benchmark, max_side, tolerance) in BENCHMARKS.items():
        if arguments.only in name:
            medians = [measure_medians(benchmark, n, tolerance) for n in sides if n <= max_side]
            cells = [f"{theirs / ours:.1f}x, {1000 * ours:.3g} ms" for ours, theirs in medians]
            cells += [""] * (len(sides) - len(cells))
            print("|", " | ".join([name, *cells]), "|", flush=True)


def generate_problems(directory: Path) -> Iterator[tuple[str, list[Any], Callable[[], object]]]:
    """Each with the program's arguments, and the same call in Python."""
    source, sink, weights = generate_capacities(2000, 0, np.int32)
    offsets = [*OFFSETS, (-1, 0), (0, -1)]
    caps = np.stack([*weights, *(np.roll(weights[axis], 1, axis) for axis in (0, 1))])
    np.savez(directory / "grid.npz", source=source, sink=sink, offsets=offsets, caps=caps)
    arcs = dict(zip(offsets, caps, strict=True))
    solve: Callable[[], object] = partial(cocut.maxflow_grid, source, sink, arcs=arcs, threads=1)
    yield "maxflow_grid, 2000x2000", ["maxflow", "grid.npz"], solve

    source, sink, weights = generate_capacities(1000, 0, np.int32)
    source, sink, (edges, weights) = source.ravel(), sink.ravel(), triangulate(weights)
    ends = {"tail": edges[:, 0], "head": edges[:, 1], "cap": weights, "rev_cap": weights}
    np.savez(directory / "graph.npz", source=source, sink=sink, **ends)  # type: ignore[arg-type]
    solve = partial(cocut.maxflow, source, sink, edges, weights, weights, threads=1)
    yield "maxflow, 3 million edges", ["maxflow", "graph.npz"], solve

    unary, table, planes = generate_denoising(700, 0)
    np.savez(directory / "energy.npz", unary=unary, pairwise=table, weights=planes)
    solve = partial(cocut.mrf, unary, table, planes, solver="expansion", threads=1)
    yield "mrf, 700x700x16", ["mrf", "energy.npz", "--solver", "expansion"], solve

    image = np.dstack([255 * generate_image(1500, seed) for seed in range(3)]).astype(np.uint8)
    shifted = np.roll(image, -5, axis=1)
    for name, photo in (("a.ppm", image), ("b.ppm", shifted)):
        (directory / name).write_bytes(b"P6 1500 1500 255\n" + photo.tobytes())
    color = ["--features", "color"]
    solve = partial(cocut.cosegment, [image, shifted], "color", threads=1)
    yield "cosegment, 2 x 2 MP", ["cosegment", "a.ppm", "b.ppm", "-o", "out", *color], solve
    solve = partial(cocut.segment, image, (300, 300, 900, 900), features="color", threads=1)
    command = ["segment", "a.ppm", "--box", "300,300,900,900", "-o", "mask.png", *color]
    yield "segment, 2 MP", command, solve


def compare_with_cli(arguments: argparse.Namespace) -> None:
    print("| call | Python, s | Rust, s | ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory:
        for name, command, solve in generate_problems(Path(directory)):
            python, rust = [], []
            for _ in range(arguments.runs):
                program = [arguments.program.resolve(), *command, "--json", "-q", "--threads", "1"]
                rust.append(json.loads(subprocess.check_output(program, cwd=directory))["seconds"])
                start = time.perf_counter()
                solve()
                python.append(time.perf_counter() - start)
            ours, theirs = statistics.median(python), statistics.median(rust)
            print(f"| {name} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    peers = commands.add_parser("peers")
    peers.add_argument("--sides", type=int, nargs="+", default=[16, 32, 64, 128, 512, 1024])
    peers.add_argument("--only", default="", help="run the rows whose names hold this")
    peers.set_defaults(run=compare_with_peers)
    rust = commands.add_parser("rust")
    rust.add_argument("program", type=Path, help="a release build of cocut")
    rust.add_argument("--runs", type=int, default=5)
    rust.set_defaults(run=compare_with_cli)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
