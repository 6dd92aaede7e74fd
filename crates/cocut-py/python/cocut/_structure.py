"""Graph structure: offsets on a grid, and the edges of a general graph."""

import operator
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._numbers import INT64, Array, as_array, as_integers


class SparseMatrix(Protocol):
    """Any SciPy sparse matrix or array."""

    def tocoo(self) -> Any: ...


Offset: TypeAlias = tuple[int, ...]
Edges: TypeAlias = ArrayLike | SparseMatrix
PerEdge: TypeAlias = ArrayLike | Mapping[Any, ArrayLike]


@cache
def get_offsets(axes: int) -> Sequence[Offset]:
    """Return the unit offset of each axis."""
    return [(0,) * axis + (1,) + (0,) * (axes - 1 - axis) for axis in range(axes)]


def split_offsets(
    name: str, given: PerEdge | None, shape: tuple[int, ...], item: tuple[int, ...] = ()
) -> list[tuple[Offset, Array]]:
    """Return a grid's values for each offset, of shape `shape + item`, or `item` if constant."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        pairs = [(_as_offset(name, offset, len(shape)), values) for offset, values in given.items()]
    else:
        array = as_array(name, given)
        is_stacked = array.ndim == 1 + len(shape + item) and len(array) == len(shape)
        offsets = enumerate(get_offsets(len(shape)))
        pairs = [(offset, array[axis] if is_stacked else array) for axis, offset in offsets]
    return [(offset, _pad_to_grid(name, values, offset, shape, item)) for offset, values in pairs]


def _as_offset(name: str, offset: Any, axes: int) -> Offset:
    try:
        steps = tuple(map(operator.index, offset))
    except TypeError:
        raise TypeError(f"the offset {offset!r} of {name} must be a tuple of integers") from None
    if len(steps) != axes:
        raise ValueError(f"the offset {offset} of {name} needs a step along each of {axes} axes")
    return steps


def _pad_to_grid(
    name: str, values: ArrayLike, offset: Offset, shape: tuple[int, ...], item: tuple[int, ...]
) -> Array:
    array = as_array(name, values)
    if array.shape in (shape + item, item):
        return array
    inner = tuple(max(length - abs(step), 0) for length, step in zip(shape, offset, strict=True))
    if array.shape != inner + item:
        shapes = f"{shape + item}, {inner + item} or {item}"
        raise ValueError(f"{name} for offset {offset} has shape {array.shape}, but needs {shapes}")
    padded = np.zeros(shape + item, array.dtype)
    # An entry leads off the grid if it is within `step` of the end that the offset points to.
    region = tuple(slice(-step, None) if step <= 0 else slice(-step) for step in offset)
    padded[region] = array
    return padded


def as_items(name: str, values: Any, count: int, item: tuple[int, ...] = ()) -> Array:
    """Return an array of shape `(count, *item)`, or `item` for a value that all share."""
    array = as_array(name, values)
    if array.shape not in ((count, *item), item):
        raise ValueError(f"{name} has shape {array.shape}, but needs {(count, *item)} or {item}")
    return array


def is_sparse(edges: object) -> bool:
    return hasattr(edges, "tocoo")


def as_edges(edges: Any) -> Array:
    """An array with two nodes in each row."""
    pairs = as_integers("edges", edges)
    if pairs.size == 0:
        return pairs.reshape(0, 2)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"edges has shape {pairs.shape}, but needs two nodes in each row")
    return pairs


def get_entries(name: str, matrix: Any, nodes: int | None = None) -> tuple[Array, Array]:
    """Return the indices and values of a square sparse matrix's entries."""
    side = matrix.shape[0] if nodes is None else nodes
    if matrix.shape != (side, side):
        raise ValueError(f"{name} has shape {matrix.shape}, but needs {(side, side)}")
    coo = matrix.tocoo()
    return np.stack((coo.row, coo.col), axis=1, dtype=INT64), as_array(name, coo.data)


def as_undirected(name: str, edges: Any, weights: Any, nodes: int) -> tuple[Array, Any]:
    """Edges with their weights. A symmetric sparse matrix gives each edge once."""
    if not is_sparse(edges):
        return as_edges(edges), weights
    if weights is not None:
        raise TypeError(f"a sparse matrix holds its own weights, so {name} must be None")
    pairs, weights = get_entries("edges", edges, nodes)
    above = pairs[:, 0] < pairs[:, 1]
    if not (above.any() and (pairs[:, 0] > pairs[:, 1]).any()) or np.isnan(weights).any():
        return pairs, weights
    if (edges != edges.T).nnz:
        raise ValueError("a sparse matrix of weights must be symmetric or triangular")
    return pairs[above], weights[above]


def as_unary(unary: ArrayLike, is_graph: bool) -> Array:
    """Costs with the labels on the last axis."""
    array = as_array("unary", unary)
    if array.ndim < 2 or (is_graph and array.ndim > 2):
        axes = "one axis for the nodes" if is_graph else "the axes of the grid"
        raise ValueError(f"unary has shape {array.shape}, but needs {axes} and one for the labels")
    return array
