"""Max-flow and min-cut."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._numbers import Array, Numbers, as_array, as_edit, as_integers, call_solver
from ._structure import Edges, PerEdge, as_edges, as_items, get_entries, is_sparse, split_offsets
from .results import Callback, Cut

_Problem: TypeAlias = tuple[Numbers, dict[str, Any]]

# Version 1 has `shape`, `threads`, `attributes` (those of a subclass), and `capacities`: the source
# and sink arrays, then one array for each (offset, is_symmetric) of a grid's `links`, or the
# forward and backward arrays of a graph's `edges`. The maximum of an integer type means infinity.
_PICKLE_VERSION = 1


def maxflow_grid(
    source: ArrayLike,
    sink: ArrayLike,
    edges: PerEdge | None = None,
    arcs: PerEdge | None = None,
    *,
    source_side: bool = False,
    verify: bool = False,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Cut:
    """Find a minimum cut of a grid with any number of axes.

    Parameters
    ----------
    source, sink
        Each node's capacity from the source and to the sink, in the grid's shape. They may be
        negative, and one of them may be a single number. `inf` is a hard constraint.
    edges
        The capacities between neighbours, the same both ways: `{offset: capacities}`, such as
        `{(0, 1): right, (1, 0): down}`. The entry at `p` joins `p` and `p + offset`. Capacities
        are a number, an array of the grid's shape, or one without the entries that lead off the
        grid. One number or array applies to the unit offset of every axis, and a stack of arrays
        for each axis in turn.
    arcs
        Likewise, but only from `p` to `p + offset`.
    source_side
        Whether to find `Cut.source_side` too.
    verify
        Whether to check the optimality certificate.

    Examples
    --------
    >>> cut = maxflow_grid([[5, 0]], [[0, 4]], edges=3)
    >>> cut.flow, cut.sink_side.tolist()
    (3, [[False, True]])
    """
    numbers, structure = _convert_grid(source, sink, edges, arcs)
    return Cut(**call_solver(_native.maxflow, numbers, locals() | structure))


def maxflow(
    source: ArrayLike,
    sink: ArrayLike,
    edges: Edges,
    capacities: ArrayLike | None = None,
    reverse: ArrayLike = 0,
    *,
    source_side: bool = False,
    flows: bool = False,
    verify: bool = False,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Cut:
    """Find a maximum flow and a minimum cut of any graph.

    Parameters
    ----------
    source, sink
        Two node numbers, or else each node's capacity from the source and to the sink. Those may
        be negative, and `inf` is a hard constraint.
    edges
        An array with a tail and a head in each row, or a SciPy sparse matrix whose entry (i, j) is
        the capacity from i to j. Repeated edges add up.
    capacities, reverse
        For an array of edges, the capacity of each from its tail to its head, and back.
    source_side, flows
        Whether to find these fields of `Cut` too. A matrix's edges are in the order of `tocoo()`.
    verify
        Whether to check the optimality certificate.

    Examples
    --------
    >>> maxflow(0, 2, edges=[[0, 1], [1, 2], [0, 2]], capacities=[5, 3, 1]).flow
    4
    """
    numbers, structure = _convert_graph(source, sink, edges, capacities, reverse)
    return Cut(**call_solver(_native.maxflow, numbers, locals() | structure))


class _Editable:
    """A problem whose solves are warm-started from the previous flow."""

    def __init__(self, problem: _Problem, dtype: DTypeLike | None, threads: int | None) -> None:
        numbers, arguments = problem
        self._shape: tuple[int, ...] = arguments["shape"]
        self._threads = arguments["threads"] = threads
        self._solver = call_solver(_native.Solver, numbers, arguments, dtype)

    def __getstate__(self) -> dict[str, Any]:
        """Return the current capacities, without the flow, for `copy` and `pickle`."""
        attributes = dict(vars(self))
        solver = attributes.pop("_solver")
        state = {"shape": attributes.pop("_shape"), "threads": attributes.pop("_threads")}
        state |= solver.take_snapshot({"threads": self._threads})
        return state | {"version": _PICKLE_VERSION, "attributes": attributes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state.get("version")) != _PICKLE_VERSION:
            raise ValueError(
                f"the pickled {type(self).__name__} has format version {version}, "
                f"but cocut {_native.__version__} reads version {_PICKLE_VERSION}"
            )
        # Unpickled arrays may be unaligned, or in another machine's byte order.
        capacities = [
            np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
            for array in state["capacities"]
        ]
        edges = as_edges(state["edges"]) if "edges" in state else None
        self._solver = _native.Solver(capacities, state | {"edges": edges, "is_snapshot": True})
        self._shape, self._threads = state["shape"], state["threads"]
        vars(self).update(state["attributes"])

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the nodes."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the capacities. Edits must fit it exactly, or be `inf`."""
        return self._solver.dtype

    def set_terminals(
        self, source: ArrayLike, sink: ArrayLike, where: ArrayLike | None = None
    ) -> None:
        """Replace the capacities from the source and to the sink. An error changes nothing.

        `where` chooses some nodes, by a boolean mask or a list of nodes. The capacities are then
        one for each of those, one for all, or whole arrays from which they are picked.
        """
        nodes = None if where is None else self._select_nodes(where)
        numbers = {}
        for name, values in (("source", source), ("sink", sink)):
            array = as_array(name, values)
            if nodes is None:
                _check_terminals(name, array, self.shape)
            elif array.shape == self.shape and array.shape != nodes.shape:
                array = array.ravel()[nodes]
            else:
                as_items(name, array, len(nodes))
            numbers[name] = array
        self._edit(numbers, {"nodes": None if nodes is None else nodes.astype(np.uintp)})

    def set_edges(
        self, tails: ArrayLike, heads: ArrayLike, capacities: ArrayLike, reverse: ArrayLike
    ) -> None:
        """Replace the capacities from each of a list of nodes to its head, and back.

        The edges must exist. After an error, those before the bad one have changed.
        """
        ends = self._ravel_nodes("tails", tails), self._ravel_nodes("heads", heads)
        if len(ends[0]) != len(ends[1]):
            raise ValueError(f"there are {len(ends[0])} tails and {len(ends[1])} heads")
        named = {"capacities": capacities, "reverse": reverse}
        numbers = {name: as_items(name, values, len(ends[0])) for name, values in named.items()}
        self._edit(numbers, {"edges": np.stack(ends, axis=1, dtype=np.int64)})

    def _solve(self, arguments: dict[str, Any]) -> Cut:
        return Cut(**self._solver.solve(arguments | {"threads": self._threads}))

    def _edit(self, numbers: Numbers, arguments: dict[str, Any]) -> None:
        arrays = [as_edit(name, array, self.dtype) for name, array in numbers.items()]
        self._solver.edit(arrays, arguments | {"threads": self._threads})

    def _select_nodes(self, where: ArrayLike) -> Array:
        array = as_array("where", where)
        if array.dtype.kind != "b":
            return self._ravel_nodes("where", array)
        if array.shape != self.shape:
            raise ValueError(f"the mask has shape {array.shape}, but needs {self.shape}")
        return np.flatnonzero(array)

    def _ravel_nodes(self, name: str, nodes: ArrayLike) -> Array:
        """Return row-major node indices, given a row of coordinates for each node."""
        array, axes = as_integers(name, nodes), len(self.shape)
        if array.size and axes > 1 and array.shape[-1:] != (axes,):
            raise ValueError(f"{name} has shape {array.shape}, but needs {axes} indices a row")
        array = array.reshape(-1, axes)
        outside = ((array < 0) | (array >= self.shape)).any(axis=1)
        if outside.any():
            node = array[outside][0].tolist()
            raise ValueError(f"{name} has {node}, which is outside the shape {self.shape}")
        return np.asarray(np.ravel_multi_index(tuple(array.T), self.shape))


