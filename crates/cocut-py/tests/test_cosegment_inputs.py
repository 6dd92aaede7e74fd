"""Cosegmentation checks every photo before it loads a model."""

import cocut
import numpy as np
import pytest


def test_all_damaged_photos_are_named_before_the_weights_are_read(tmp_path):
    damaged = [tmp_path / "a.jpg", tmp_path / "b.png"]
    for path in damaged:
        path.write_text("not a photo")
    photos = [*damaged, np.zeros((8, 8, 3), np.uint8)]
    with pytest.raises(ValueError, match=r"(?s)a\.jpg.*b\.png"):
        cocut.cosegment(photos, weights=tmp_path / "missing")


def test_several_missing_photos_raise_file_not_found(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"(?s)a\.jpg.*b\.png"):
        cocut.cosegment([tmp_path / "a.jpg", tmp_path / "b.png"], "color")


def test_iterations_limit_the_steps_of_em():
    photos = np.zeros((2, 20, 20, 3), np.uint8)
    photos[0, ..., 1] = photos[1, ..., 2] = 200
    photos[:, 5:15, 5:15] = (200, 0, 0)
    assert cocut.cosegment(list(photos), "color").stop == "converged"
    assert cocut.cosegment(list(photos), "color", iterations=0).stop == "iteration-limit"
