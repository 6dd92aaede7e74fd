"""Inputs that hang, crash or mislead other solvers."""

import struct
import zlib

import cocut
import numpy as np
import pytest
from scipy import sparse

INF, NAN = np.inf, np.nan


def solve_grid(source, sink, edge):
    return cocut.maxflow_grid(source, sink, edge)


def solve_graph(source, sink, edge):
    return cocut.maxflow(source, sink, [[0, 1]], edge, edge)


def solve_editable(source, sink, edge):
    return cocut.Grid(source, sink, edge).solve()


def int32(*values):
    return np.array(values, np.int32)


@pytest.mark.parametrize("solve", [solve_grid, solve_graph, solve_editable])
class TestTwoNodes:
    @pytest.mark.parametrize(
        ("source", "sink", "edge", "flow"),
        [
            ([INF, 0], [0, INF], 3, 3),
            ([-5, 0], [0, 4], 1, -5),
            (int32(2e9, 2e9), int32(2e9, 2e9), 0, 4_000_000_000),
            (int32(2e9, 0), int32(0, 2e9), np.int32(2e9), 2_000_000_000),
            (int32(2**31 - 1, 0), int32(0, 2**31 - 1), np.int32(2**31 - 1), 2**31 - 1),
            (int32(9, 0), int32(0, 9), 0.5, 0.5),
            (int32(9, 0), int32(0, 9), 2**40, 9),
            ([2**53 + 1, 0], [0, 2**53 + 1], 2**53 + 1, 2**53 + 1),
            ([2**62, 2**62], [2**62, 2**62], 1, 2**63),
            (np.array([2**32 - 1, 0], np.uint32), [0, 2**33], 2**33, 2**32 - 1),
            (np.array([9, 0], np.float32), np.array([0, 9], np.float32), 0.1, 0.1),
            (np.full(2, 3e38, np.float32), np.full(2, 3e38, np.float32), 0, 6.0000000109955115e38),
            ([1e20, 0], [0, 2], 1, 1),
            ([3e-7, 0], [0, 2e-7], 1e-7, 1e-7),
        ],
    )
    def test_flows_are_exact(self, solve, source, sink, edge, flow):
        assert solve(source, sink, edge).flow == flow

    @pytest.mark.parametrize(
        ("source", "edge", "error", "message"),
        [
            ([5, 0], NAN, ValueError, "0.*1.* NaN"),
            ([5, NAN], 1, ValueError, "1.* NaN"),
            ([INF, 0], INF, ValueError, "no finite cut"),
            ([5, 0], -1, ValueError, "negative"),
            ([5, 0, 0], 1, ValueError, "shape"),
            ([2**53 + 1, 0], 0.5, OverflowError, "source"),
            (np.array([2**63, 0], np.uint64) + np.uint64(1), 1, OverflowError, "source"),
            ([2**70, 0], 1, OverflowError, "source"),
            ([1j, 0], 1, TypeError, "source"),
            (["5", "0"], 1, TypeError, "source"),
            (None, 1, TypeError, "source"),
            ([[1], [2, 3]], 1, ValueError, "source"),
            (np.ma.array([5, 0], mask=[True, False]), 1, ValueError, "masked"),
        ],
    )
    def test_errors_name_the_cause(self, solve, source, edge, error, message):
        with pytest.raises(error, match=message):
            solve(source, [0, INF], edge)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u4", "u8", ">i4", "f2", ">f8", "g"])
@pytest.mark.parametrize("layout", ["fortran", "strided", "reversed", "unaligned", "read-only"])
def test_any_dtype_and_memory_order(random, dtype, layout):
    plain = random.integers(0, 100, (4, 12, 14)).astype(dtype)
    arrays = {
        "fortran": np.asfortranarray(plain),
        "strided": plain.repeat(2, axis=2)[..., ::2],
        "reversed": plain[:, ::-1].copy()[:, ::-1],
        "unaligned": np.frombuffer(b" " + plain.tobytes(), dtype, offset=1).reshape(plain.shape),
        "read-only": np.broadcast_to(plain, plain.shape),
    }[layout]

    def solve_all(arrays):
        unary = np.moveaxis(arrays, 0, 2)
        cut = cocut.maxflow_grid(arrays[0], arrays[1], arrays[2:])
        return cut.flow, cocut.qpbo(unary[..., :2], arrays[2:]).energy, cocut.mrf(unary, 9).energy

    assert solve_all(arrays) == pytest.approx(solve_all(plain.astype(np.int64)), rel=0.01)
    assert solve_all(arrays)[:2] == solve_all(plain.astype(np.int64))[:2]


def test_self_loops_parallel_edges_long_paths_and_empty_graphs():
    assert cocut.maxflow(0, 1, [[0, 0], [0, 1], [0, 1]], [9, 2, 3]).flow == 5
    nodes = np.arange(1_000_000)
    assert cocut.maxflow(0, nodes[-1], np.stack([nodes[:-1], nodes[1:]], axis=1), 7).flow == 7
    assert cocut.maxflow([2], [3], [], []).flow == 2
    assert cocut.maxflow_grid(np.zeros((0, 5)), 0, 1).sink_side.shape == (0, 5)


