"""Conversions never round a number or drop a mask, and bounds hold at every scale."""

import itertools
from collections import deque

import cocut
import numpy as np
import pytest

LARGE = 2**53 + 1
MASKED_ROW = np.ma.array([5, 0], mask=[True, False])


class MaskedVariable:
    """Converts as a netCDF4 variable does."""

    def __array__(self, dtype=None, copy=None):
        return np.ma.stack([MASKED_ROW, MASKED_ROW])


def set_terminals(values):
    cocut.Grid(np.zeros((2, 2), np.int64), 0).set_terminals(values, 0)


EACH_MATRIX_ARGUMENT = pytest.mark.parametrize(
    "call",
    [
        lambda values: cocut.maxflow_grid(values, 1),
        lambda values: cocut.maxflow_grid(np.ones((2, 2)), 1, {(0, 1): values}),
        lambda values: cocut.qpbo(values, 1),
        lambda values: cocut.roof_duality(np.ones((2, 2)), tables=values),
        lambda values: cocut.mrf(np.ones((2, 2)), values),
        cocut.qubo,
        set_terminals,
    ],
)


@EACH_MATRIX_ARGUMENT
@pytest.mark.parametrize(
    "values",
    [
        [[LARGE, np.inf], [0, 0]],
        ((0.5, 0), (0, -LARGE)),
        [[np.int64(LARGE), 0], [0, np.float32(1)]],
        [np.array([LARGE, 0]), np.array([1.0, 0])],
        [np.array([LARGE, 0], np.uint64), np.array([1, 0])],
        [[np.array(LARGE), 0.5], [0, 0]],
        [[2**63 + 1, -1], [0, 0]],
    ],
)
def test_integers_in_mixed_lists_are_not_rounded(call, values):
    with pytest.raises(OverflowError, match=r"the integer -?\d+ at \[\d, \d\]"):
        call(values)


def test_mixed_lists_that_float64_holds_are_solved():
    assert cocut.maxflow_grid([2**53 + 2, np.inf], [1e300, 0]).flow == 2**53 + 2
    with pytest.raises(OverflowError, match="capacities has the integer 9007199254740993"):
        cocut.maxflow(0, 2, [[0, 1], [1, 2]], [LARGE, np.inf])


@EACH_MATRIX_ARGUMENT
@pytest.mark.filterwarnings("ignore:.*masked element")
@pytest.mark.parametrize(
    "values",
    [
        [MASKED_ROW, MASKED_ROW],
        ([1, 2], MASKED_ROW),
        deque([np.ones(2), MASKED_ROW]),
        [[1, np.ma.masked], [0, 0]],
        [[1, np.ma.array(5, mask=True)], [0, 0]],
        MaskedVariable(),
    ],
)
def test_nested_masked_entries_are_rejected(call, values):
    with pytest.raises(ValueError, match="masked"):
        call(values)


def test_masked_arrays_without_masked_entries_are_accepted():
    row = np.ma.array([5, 0], mask=False)
    assert cocut.maxflow_grid([row, row], 3).flow == 6


@pytest.mark.parametrize("offset", [2**53 + 3, 2**60 + 129, -(2**53) - 1])
def test_the_roof_dual_never_exceeds_the_optimum(offset):
    assert offset - 256 <= cocut.roof_duality([[offset, offset + 9]]).lower_bound <= offset
    unary = [[offset, offset], [0, 0], [0, 0]]
    triangle = {"potts": -1, "edges": list(itertools.combinations(range(3), 2))}
    assert cocut.roof_duality(unary, **triangle).lower_bound <= offset - 3
    assert cocut.qpbo(unary, **triangle).lower_bound <= offset - 2
