"""The GIL, Ctrl-C, callbacks, threads and other processes."""

import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading

import cocut
import numpy as np
import pytest
from conftest import ROOT
from PIL import Image

UNARY = np.random.default_rng(0).integers(0, 100, (100, 120, 8))
THREADS = pytest.mark.parametrize("threads", [1, 2])


def run_endless_solve(threads, callback=None):
    return cocut.mrf(
        UNARY, 30, solver="anneal", iterations=10**7, threads=threads, callback=callback
    )


def run_expansion(threads=2, callback=None):
    return cocut.mrf(UNARY, 30, solver="expansion", threads=threads, callback=callback)


@THREADS
def test_ctrl_c_from_another_thread_stops_a_long_solve(threads):
    # A background job inherits an ignored SIGINT, with which the solve would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer can only fire if the solve has released the GIL.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        run_endless_solve(threads)


@THREADS
def test_the_callback_gets_decreasing_energies_on_the_calling_thread(threads):
    calls = []
    result = run_expansion(threads, lambda status: calls.append((threading.get_ident(), status)))
    assert {thread for thread, _ in calls} == {threading.get_ident()}
    energies = [progress.energy for _, progress in calls if progress.energy is not None]
    assert energies == sorted(energies, reverse=True) and energies[-1] >= result.energy
    assert pickle.loads(pickle.dumps(calls[0][1])).stage == "expansion"


@THREADS
def test_a_callback_can_stop_or_fail(threads):
    def make_raising_callback(error):
        def callback(_):
            raise error

        return callback

    assert run_endless_solve(threads, make_raising_callback(StopIteration)).stop == "observer"
    with pytest.raises(ZeroDivisionError):
        run_endless_solve(threads, make_raising_callback(ZeroDivisionError))


def test_a_cancelled_solve_resumes():
    def stop(_):
        raise StopIteration

    problem = UNARY[..., 0], UNARY[..., 1], 30
    grid = cocut.Grid(*problem, threads=1)
    with pytest.raises(RuntimeError, match="stopped"):
        grid.solve(callback=stop)
    assert grid.solve().flow == cocut.maxflow_grid(*problem).flow


def test_a_callback_may_call_cocut():
    inner = []
    result = run_expansion(callback=lambda _: inner.append(run_expansion(1).energy))
    assert set(inner) == {result.energy}


def test_labels_do_not_depend_on_threads():
    results = []
    threads = [
        threading.Thread(target=lambda n=n: results.append(run_expansion(n))) for n in (1, 2, 2, 3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 4
    assert all(np.array_equal(result.labels, results[0].labels) for result in results)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_does_not_wait_for_its_parents_threads():
    expected = [run_expansion(threads).energy for threads in (1, 2)]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert [
            result.energy for result in pool.map_async(run_expansion, (1, 2)).get(60)
        ] == expected


def test_the_dask_example(photos, tmp_path):
    for group in ("first", "second", "third"):
        (tmp_path / "groups" / group).mkdir(parents=True)
        for name in ("a.png", "b.png"):
            shutil.copy(name, tmp_path / "groups" / group)
    script = ROOT / "crates/cocut-py/examples/dask_groups.py"
    subprocess.run([sys.executable, script, "groups", "out", "--features", "color"], check=True)
    expected = cocut.cosegment(photos, "color").masks[1]
    for group in ("first", "second", "third"):
        assert np.array_equal(np.asarray(Image.open(f"out/{group}/b.png.png")) > 0, expected)
