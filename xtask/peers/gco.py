"""Time GCO (the package bkgco) on an energy, from all-zero labels, and print the run as JSON.

Usage: gco.py FILE.npz expansion|swap
"""

import json
import statistics
import sys
import time

import bkgco
import numpy as np

MIN_SECONDS = 0.02
"""The solve is repeated for this many seconds, and the median reported."""


def main() -> None:
    arrays = dict(np.load(sys.argv[1]))
    *shape, labels = arrays["unary"].shape
    ids = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    edges, weights = arrays.get("edges"), arrays.get("weights")
    if edges is None and (weights is not None or len(shape) != 2):
        axes = range(len(shape))
        ends = [[np.delete(ids, end, axis).ravel() for end in (-1, 0)] for axis in axes]
        edges = np.concatenate([np.stack(pair, 1) for pair in ends])
        if weights is not None:
            layers = [np.delete(weights[axis], -1, axis).ravel() for axis in axes]
            weights = np.concatenate(layers)

    seconds: list[float] = []
    while sum(seconds) < MIN_SECONDS:
        start = time.perf_counter()
        plane = (shape[0], shape[1]) if edges is None else None
        with bkgco.GCO(ids.size, labels, shape=plane) as solver:
            solver.set_data_cost(arrays["unary"].reshape(-1, labels))
            solver.set_smooth_cost(arrays["pairwise"])
            if edges is not None:
                solver.set_neighbors(edges, weights)
            if "label_costs" in arrays:
                solver.set_label_cost(arrays["label_costs"])
            energy = solver.expansion() if sys.argv[2] == "expansion" else solver.swap()
            solver.get_labeling()
            seconds.append(time.perf_counter() - start)
    median = statistics.median_low(seconds)
    print(json.dumps({"answer": int(energy), "seconds": median}))


if __name__ == "__main__":
    main()
