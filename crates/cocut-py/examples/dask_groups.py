"""Cosegment many groups of photos on a Dask cluster.

Each directory in GROUPS holds the photos of one object. Workers must see the same paths.
"""

import argparse
from pathlib import Path
from typing import Literal

import cocut
import numpy as np
from dask.distributed import Client, as_completed
from PIL import Image


def cosegment_group(directory: Path, features: Literal["learned", "color"]) -> cocut.Cosegmentation:
    # Dask already runs a task on each core.
    return cocut.cosegment(directory, features, threads=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", type=Path)
    parser.add_argument("output", type=Path, help="the directory for masks, as GROUP/PHOTO.jpg.png")
    parser.add_argument("--features", choices=["learned", "color"], default="learned")
    parser.add_argument("--scheduler", help="a cluster's address [default: start a local one]")
    arguments = parser.parse_args()

    groups = sorted(path.resolve() for path in arguments.groups.iterdir() if path.is_dir())
    failed = 0
    local = {} if arguments.scheduler else {"dashboard_address": None}
    with Client(arguments.scheduler, **local) as client:
        tasks = {client.submit(cosegment_group, path, arguments.features): path for path in groups}
        for task in as_completed(tasks):
            directory = tasks.pop(task)
            try:
                result = task.result()
            except (ValueError, OSError) as error:
                print(f"{directory.name}: {error}")
                failed += 1
                continue
            output = arguments.output / directory.name
            output.mkdir(parents=True, exist_ok=True)
            for photo, mask in zip(cocut.photos_in(directory), result.masks, strict=True):
                Image.fromarray(mask * np.uint8(255)).save(output / f"{photo.name}.png")
            print(f"{directory.name}: {len(result.masks)} masks, energy {result.energy:.0f}")
    if failed:
        raise SystemExit(f"{failed} of {len(groups)} groups failed")


if __name__ == "__main__":
    main()
