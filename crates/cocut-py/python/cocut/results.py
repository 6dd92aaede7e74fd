"""What the functions return, and what a callback sees. All of these pickle.

A flow or an energy is an `int`, and exact, if it was solved in integers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Stop: TypeAlias = Literal["optimal", "converged", "iteration-limit", "observer"]
"""Why a solver ended. It is "observer" if the callback stopped it."""


@dataclass(frozen=True)
class Progress:
    """The status of a running call."""

    stage: str
    """The current stage, such as "cutting" or "expansion"."""
    iteration: int
    """The number of iterations that the stage has completed."""
    energy: float | None
    """The energy now, if the stage has one."""
    lower_bound: float | None
    """The best bound so far, if there is one."""


Callback: TypeAlias = Callable[[Progress], object]
"""Receives progress. It may raise `StopIteration` to end with the best result so far."""


@dataclass(frozen=True, eq=False)
class Cut:
    """A maximum flow and its minimum cuts. Nodes on neither side may all go to either."""

    flow: int | float
    """The value of the flow, which is the cost of a minimum cut."""
    sink_side: NDArray[np.bool_]
    """The nodes on the sink side of every minimum cut. Their source arcs are cut."""
    source_side: NDArray[np.bool_] | None
    """The nodes on the source side of every minimum cut, if that was asked for."""
    flows: NDArray[Any] | None
    """The net flow along each edge of a graph, if that was asked for."""


@dataclass(frozen=True, eq=False)
class BinaryLabelling:
    """A label for every binary variable."""

    labels: NDArray[np.bool_]
    energy: int | float
    lower_bound: int | float | None
    """No labelling has less energy."""
    proved: NDArray[np.bool_]
    """Some global minimum has all of these labels."""
    unlabelled: int
    """The number of labels that are not proved."""
    stop: Stop


@dataclass(frozen=True, eq=False)
class RoofDual:
    """The persistent labels and the lower bound of roof duality."""

    labels: NDArray[np.int8]
    """0 or 1 as in some global minimum, and -1 where it proves nothing."""
    strong: NDArray[np.bool_]
    """The labels that every global minimum has."""
    lower_bound: float


@dataclass(frozen=True, eq=False)
class Labelling:
    """One of several labels for every variable or pixel."""

    labels: NDArray[np.int32]
    energy: int | float
    lower_bound: int | float | None
    """No labelling has less energy, if the solver has a bound."""
    stop: Stop


@dataclass(frozen=True, eq=False)
class Cosegmentation:
    """The object that several photos share."""

    masks: list[NDArray[np.bool_]]
    """One for each photo, of its size. It is empty for a photo without the object."""
    energy: float
    lower_bound: float | None
    """No masks have less energy, if the optimizer has a bound."""
    gap: float | None
    """The distance from that bound, where 100 is a proved optimum."""
    chosen_mu: float | None
    """The `mu` that the optimizer "parametric" chose."""
    stop: Stop


@dataclass(frozen=True, eq=False)
class Segmentation:
    """One object in a photo or a volume."""

    mask: NDArray[np.bool_]
    energy: float
    """The energy, or the ratio if one was asked for."""
    models: dict[str, Any] | None
    """The appearance models of both regions, to pass as `models` elsewhere. A ratio has none."""
    stop: Stop


@dataclass(frozen=True, eq=False)
class Cutout:
    """The pixels of a photo within a mask."""

    picture: NDArray[Any]
    """RGBA, with zeros outside the mask. It is uint8 for 8-bit input, and else uint16."""
    icc_profile: bytes | None = None
    """The colour profile of the input, if it had one."""
    dpi: tuple[float, float] | None = None
    """The horizontal and vertical resolution of the input, if it had one."""


@dataclass(frozen=True, eq=False)
class Contour:
    """A path along the edges of a photo."""

    points: NDArray[np.int64]
    """The (x, y) of each pixel corner that it passes."""
    closed: bool
    mask: NDArray[np.bool_]
    """The inside of a closed contour, or the line of an open one."""
    energy: float


@dataclass(frozen=True, eq=False)
class Stereo:
    """Depth as the left view sees it."""

    disparities: NDArray[np.float32]
    """How far left each pixel is in the right view. Occluded pixels are filled in."""
    occluded: NDArray[np.bool_]
    planes: NDArray[np.float64] | None
    """For the method "slanted", each plane's (a, b, c) in `a * x + b * y + c`."""
    labels: NDArray[np.int32] | None
    """Each pixel's plane."""
    energy: int
    lower_bound: int | None
    stop: Stop


@dataclass(frozen=True, eq=False)
class Motion:
    """The flow field of the first frame."""

    flow: NDArray[np.float32]
    """The (dx, dy) of each pixel."""
    layers: NDArray[np.float64]
    """For each layer, the matrix that takes (x, y, 1) to (dx, dy)."""
    labels: NDArray[np.int32]
    """Each pixel's layer."""
    energy: int
    stop: Stop


@dataclass(frozen=True, eq=False)
class Restoration:
    """A denoised and inpainted image."""

    picture: NDArray[Any]
    """(H, W) for an array of that shape, (H, W, 4) for an input with transparency, and else
    (H, W, 3). It is uint16 for 16-bit input or a float file, and else uint8."""
    noise: float
    """The noise that was given or measured."""
    energy: float
    lower_bound: float | None
    stop: Stop
    icc_profile: bytes | None = None
    """The colour profile of the input, if it had one."""
    dpi: tuple[float, float] | None = None
    """The horizontal and vertical resolution of the input, if it had one."""


@dataclass(frozen=True, eq=False)
class Collage:
    """An image composited from patches or photos."""

    picture: NDArray[Any]
    """RGB for an opaque texture, and else RGBA. Its type is that of `Restoration.picture`."""
    labels: NDArray[np.int32]
    """The patch or photo that each pixel is from, or -1 for none."""
    energy: int
    """The cost of the seams."""
    stop: Stop
    icc_profile: bytes | None = None
    """The colour profile of the input, if it had one."""
    dpi: tuple[float, float] | None = None
    """The horizontal and vertical resolution of the input, if it had one."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A closed mesh, in the cameras' units."""

    vertices: NDArray[np.float64]
    triangles: NDArray[np.int64]
    voxels: tuple[int, int, int]
    """The number of voxels along x, y and z."""
    voxel_size: float
    energy: float
    stop: Stop


@dataclass(frozen=True)
class Score:
    """How well a mask agrees with the truth."""

    error: float
    """The fraction of scored pixels that are wrong."""
    jaccard: float
    """The objects' intersection over their union."""
