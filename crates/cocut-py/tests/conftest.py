import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[3]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("crates/*/README.md")])
PROGRAM = os.environ.get("COCUT_PROGRAM") and Path(os.environ["COCUT_PROGRAM"]).resolve()


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """Two small photos of a cup, which are also a.png, b.png, a.jpg and b.jpg in the directory."""
    monkeypatch.chdir(tmp_path)
    arrays = []
    for name, stem in (("grass", "a"), ("gravel", "b")):
        photo = Image.open(ROOT / "datasets/cup/images" / f"{name}.jpg").resize((120, 90))
        photo.save(f"{stem}.png")
        photo.save(f"{stem}.jpg", quality=95)
        arrays.append(np.asarray(photo))
    return arrays


@pytest.fixture
def program():
    """Runs the command line, and returns its JSON."""
    if not PROGRAM:
        pytest.skip("COCUT_PROGRAM is not set")
    return lambda line: json.loads(subprocess.check_output([PROGRAM, *line.split(), "--json"]))


def write_views(name):
    """Writes a camera file for six views of a unit ball. Returns the photo and the matrices."""
    ball = (np.square(np.indices((64, 64)) - 31.5).sum(axis=0) < 400) * np.uint8(200)
    Image.fromarray(ball).save("ball.png")
    k, t = np.array([[100, 0, 31.5], [0, 100, 31.5], [0, 0, 1]]), np.array([0, 0, 5])
    angles = np.arange(6) * np.pi / 3
    rotations = [[[np.cos(a), 0, np.sin(a)], [0, 1, 0], [-np.sin(a), 0, np.cos(a)]] for a in angles]
    rows = [" ".join(map(str, ["ball.png", *k.flat, *np.ravel(r), *t])) for r in rotations]
    Path(name).write_text("\n".join(["6", *rows]))
    return ball, [k @ np.column_stack([r, t]) for r in rotations]
