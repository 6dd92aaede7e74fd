"""Under a cap on memory, a call gives its result or MemoryError, and never aborts."""

import multiprocessing
import sys
from pathlib import Path

import cocut
import numpy as np
import pytest
from conftest import ROOT
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")

CALLS = [
    "maxflow_grid(costs[..., 0], costs[..., 1], 30",
    "Grid(costs[..., 0], costs[..., 1], 30",
    "maxflow(rows[:, 0], rows[:, 1], edges, 20, 20, flows=True",
    "qpbo(costs[..., :2], -10",
    "qpbo(rows[:, :2], -10, edges=edges",
    "mrf(costs, 30, iterations=1",
    "mrf(rows, 30, edges=edges, iterations=1",
    "cosegment([photo, photo[::-1]], 'color'",
    "segment(photo, (100, 100, 500, 400), features='color'",
    "trace(photo, [(10, 10), (600, 400)]",
    "stereo(photo, np.roll(photo, -3, axis=1), 8",
    "restore(photo[..., 0], noise=3",
    "texture(photo[:64, :64], (800, 600)",
    "stitch([photo, photo + 1]",
]


def count_refusals(call):
    """Raises the cap by steps until the call fits. Returns how often it was refused."""
    import resource

    random = np.random.default_rng(0)
    costs = random.integers(0, 100, (400, 500, 4), np.int32)
    rows = costs.reshape(-1, 4)
    edges = random.integers(0, len(rows), (len(rows), 2))
    photo = np.asarray(Image.open(ROOT / "datasets/cup/images/grass.jpg").resize((800, 600)))
    names = {"np": np, "costs": costs, "rows": rows, "edges": edges, "photo": photo}
    base_size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    for step in range(40):
        cap = base_size + int(4e6 * 1.2**step)
        resource.setrlimit(resource.RLIMIT_AS, (cap, resource.RLIM_INFINITY))
        try:
            eval(f"{call}, threads=1)", vars(cocut) | names)
            return step
        except MemoryError:
            pass


def exit_with_refusal_count(call):
    sys.exit(count_refusals(call))


@pytest.mark.parametrize("call", CALLS)
def test_allocation_failure_raises_memory_error(call):
    process = multiprocessing.get_context("spawn").Process(
        target=exit_with_refusal_count, args=[call]
    )
    process.start()
    process.join()
    # An abort is negative, and another exception is 1.
    assert process.exitcode > 1


def solve_many_labels_under_a_cap():
    import resource

    unary = np.random.default_rng(0).integers(1, 100, (2, 2, 400_000), np.int32)
    unary[..., 123_456] = 0
    base_size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (base_size + 500_000_000, resource.RLIM_INFINITY))
    assert (cocut.mrf(unary, 5, threads=1).labels == 123_456).all()


def test_a_tiny_grid_with_many_labels_fits_in_memory():
    process = multiprocessing.get_context("spawn").Process(target=solve_many_labels_under_a_cap)
    process.start()
    process.join()
    assert process.exitcode == 0
