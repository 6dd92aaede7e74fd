"""Each application gives what the command line gives, with the same names and defaults."""

import os
import pickle
import shutil
from pathlib import Path

import cocut
import numpy as np
import pytest
from conftest import write_views
from PIL import Image

needs_data = pytest.mark.skipif("COCUT_DATA" not in os.environ, reason="needs COCUT_DATA")


def read_png(path):
    return np.asarray(Image.open(path))


def assert_same(result, report, field, written):
    """Compares `result`, after a pickle round trip, with the command line's output."""
    result = pickle.loads(pickle.dumps(result))
    assert result.energy == pytest.approx(report["energy"], rel=1e-12)
    assert np.array_equal(getattr(result, field), written)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--features color", {"features": "color"}),
        ("--model l1 --iterations 5 --mu -2", {"model": "l1", "iterations": 5, "mu": -2}),
        ("--start intersection --lambda 3", {"start": "intersection", "lambda_": 3}),
        pytest.param("", {}, marks=needs_data),
    ],
)
def test_cosegment(photos, program, flags, options):
    report = program(f"cosegment a.png b.png -o out {flags}")
    masks = [read_png(f"out/masks/{stem}.png") > 0 for stem in "ab"]
    for images in (photos, ["a.png", Path("b.png")]):
        result = cocut.cosegment(images, **options)
        assert_same(result, report, "masks", masks)
        assert result.lower_bound == pytest.approx(report["lower_bound"])


def test_photos_in_any_form(photos):
    expected = cocut.cosegment(photos, "color").masks
    assert 0 < expected[0].sum() < expected[0].size
    os.mkdir("directory")
    for name in ("a.png", "b.png"):
        shutil.copy(name, "directory")
    Path("directory/notes.txt").write_text("not a photo")
    stack = np.stack(photos)
    for images in (
        "directory",
        stack,
        stack / 255,
        stack.astype(np.float16),
        stack.astype(np.int64),
        stack * np.uint16(257),
        np.asfortranarray(stack),
        np.concatenate([stack, np.full_like(stack[..., :1], 255)], axis=3),
        (Image.fromarray(photo).convert("CMYK") for photo in photos),
    ):
        assert np.array_equal(cocut.cosegment(images, "color").masks, expected)


def test_scribbles_in_any_form(photos, program):
    labels = np.zeros((90, 120), np.uint8)
    labels[45, 55:65], labels[3, :], labels[86, :] = 1, 2, 2
    painting = np.array([[0, 0, 0], [0, 255, 0], [255, 0, 0]], np.uint8)[labels]
    Image.fromarray(painting).save("scribbles.png")
    report = program("segment a.png --scribbles scribbles.png --features color -o mask.png")
    for scribbles in (labels, painting, "scribbles.png"):
        result = cocut.segment(photos[0], scribbles=scribbles, features="color")
        assert_same(result, report, "mask", read_png("mask.png") > 0)
        masks = cocut.cosegment(photos, "color", scribbles={1: scribbles}).masks
        assert masks[1][labels == 1].all() and not masks[1][labels == 2].any()

    report = program(
        "segment a.png --scribbles scribbles.png --objects 00ff00 --features color -o o.npy"
    )
    result = cocut.segment_objects(photos[0], painting, [(0, 255, 0)], "color")
    assert_same(result, report, "labels", np.load("o.npy"))
    from_labels = cocut.segment_objects(photos[0], labels, features="color").labels
    assert ((from_labels == 1) == (result.labels == 1)).mean() > 0.99


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--features color", {"features": "color"}),
        ("--appearance histogram --object 60,45", {"appearance": "histogram", "object": (60, 45)}),
        ("--expected 200,60 --length 2", {"expected": (200, 60), "length": 2}),
        ("--ratio area", {"ratio": "area"}),
        pytest.param("", {}, marks=needs_data),
    ],
)
def test_segment(photos, program, flags, options):
    report = program(f"segment a.png --box 15,10,105,85 -o mask.png {flags}")
    result = cocut.segment(photos[0], (15, 10, 105, 85), **options)
    assert_same(result, report, "mask", read_png("mask.png") > 0)


