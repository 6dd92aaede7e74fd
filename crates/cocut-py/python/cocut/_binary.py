"""Energies of binary variables."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._numbers import as_array, call_solver
from ._structure import (
    Edges,
    PerEdge,
    SparseMatrix,
    as_items,
    as_unary,
    as_undirected,
    get_entries,
    is_sparse,
    split_offsets,
)
from .results import BinaryLabelling, Callback, RoofDual


def qpbo(
    unary: ArrayLike,
    potts: PerEdge | None = None,
    tables: PerEdge | None = None,
    *,
    edges: Edges | None = None,
    probe: bool = False,
    improve: int = 0,
    seed: int = 0,
    threads: int | None = None,
    callback: Callback | None = None,
) -> BinaryLabelling:
    """Minimise an energy of binary variables, and report which labels are proved optimal.

    A submodular energy is solved exactly by one cut. Costs may be negative, and `inf` forbids a
    choice.

    Parameters
    ----------
    unary
        The costs of the labels 0 and 1: the grid's shape, or (N,), with a last axis of 2.
    potts
        The cost of an edge if its labels differ. On a grid, this is given as the `edges` of
        `maxflow_grid` are. On a graph it is one number, or one for each edge.
    tables
        The cost of [first label, second label]: like `potts`, with two more axes of 2.
    edges
        For a general graph, an array with two variables in each row, or a symmetric or triangular
        SciPy sparse matrix of Potts costs.
    probe
        Whether to prove more labels and raise the bound (QPBO-P).
    improve
        The number of rounds of QPBO-I and annealing on the labels that are not proved.
    seed
        The seed for `improve`.

    Examples
    --------
    >>> result = qpbo([[0, 9], [4, 3], [9, 0]], potts=2, edges=[[0, 1], [1, 2]])
    >>> result.labels.tolist(), result.energy, result.stop
    ([False, True, True], 5, 'optimal')
    """
    return BinaryLabelling(**_solve(**locals()))


def roof_duality(
    unary: ArrayLike,
    potts: PerEdge | None = None,
    tables: PerEdge | None = None,
    *,
    edges: Edges | None = None,
    threads: int | None = None,
    callback: Callback | None = None,
) -> RoofDual:
    """Find a lower bound and persistent labels by one cut, for the energy that `qpbo` takes."""
    return RoofDual(**_solve(**locals(), roof_only=True))


def qubo(
    matrix: ArrayLike | SparseMatrix,
    *,
    probe: bool = False,
    improve: int = 0,
    seed: int = 0,
    callback: Callback | None = None,
) -> BinaryLabelling:
    """Minimise `x @ matrix @ x` over vectors of 0 and 1. The options are those of `qpbo`.

    Examples
    --------
    >>> result = qubo([[-1, 3], [0, -2]])
    >>> result.labels.tolist(), result.energy
    ([False, True], -2)
    """
    square: Any = matrix
    if is_sparse(square):
        pairs, weights = get_entries("matrix", square)
    else:
        square = as_array("matrix", square)
        if square.ndim != 2 or square.shape[0] != square.shape[1]:
            raise ValueError(f"matrix has shape {square.shape}, but must be square")
        pairs, weights = np.argwhere(square).astype(np.int64, order="C"), square[square != 0]
    numbers = {"unary": np.zeros((square.shape[0], 2), weights.dtype), "matrix": weights}
    arguments = {"terms": [("products", None)], "edges": pairs, "threads": 1}
    return BinaryLabelling(**call_solver(_native.qpbo, numbers, locals() | arguments))


def _solve(
    unary: ArrayLike,
    potts: PerEdge | None,
    tables: PerEdge | None,
    edges: Edges | None,
    **options: Any,
) -> dict[str, Any]:
    costs = as_unary(unary, is_graph=edges is not None)
    if costs.shape[-1] != 2:
        raise ValueError(f"unary has shape {costs.shape}, but needs a last axis of 2")
    pairs = None
    if edges is not None:
        pairs, potts = as_undirected("potts", edges, potts, len(costs))
        if potts is None and tables is None:
            raise TypeError("the edges need potts or tables")
    numbers = {"unary": costs}
    terms: list[tuple[str, tuple[int, ...] | None]] = []
    for name, given, item in (("potts", potts, ()), ("tables", tables, (2, 2))):
        if pairs is None:
            for offset, values in split_offsets(name, given, costs.shape[:-1], item):
                numbers[f"{name} {offset}"] = values
                terms.append((name, offset))
        elif given is not None:
            numbers[name] = as_items(name, given, len(pairs), item)
            terms.append((name, None))
    return call_solver(_native.qpbo, numbers, {"terms": terms, "edges": pairs} | options)
