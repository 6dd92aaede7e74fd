"""Run OpenCV's semi-global matcher on one thread, and print its time.

Usage: sgbm.py LEFT RIGHT DISPARITIES OUT

OUT gets the left view's disparities as raw float32. The matcher marks a left margin and
unreliable matches invalid, so the photos are padded and holes get the background disparity.
"""

from __future__ import annotations

import sys
import time

import cv2
import numpy as np
from numpy.typing import NDArray

BLOCK = 3


def fill_invalid(disparity: NDArray[np.float32]) -> NDArray[np.float32]:
    """Replace each negative entry by the smaller of the nearest valid ones in its row."""

    def fill_right(values: NDArray[np.float32]) -> NDArray[np.float32]:
        columns = np.where(values >= 0, np.arange(values.shape[1]), 0)
        nearest = np.take_along_axis(values, np.maximum.accumulate(columns, 1), 1)
        return np.where(nearest >= 0, nearest, np.inf).astype(np.float32)

    from_right = fill_right(disparity[:, ::-1])[:, ::-1]
    return np.fmin(fill_right(disparity), from_right).astype(np.float32)


def main() -> None:
    left, right, disparities, out = sys.argv[1:]
    count = -(-int(disparities) // 16) * 16
    padding = ((0, 0), (count, 0), (0, 0))
    photos = [np.asarray(cv2.imread(path)) for path in (left, right)]
    photos = [np.pad(photo, padding, mode="edge") for photo in photos]
    cv2.setNumThreads(1)
    start = time.perf_counter()
    matcher = cv2.StereoSGBM.create(
        numDisparities=count,
        blockSize=BLOCK,
        P1=24 * BLOCK**2,
        P2=96 * BLOCK**2,
        disp12MaxDiff=1,
        uniquenessRatio=10,
        speckleWindowSize=100,
        speckleRange=2,
        mode=cv2.STEREO_SGBM_MODE_HH,
    )
    sixteenths = matcher.compute(*photos)
    print(time.perf_counter() - start)
    fill_invalid(np.asarray(sixteenths[:, count:] / 16, np.float32)).tofile(out)


if __name__ == "__main__":
    main()
