"""OpenCV's GrabCut from a box, on one thread: grabcut.py IMAGE MASK_OUT X0 Y0 X1 Y1."""

import json
import sys
import time

import cv2
import numpy as np

ITERATIONS = 5


def main() -> None:
    cv2.setNumThreads(1)
    image = np.asarray(cv2.imread(sys.argv[1]))
    left, top, right, bottom = map(int, sys.argv[3:7])
    box = (left, top, right - left, bottom - top)

    start = time.perf_counter()
    labels = np.zeros(image.shape[:2], np.uint8)
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(image, labels, box, *models, ITERATIONS, cv2.GC_INIT_WITH_RECT)
    seconds = time.perf_counter() - start

    mask = np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD))
    cv2.imwrite(sys.argv[2], mask.astype(np.uint8) * 255)
    print(json.dumps({"answer": int(mask.sum()), "seconds": seconds}))


if __name__ == "__main__":
    main()