def test_models_apply_to_another_photo(photos):
    first = cocut.segment(photos[0], (15, 10, 105, 85), features="color")
    second = cocut.segment(photos[0], models=first.models)
    assert cocut.score(second.mask, first.mask).jaccard > 0.8


def test_volumes(photos, program, random):
    ball = (np.square(np.indices((20, 24, 28)) - 11).sum(axis=0)) < 40
    volume = (900 * ball + random.normal(0, 150, ball.shape)).astype(np.int16)
    np.save("volume.npy", volume)
    report = program("segment volume.npy --box 2,2,2,22,22,19 --spacing 1,1,2 -o mask.npy")
    result = cocut.segment(volume, (2, 2, 2, 22, 22, 19), spacing=(1, 1, 2))
    assert_same(result, report, "mask", np.load("mask.npy"))
    seeds = np.zeros(ball.shape, int)
    seeds[11, 11, 7:15], seeds[0] = 1, 2
    assert (cocut.segment(volume, scribbles=seeds).mask != ball).mean() < 0.01


def test_trace(photos, program):
    report = program("trace a.png --points 20,20 100,20 60,80 --close -o mask.png")
    result = cocut.trace(photos[0], [(20, 20), (100, 20), (60, 80)], close=True)
    assert_same(result, report, "mask", read_png("mask.png") > 0)
    report = program("trace a.png --around 60,45 -o mask.png")
    assert_same(cocut.trace("a.png", around=(60, 45)), report, "mask", read_png("mask.png") > 0)


def test_stereo_and_motion(photos, program):
    shifted = np.roll(photos[0], -4, axis=1)
    Image.fromarray(shifted).save("right.png")
    report = program("stereo a.png right.png --disparities 8 -o d.npy")
    result = cocut.stereo(photos[0], shifted, 8)
    assert_same(result, report, "disparities", np.load("d.npy"))
    assert np.median(result.disparities) == pytest.approx(4, abs=0.1)
    slanted = cocut.stereo(photos[0], shifted, 8, method="slanted")
    assert slanted.planes[slanted.labels[45, 60]] @ (60, 45, 1) == pytest.approx(4, abs=0.2)

    report = program("motion a.png right.png -o m.npy")
    result = cocut.motion(photos[0], shifted)
    assert_same(result, report, "flow", np.load("m.npy"))
    assert result.layers[result.labels[45, 60]] @ (60, 45, 1) == pytest.approx((-4, 0), abs=0.2)


def test_restore(photos, program):
    holes = np.eye(90, 120, dtype=bool)
    Image.fromarray(holes).save("holes.png")
    report = program("restore a.png --holes holes.png -o out.png")
    assert_same(cocut.restore(photos[0], holes=holes), report, "picture", read_png("out.png"))
    assert_same(cocut.restore(photos[0], known=~holes), report, "picture", read_png("out.png"))


def test_seams(photos, program):
    report = program("texture a.png --size 150x100 -o out.png")
    assert_same(cocut.texture(photos[0], (150, 100)), report, "picture", read_png("out.png"))
    keep = np.eye(90, 120, dtype=bool)
    Image.fromarray(keep).save("keep.png")
    report = program("stitch a.png b.png --keep 2=keep.png -o out.png")
    result = cocut.stitch(photos, keep={1: keep})
    assert_same(result, report, "picture", read_png("out.png"))
    assert (result.labels[keep] == 1).all()


def test_reconstruct(photos, program):
    ball, matrices = write_views("cameras.txt")
    report = program("reconstruct cameras.txt --resolution 24 -o mesh.ply")
    for cameras, images in (("cameras.txt", None), (matrices, [ball] * 6)):
        result = cocut.reconstruct(cameras, images, resolution=24)
        assert result.energy == pytest.approx(report["energy"])
        assert len(result.triangles) == report["triangles"] > 0
        assert np.linalg.norm(result.vertices, axis=1).mean() == pytest.approx(1, abs=0.15)


def test_score():
    truth = np.array([[255, 255, 128, 0]], np.uint8)
    assert cocut.score([[True, False, True, False]], truth) == cocut.Score(1 / 3, 1 / 2)
