"""Energies of variables with several labels."""

import math
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._numbers import as_array, as_integers, call_solver
from ._structure import (
    Edges,
    PerEdge,
    as_items,
    as_unary,
    as_undirected,
    get_offsets,
    split_offsets,
)
from .results import Callback, Labelling

Solver: TypeAlias = Literal[
    "auto", "expansion", "swap", "icm", "anneal", "jump", "ishikawa", "trws", "dual"
]


def mrf(
    unary: ArrayLike,
    pairwise: ArrayLike,
    weights: PerEdge | None = None,
    *,
    edges: Edges | None = None,
    label_costs: ArrayLike | None = None,
    solver: Solver = "auto",
    iterations: int | None = None,
    start: ArrayLike | None = None,
    memory_limit: float = 4,
    seed: int = 0,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Labelling:
    """Minimise unary costs, plus each edge's weight times its pairwise cost, plus label costs.

    Costs may be negative, and `inf` forbids a choice.

    Parameters
    ----------
    unary
        Each variable's cost for each of L labels: the grid's shape, or (N,), and then L.
    pairwise
        An (L, L) table, or one Potts cost for differing labels. A general graph may have
        a table for each edge. Tables of the usual distances are recognised, and are faster.
    weights
        On a grid, these are given as the `edges` of `maxflow_grid` are, and choose the neighbours.
        The default is 1 for one step along each axis. On a graph there is one for each edge.
    edges
        For a general graph, an array with two variables in each row, or a symmetric or triangular
        SciPy sparse matrix of weights.
    label_costs
        The cost of each label that at least one variable takes.
    solver
        "auto" picks and combines methods, and reports a lower bound. "expansion" is the fastest.
    iterations
        The maximum number of move cycles, sweeps or message passes. By default, moves converge.
    start
        Labels to start from, in the grid's shape or flat in row-major order. The result is no
        worse.
    memory_limit
        The limit in gigabytes for flows, messages or Ishikawa's graph.
    seed
        The seed for annealing and other random choices.

    Examples
    --------
    >>> result = mrf([[0, 2, 9], [9, 2, 0]], pairwise=[[0, 1, 4], [1, 0, 1], [4, 1, 0]])
    >>> result.energy, result.lower_bound
    (3, 3)
    """
    costs = as_unary(unary, is_graph=edges is not None)
    shape, count = costs.shape[:-1], costs.shape[-1]
    numbers = {
        "unary": costs,
        "pairwise": as_array("pairwise", pairwise),
        "label_costs": np.empty(0, costs.dtype),
    }
    if label_costs is not None:
        numbers["label_costs"] = as_items("label_costs", label_costs, count)
    pairs, offsets = None, get_offsets(len(shape))
    tables = [(), (count, count)]
    if edges is not None:
        pairs, weights = as_undirected("weights", edges, weights, len(costs))
        tables = [*tables, (len(pairs), count, count)]
        if weights is not None:
            numbers["weights"] = as_items("weights", weights, len(pairs))
    elif weights is not None:
        parts = split_offsets("weights", weights, shape)
        offsets = [offset for offset, _ in parts]
        numbers |= {f"weights {offset}": values for offset, values in parts}
    if (actual := numbers["pairwise"].shape) not in tables:
        raise ValueError(f"pairwise has shape {actual}, but needs {' or '.join(map(str, tables))}")
    if start is not None:
        start = as_integers("start", start, np.uint32)
        if start.shape not in (shape, flat_shape := (math.prod(shape),)):
            shapes = " or ".join(map(str, dict.fromkeys((shape, flat_shape))))
            raise ValueError(f"start has shape {start.shape}, but needs {shapes}")
        start = start.ravel()
    arguments = locals() | {"edges": pairs}
    return Labelling(**call_solver(_native.mrf, numbers, arguments))
