"""Times the reading and writing of files through the `cocut` program.

    python benches/files.py target/release/cocut [--scales 0.1 1 10] [--only WORD]

A run's I/O time is its wall time minus the `seconds` that it reports. A writer's time is the
increase over a baseline run. Needs numpy, pillow, nibabel and tifffile.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import tifffile
from PIL import Image

# A name, a command, and for a writer the baseline command without that output.
Case = tuple[str, str, str | None]
Times = tuple[float, float]
RNG = np.random.default_rng(0)
SAMPLES = Path(__file__).parent.parent / "datasets/cup/images"


def flows(directory: Path, scale: float) -> Iterator[Case]:
    side = int(1000 * scale**0.5)
    source, sink = RNG.integers(0, 100, (2, side, side), dtype=np.int32)
    offsets = [[0, 1], [0, -1], [1, 0], [-1, 0]]
    caps = RNG.integers(1, 40, (4, side, side), dtype=np.int32)
    arrays: dict[str, Any] = {"source": source, "sink": sink, "offsets": offsets}
    np.savez(directory / "p", caps=caps, **arrays)
    np.savez(directory / "f", caps=np.asfortranarray(caps, dtype=np.int64), **arrays)
    np.savez_compressed(directory / "z", caps=caps, **arrays)
    yield "read .npz", "maxflow p.npz", None
    yield "read .npz, int64 in Fortran order", "maxflow f.npz", None
    yield "read compressed .npz", "maxflow z.npz", None
    yield "write a cut, .npy", "maxflow p.npz -o o.npy", "maxflow p.npz"
    yield "write both cuts, .npz", "maxflow p.npz -o o.npz", "maxflow p.npz"
    yield "write DIMACS", "maxflow p.npz --write-dimacs p.max", "maxflow p.npz"
    yield "read DIMACS", "maxflow p.max", None
    yield "write a DIMACS solution", "maxflow p.max -o o.sol", "maxflow p.max"


def energies(directory: Path, scale: float) -> Iterator[Case]:
    count = int(100_000 * scale)
    pairs = [(first, first + 1) for first in range(count - 1)]
    with (directory / "p.uai").open("w") as file:
        file.write(f"MARKOV\n{count}\n{'3 ' * count}\n{len(pairs)}\n")
        file.writelines(f"2 {first} {second}\n" for first, second in pairs)
        np.savetxt(file, RNG.uniform(0.1, 1, (len(pairs), 9)), "9" + " %.6f" * 9)
    yield "read UAI", "mrf p.uai", None
    yield "write a UAI result", "mrf p.uai -o o.MPE", "mrf p.uai"
    first = np.repeat(np.arange(count), 10)
    second = np.minimum(first + np.tile(np.arange(10), count), count - 1)
    weights = RNG.integers(-99, 99, len(first)) * np.where(first == second, 20, 1)
    header = f"p qubo 0 {count} {count} {len(first) - count}"
    entries = np.column_stack([first, second, weights])
    np.savetxt(directory / "p.qubo", entries, "%d", header=header, comments="")
    yield "read QUBO", "qpbo p.qubo", None


def photos(directory: Path, scale: float) -> Iterator[Case]:
    width, height = int(4000 * scale**0.5), int(3000 * scale**0.5)
    smooth = np.array(Image.open(min(SAMPLES.iterdir())).resize((width, height)))
    noise = RNG.integers(0, 8, smooth.shape, dtype=np.uint8)
    photo = Image.fromarray(smooth // 8 * 7 + noise)
    photo.save(directory / "p.jpg", quality=92)
    photo.save(directory / "p.png", compress_level=1)
    box = f"{width // 5},{height // 5},{width * 4 // 5},{height * 4 // 5}"
    segment = f"--features color --box {box} -o m.png"
    trace = "trace p.jpg --points 0,0 9,9 -o o.csv"
    yield "read JPEG, write a mask", f"segment p.jpg {segment}", None
    yield "read PNG, write a mask", f"segment p.png {segment}", None
    mask_only = f"segment p.jpg {segment}"
    yield "write a cut-out", f"{mask_only} --cutout o.png", mask_only
    yield "write JPEG", f"{trace} --overlay o.jpg", trace
    yield "write PNG", f"{trace} --overlay o.png", trace
    yield "read and score two masks", "score m.png m.png", None


def volumes(directory: Path, scale: float) -> Iterator[Case]:
    side = int(160 * scale ** (1 / 3))
    z, y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j, -1 : 1 : side * 1j]
    noise = RNG.integers(0, 200, (side, side, side))
    voxels = (900 * (x * x + y * y + z * z < 0.5) + noise).astype(np.int16)
    # Its constructor has no type annotations.
    nifti: Any = nibabel.Nifti1Image
    for name in ["p.nii", "p.nii.gz"]:
        nibabel.save(nifti(voxels, np.eye(4)), directory / name)
    tifffile.imwrite(directory / "p.tif", voxels)
    formats = {"NIfTI": "nii", "gzipped NIfTI": "nii.gz", "a TIFF stack": "tif"}
    for name, extension in formats.items():
        command = f"segment p.{extension} --expected 1000,100 -o o.{extension}"
        yield f"read {name}, write its mask", command, None


@cache
def time_command(program: Path, cwd: str, command: str, runs: int) -> Times:
    """The minimum I/O time and solve time over `runs` runs, in milliseconds."""
    times = []
    arguments = [str(program), *command.split(), "--threads", "1", "--json", "--quiet"]
    for _ in range(runs):
        start = time.perf_counter()
        output = subprocess.check_output(arguments, cwd=cwd)
        wall = time.perf_counter() - start
        solving = json.loads(output).get("seconds", 0)
        times.append((1000 * (wall - solving), 1000 * solving))
    return min(files for files, _ in times), min(solving for _, solving in times)


def main() -> None:
    kinds = [flows, energies, photos, volumes]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda path: Path(path).resolve())
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1, 10])
    parser.add_argument("--only", choices=[kind.__name__ for kind in kinds])
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    program, runs = arguments.program, arguments.runs
    print("| job | scale | files, ms | solving, ms |")
    for kind in (kind for kind in kinds if arguments.only in (None, kind.__name__)):
        for scale in arguments.scales:
            with tempfile.TemporaryDirectory() as cwd:
                for job, command, base in kind(Path(cwd), scale):
                    offset = time_command(program, cwd, base, runs)[0] if base else 0
                    files, solving = time_command(program, cwd, command, runs)
                    row = f"{job} | {scale:g} | {files - offset:.0f} | {solving:.0f}"
                    print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main()