def test_bad_graphs_are_refused():
    for edges in ([[0, 10**8]], [[0, -1]], [[0, 2**32]]):
        with pytest.raises(ValueError, match="edge 0 joins"):
            cocut.maxflow([5, 0], [0, 5], edges, 1)
    with pytest.raises(ValueError, match="whole numbers"):
        cocut.maxflow([5, 0], [0, 5], [[0, 0.5]], 1)
    with pytest.raises(ValueError, match="both the source and the sink"):
        cocut.maxflow(1, 1, [[0, 1]], 1)
    with pytest.raises(MemoryError, match="limit"):
        cocut.maxflow(0, 1, sparse.coo_array((2**40, 2**40)))
    with pytest.raises(ValueError, match="symmetric or triangular"):
        cocut.mrf(np.zeros((2, 2)), 1, edges=sparse.csr_array([[0, 1], [2, 0]]))


def test_energies_that_break_other_solvers():
    assert cocut.mrf(int32([0, 9], [9, 0]), np.int32(65536), np.int32(65536)).energy == 9
    squares = (np.arange(3)[:, None] - np.arange(3)) ** 2
    assert cocut.mrf([[0, 2, 9], [9, 2, 0]], squares).energy == 3
    assert cocut.mrf([[0, 2, 9], [9, 2, 0]], squares, solver="expansion").energy in (3, 4)
    assert cocut.mrf([[INF, 1], [0, 5]], 1).labels.tolist() == [1, 0]
    large = int32([0, 1.5e9], [1.5e9, 0]), np.int32(1.2e9)
    assert cocut.qpbo(*large).labels.tolist() == cocut.mrf(*large).labels.tolist() == [0, 1]
    roof = cocut.roof_duality([[0, 1], [1, 0]], [5, -5], edges=[[0, 1], [1, 0]])
    assert roof.labels.tolist() == [0, 1]


@pytest.mark.parametrize("solve", [cocut.qpbo, cocut.roof_duality, cocut.mrf])
def test_bad_energies_are_refused(solve):
    for unary, message in [
        ([[INF, INF], [0, 0]], "forbid"),
        ([[0, 0], [0, NAN]], "1.* NaN"),
        ([0, 1], "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            solve(unary, 1)
    with pytest.raises(ValueError, match="forbid"):
        solve([[0, INF], [INF, 0]], INF)


def test_bad_options_are_named():
    for name, value, error in [
        ("solver", "best", ValueError),
        ("iterations", -1, ValueError),
        ("iterations", 1.5, TypeError),
        ("threads", 0, ValueError),
        ("memory_limit", NAN, ValueError),
        ("start", [0, 1, 0], ValueError),
    ]:
        with pytest.raises(error, match=name):
            cocut.mrf(np.zeros((2, 2)), 1, **{name: value})
    with pytest.raises(MemoryError, match="limit"):
        cocut.mrf(np.zeros((50, 50, 50)), 1, solver="trws", memory_limit=1e-4)


def test_invalid_boxes_and_scribbles(photos):
    photo = photos[0]
    for box in [(0, 0, 120, 90), (-9, -9, 500, 500)]:
        assert cocut.segment(photo, box, features="color").mask.shape == (90, 120)
    for hints, message in [
        ({"box": (9, 9, 9, 50)}, "empty"),
        ({"scribbles": np.ones((90, 120), int)}, "only the object"),
        ({"scribbles": np.eye(9, dtype=int)}, "9x9"),
        ({"scribbles": np.full((90, 120), 3)}, "1 on the object"),
        ({"object": (500, 5), "background": (1, 1)}, "500,5"),
        ({}, "nothing is marked"),
    ]:
        with pytest.raises(ValueError, match=message):
            cocut.segment(photo, **hints)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (20, 20)])
def test_flat_and_thin_photos(shape):
    flat = np.full(shape, 90, np.uint8)
    result = cocut.cosegment([flat, flat], "color")
    assert np.isfinite(result.energy) and result.masks[0].shape == shape
    assert np.isfinite(cocut.segment(flat, (0, 0, 30, 30), features="color").energy)
    assert np.array_equal(cocut.restore(flat).picture, flat)


def test_bad_photos_are_refused(photos, tmp_path):
    def make_chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = make_chunk(b"IHDR", struct.pack(">IIBBBBB", 60000, 60000, 8, 2, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + make_chunk(b"IDAT", b"x"))
    (tmp_path / "notes.jpg").write_text("not a photo")
    for photo, error, message in [
        ("huge.png", ValueError, "huge.png.*limit"),
        ("notes.jpg", ValueError, "notes.jpg"),
        ("missing.jpg", FileNotFoundError, "missing.jpg"),
        (photos[0] * NAN, ValueError, "image 1 is NaN everywhere"),
        (photos[0].transpose(2, 0, 1), ValueError, "image 1 has shape"),
        (photos[0][:0], ValueError, "120x0"),
    ]:
        with pytest.raises(error, match=message):
            cocut.cosegment([photos[1], photo], "color")
    with pytest.raises(ValueError, match="two"):
        cocut.cosegment(photos[:1])
    with pytest.raises(TypeError, match="list"):
        cocut.cosegment(photos[0])