class Grid(_Editable):
    """A grid that can be edited and solved again, warm-started from the previous flow.

    It takes the arguments of `maxflow_grid`, and copies them. A list of nodes has the indices of
    one in each row. `dtype` is int32, int64, float32 or float64, by default as the arrays need.
    A copy or a pickle holds the current capacities, and its first solve starts from zero flow.

    Examples
    --------
    >>> grid = Grid([[5, 0]], [[0, 4]], edges=3)
    >>> grid.solve().flow
    3
    >>> grid.set_terminals(1, 0, where=[(0, 0)])
    >>> grid.solve().flow
    1
    """

    def __init__(
        self,
        source: ArrayLike,
        sink: ArrayLike,
        edges: PerEdge | None = None,
        arcs: PerEdge | None = None,
        *,
        dtype: DTypeLike | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(_convert_grid(source, sink, edges, arcs), dtype, threads)

    def solve(
        self, *, source_side: bool = False, verify: bool = False, callback: Callback | None = None
    ) -> Cut:
        """Find a minimum cut, as `maxflow_grid` does."""
        return self._solve(locals())


class Graph(_Editable):
    """A graph that can be edited and solved again, warm-started from the previous flow.

    It takes the arguments of `maxflow`, and copies them. `dtype` is int32, int64, float32 or
    float64, by default as the arrays need. It is copied and pickled as a `Grid` is.

    Examples
    --------
    >>> graph = Graph(0, 2, edges=[[0, 1], [1, 2]], capacities=[5, 3])
    >>> graph.solve().flow
    3
    >>> graph.set_edges([1], [2], capacities=9, reverse=0)
    >>> graph.solve().flow
    5
    """

    def __init__(
        self,
        source: ArrayLike,
        sink: ArrayLike,
        edges: Edges,
        capacities: ArrayLike | None = None,
        reverse: ArrayLike = 0,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(_convert_graph(source, sink, edges, capacities, reverse), dtype, threads=1)

    def solve(
        self,
        *,
        source_side: bool = False,
        flows: bool = False,
        verify: bool = False,
        callback: Callback | None = None,
    ) -> Cut:
        """Find a maximum flow and a minimum cut, as `maxflow` does."""
        return self._solve(locals())


def _check_terminals(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if array.ndim and array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but needs {shape}")


def _convert_grid(
    source: ArrayLike, sink: ArrayLike, edges: PerEdge | None, arcs: PerEdge | None
) -> _Problem:
    numbers = {"source": as_array("source", source), "sink": as_array("sink", sink)}
    shape = numbers["source"].shape or numbers["sink"].shape
    if not shape:
        raise ValueError("source or sink must be an array, which gives the grid its shape")
    links = []
    for name, given in (("edges", edges), ("arcs", arcs)):
        for offset, capacities in split_offsets(name, given, shape):
            numbers[f"{name} {offset}"] = capacities
            links.append((offset, name == "edges"))
    return numbers, {"shape": shape, "links": links, "edges": None}


def _convert_graph(
    source: ArrayLike, sink: ArrayLike, edges: Any, capacities: Any, reverse: ArrayLike
) -> _Problem:
    terminals = {"source": as_array("source", source), "sink": as_array("sink", sink)}
    shape = terminals["source"].shape or terminals["sink"].shape
    if len(shape) > 1:
        raise ValueError(f"source and sink have shape {shape}, but a graph has one axis")
    if is_sparse(edges) != (capacities is None):
        raise TypeError("give either a sparse matrix, or an array of edges and their capacities")
    if capacities is None:
        pairs, capacities = get_entries("edges", edges, *shape)
    else:
        pairs = as_edges(edges)
    numbers = {
        "capacities": as_items("capacities", capacities, len(pairs)),
        "reverse": as_items("reverse", reverse, len(pairs)),
    }
    ends = None
    if shape:
        _check_terminals("sink", terminals["sink"], shape)
    else:
        ends = [int(as_integers(name, node, np.uint32)) for name, node in terminals.items()]
        shape = (edges.shape[0] if is_sparse(edges) else int(pairs.max(initial=max(ends))) + 1,)
        terminals = dict.fromkeys(terminals, np.zeros((), numbers["capacities"].dtype))
    return terminals | numbers, {"shape": shape, "edges": pairs, "ends": ends}
