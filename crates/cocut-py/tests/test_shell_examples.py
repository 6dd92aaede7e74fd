"""Runs the `cocut` commands of the manual and of `--help`, among the files that they name."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pytest
from conftest import PAGES, PROGRAM, ROOT, write_views
from PIL import Image, ImageDraw


def find_commands(text):
    lines = re.findall(r"^\s*(?:\$ )?(cocut [^#>\n]*)", text.replace("\\\n", ""), re.MULTILINE)
    return [line.strip() for line in lines]


def find_page_commands(page):
    text = re.sub(r"cargo run --release -p cocut-cli --", "cocut", page.read_text())
    return find_commands("".join(re.findall(r"```(?:sh|console)\n(.*?)```", text, re.DOTALL)))


def find_help_commands():
    def get_help(*command):
        return subprocess.check_output([PROGRAM, *command, "--help"], text=True)

    listed = get_help().split("Commands:")[1].split("\n\n")[0]
    names = set(re.findall(r"^  (\w+)", listed, re.MULTILINE)) - {"help"}
    return [
        line
        for name in sorted(names)
        for line in find_commands(get_help(name).split("Example")[-1])
    ]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    directory = tmp_path_factory.mktemp("samples")
    os.chdir(directory)
    cup = ROOT / "datasets/cup"
    shutil.copytree(cup, "datasets/cup")
    for name in ("photos", "holiday"):
        shutil.copytree(cup / "images", name)
    for name in ("truth", "out/masks"):
        shutil.copytree(cup / "masks", name)
    # The overview marks `out` as cocut's own output, whose masks `cosegment` may replace.
    shutil.copy(ROOT / "crates/cocut-cli/tests/data/overview-0.1.0.png", "out/overview.png")

    photo = Image.open(cup / "images/launch.jpg").resize((600, 440))
    photo.save("photo.jpg")
    scribbles = Image.new("RGB", photo.size)
    for y, color in ((10, "red"), (220, "lime"), (300, "magenta")):
        ImageDraw.Draw(scribbles).line([(380, y), (420, y)], color, 5)
    scribbles.save("scribbles.png")
    os.mkdir("scribbles")
    scribbles.resize((540, 360), Image.NEAREST).save("scribbles/launch.png")

    small = np.asarray(photo.resize((96, 64)))
    os.mkdir("aligned")
    names = "a.jpg b.jpg c.jpg a.png b.png left.png first.png noisy.png scratched.png sample.png"
    for name in [*names.split(), "aligned/1.png", "aligned/2.png"]:
        Image.fromarray(small).save(name)
    for name in ("right.png", "second.png"):
        Image.fromarray(np.roll(small, -3, axis=1)).save(name)
    for shift, name in enumerate(("scratches.png", "ann.png", "bob.png")):
        Image.fromarray(np.eye(64, 96, 9 * shift, bool)).save(name)

    scan = np.random.default_rng(0).normal(0, 50, (72, 120, 36)).astype(np.int16)
    scan[55:70, 100:118, 20:34] += 900
    for name in ("scan.nii", "scan.nii.gz"):
        nibabel.save(nibabel.Nifti1Image(scan, np.eye(4)), name)
    write_views("cameras.txt")

    ones = np.ones((4, 5), int)
    np.savez("grid.npz", source=ones, sink=ones, offsets=[[0, 1]], caps=[ones])
    np.savez("energy.npz", unary=np.ones((4, 5, 3)), pairwise=1 - np.eye(3))
    network = "p max 2 1\nn 1 s\nn 2 t\na 1 2 5\n"
    for name, text in {
        "network.max": network,
        "problem.max": network,
        "model.uai": "MARKOV\n1\n2\n1\n1 0\n2\n0.4 0.6\n",
        "problem.qubo": "p qubo 0 2 1 1\n0 0 -1\n0 1 2\n",
        "G1.txt": "2 1\n1 2 1\n",
    }.items():
        Path(name).write_text(text)
    os.chdir(ROOT)
    return directory


def needs_weights(argv):
    has_features = argv[1] in ("cosegment", "segment") and not argv[2].startswith("scan")
    return has_features and not {"color", "--model", "--ratio", "--expected"} & set(argv)


LINES = (
    sorted(
        {line for page in PAGES for line in find_page_commands(page)} | set(find_help_commands())
    )
    if PROGRAM
    else []
)


@pytest.mark.parametrize("line", LINES)
def test_the_command_succeeds(samples, line, tmp_path):
    argv = shlex.split(line)
    if needs_weights(argv) and "COCUT_DATA" not in os.environ:
        pytest.skip("downloads weights, as the tests that read COCUT_DATA do")
    directory = shutil.copytree(samples, tmp_path / "samples")
    process = subprocess.run([PROGRAM, *argv[1:]], cwd=directory, capture_output=True, check=False)
    assert process.returncode == 0, process.stderr
    assert process.stdout
