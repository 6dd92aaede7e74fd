"""Graph cuts for NumPy: max-flow, binary and multi-label energies, and their uses in vision.

Every function takes whole arrays and returns a result with named fields. Those that may take long
release the GIL, stop at Ctrl-C, and have two more arguments:

threads
    How many threads to use. The default is all; results do not depend on it.
callback
    Called with a `Progress` on the calling thread. Raise `StopIteration` in it to end early with
    the best result so far.

An image is a path, a Pillow image, or an array of shape (H, W), (H, W, 3) in RGB order, or
(H, W, 4). Arrays are indexed [y, x]; points, boxes and sizes are written x first.
"""

from ._binary import qpbo, qubo, roof_duality
from ._flow import Graph, Grid, maxflow, maxflow_grid
from ._images import cutout, photos_in, score
from ._mrf import mrf
from ._native import __version__
from ._segmentation import cosegment, segment, segment_objects, trace
from ._vision import motion, reconstruct, restore, stereo, stitch, texture
from .results import (
    BinaryLabelling,
    Collage,
    Contour,
    Cosegmentation,
    Cut,
    Cutout,
    Labelling,
    Motion,
    Progress,
    Restoration,
    RoofDual,
    Score,
    Segmentation,
    Stereo,
    Surface,
)

__all__ = [
    "BinaryLabelling",
    "Collage",
    "Contour",
    "Cosegmentation",
    "Cut",
    "Cutout",
    "Graph",
    "Grid",
    "Labelling",
    "Motion",
    "Progress",
    "Restoration",
    "RoofDual",
    "Score",
    "Segmentation",
    "Stereo",
    "Surface",
    "__version__",
    "cosegment",
    "cutout",
    "maxflow",
    "maxflow_grid",
    "motion",
    "mrf",
    "photos_in",
    "qpbo",
    "qubo",
    "reconstruct",
    "restore",
    "roof_duality",
    "score",
    "segment",
    "segment_objects",
    "stereo",
    "stitch",
    "texture",
    "trace",
]
