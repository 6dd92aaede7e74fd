"""Segmentation of photos and volumes."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._images import (
    Color,
    Image,
    PathLike,
    as_mask,
    as_photo,
    as_scribbles,
    list_images,
    reject_opencv_mask,
)
from ._input_types import is_path
from ._numbers import as_integers
from ._volumes import as_volume, is_volume, restore_axis_order
from .results import Callback, Contour, Cosegmentation, Labelling, Segmentation

Features: TypeAlias = Literal["learned", "color"]
Appearance: TypeAlias = Literal["mixture", "histogram", "intensity"]
Optimizer: TypeAlias = Literal[
    "em", "dual", "dual-em", "trust-region", "dual-trust-region", "qpbo", "cut", "parametric"
]


def cosegment(
    images: PathLike | Iterable[Image],
    features: Features | None = None,
    *,
    scribbles: Sequence[Image | None] | Mapping[int, Image] | None = None,
    object_color: Color = (0, 255, 0),
    background_color: Color = (255, 0, 0),
    in_every_photo: bool = False,
    model: Literal["boykov-jolly", "l1", "l2", "reward"] = "boykov-jolly",
    optimizer: Optimizer | None = None,
    lambda_: float | None = None,
    mu: float | None = None,
    start: Literal["border", "intersection"] | Sequence[Image] = "border",
    iterations: int | None = None,
    memory_limit: float = 4,
    seed: int = 0,
    weights: PathLike | None = None,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Cosegmentation:
    """Cut the common object out of two or more photos.

    Parameters
    ----------
    images
        Arrays or paths of any sizes, or a directory (see `photos_in`). With learned features,
        photos given by path are not all held in memory.
    features
        "learned", which downloads an 88 MB model once, or "color". The default is "learned" unless
        `model`, `optimizer` or `start` needs "color".
    scribbles
        One entry per photo, or `{index: scribbles}` for some, as `segment` takes them. Scribbles
        on one photo correct the others too.
    object_color, background_color
        The colours of painted scribbles.
    in_every_photo
        Whether every photo contains the object. If not, learned features may rule a photo out.
    model
        The global term that couples the photos. All but the default take two photos.
    optimizer
        The minimisation algorithm. The default is the model's best.
    lambda_
        The weight of the appearance term; lower is smoother. The default depends on model and size.
    mu
        The cost of each object pixel; a negative one inflates the object.
    start
        The initial masks of "em" and "trust-region": a name, or a mask for each photo.
    iterations
        The maximum number of steps of "em" and "trust-region" (default 30), of rounds with learned
        features (2, or 4 with scribbles), or of iterations of dual decomposition (default 300).
        It does not apply to "qpbo", "cut" and "parametric".
    memory_limit
        The limit in gigabytes for every optimizer except "em".
    seed
        The seed for the initial pixels of "trust-region".
    weights
        A local copy of the model's weights.
    """
    photos = [as_photo(f"image {index}", image) for index, image in enumerate(list_images(images))]
    inputs = [as_scribbles(item) for item in _list_per_photo(scribbles, len(photos))]
    masks = start if isinstance(start, str) else [as_mask("start", mask) for mask in start]
    converted = {"images": photos, "scribbles": inputs, "start": [masks]}
    return Cosegmentation(**_native.cosegment(locals() | converted))


def _list_per_photo(scribbles: Any, count: int) -> list[Any]:
    if scribbles is None:
        return []
    if isinstance(scribbles, Mapping):
        if invalid := [index for index in scribbles if index not in range(count)]:
            raise ValueError(f"scribbles: image {invalid[0]!r} is out of range 0..{count}")
        return [scribbles.get(index) for index in range(count)]
    if is_path(scribbles) or len(scribbles) != count:
        raise ValueError(f"scribbles needs an entry for each of {count} images, or their indices")
    return list(scribbles)


def segment(
    image: Image,
    box: Sequence[int] | None = None,
    scribbles: Image | None = None,
    features: Features | None = None,
    *,
    object: ArrayLike = (),
    background: ArrayLike = (),
    object_color: Color = (0, 255, 0),
    background_color: Color = (255, 0, 0),
    volume: bool | None = None,
    spacing: Sequence[float] | None = None,
    appearance: Appearance | None = None,
    expected: tuple[float, float] | None = None,
    models: Mapping[str, Any] | None = None,
    iterations: int | None = None,
    smoothness: float = 1,
    length: float | None = None,
    metric: Literal["euclidean", "edges"] | None = None,
    neighbors: int | None = None,
    flux: float | None = None,
    bias: float | None = None,
    ratio: Literal["area", "bright", "dark"] | None = None,
    weights: PathLike | None = None,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Segmentation:
    """Cut one object out of a photo or a volume, given a box, scribbles, points or models.

    Parameters
    ----------
    image
        A photo, or a volume: an array indexed [z, y, x], a NIfTI file, a TIFF stack, or a
        SimpleITK or nibabel image. For nibabel, the mask and a `scribbles` array are [x, y, z].
    box
        (x0, y0, x1, y1) around the object, with x1 and y1 exclusive. A volume's has z too.
    scribbles
        An array of the image's shape with 1 on the object, 2 on the background and else 0. For a
        photo it may be an image painted in green and red. Scribbled pixels keep their label.
    features
        "learned", which downloads an 88 MB model once, or "color". The default is "learned" for a
        photo, unless `appearance`, `expected` or `models` is given.
    object, background
        Points on each, as (x, y) or (x, y, z).
    object_color, background_color
        The colours of painted scribbles.
    volume
        Whether the image is intensities of any range, and no photo. By default it is if it has
        a spacing, or three axes with more than 4 entries on the last.
    spacing
        The distance between voxels along x, y and z. The default is the image's own, or 1.
    appearance
        The model of each region's colours. The default is "mixture".
    expected
        The grey levels of the object and the background, in place of learned models.
    models
        Those of an earlier result, in place of learned ones.
    iterations
        The maximum number of model refits: by default 5 with a box, 0 with models, else 2.
    smoothness
        The weight of the boundary term.
    length, flux, bias
        The weights of the boundary's length, the gradient's flux and the object's area.
    metric, neighbors
        The metric of `length` and `ratio`, and its neighbourhood size.
    ratio
        Use no models, and minimise the ratio of boundary length to area or flux.
    weights
        A local copy of the model's weights.
    """
    choices = {"appearance": appearance, "expected": expected, "models": models, "ratio": ratio}
    if len(named := [name for name, value in choices.items() if value is not None]) > 1:
        raise ValueError(f"{named[0]} and {named[1]} cannot go together")
    if volume is None:
        volume = spacing is not None or is_volume(image)
    elif spacing is not None and not volume:
        raise ValueError("spacing is for volumes")
    points = [(point, True) for point in _as_points("object", object)]
    points += [(point, False) for point in _as_points("background", background)]
    if volume and isinstance(scribbles, np.ndarray):
        reject_opencv_mask(scribbles)
    converted = as_volume("image", image) if volume else as_photo("image", image)
    seeds = as_volume("scribbles", scribbles, image) if volume else as_scribbles(scribbles)
    arguments = locals() | {
        "image": converted,
        "scribbles": seeds,
        "box": None if box is None else as_integers("box", box).ravel().tolist(),
        "models": None if models is None else json.dumps(dict(models)),
    }
    if not volume:
        return Segmentation(**_native.segment(arguments))
    fields = _native.segment_volume(arguments)
    fields["mask"] = restore_axis_order(fields["mask"], image)
    return Segmentation(**fields)


def _as_points(name: str, points: ArrayLike) -> list[list[int]]:
    array = as_integers(name, points)
    return np.atleast_2d(array).tolist() if array.size else []


def segment_objects(
    image: Image,
    scribbles: Image,
    objects: Sequence[Color] | None = None,
    features: Features | None = None,
    *,
    background_color: Color = (255, 0, 0),
    appearance: Appearance | None = None,
    iterations: int | None = None,
    smoothness: float = 1,
    weights: PathLike | None = None,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Labelling:
    """Partition a photo into several scribbled objects. Other options are as in `segment`.

    Parameters
    ----------
    scribbles
        An (H, W) array of labels from 1 to 255 with 0 for none, to propagate over the photo.
        Or a painting: then the background gets label 0, and the objects theirs from 1.
    objects
        For a painting, the colour of each object's scribbles.
    """
    inputs = as_scribbles(scribbles, max_label=255)
    if isinstance(inputs, np.ndarray) != (objects is None):
        raise TypeError("give either an array of labels, or a painting and the objects' colours")
    colors = [background_color, *(() if objects is None else objects)]
    converted = {"image": as_photo("image", image), "scribbles": inputs}
    return Labelling(**_native.segment_objects(locals() | converted))


def trace(
    image: Image,
    points: ArrayLike | None = None,
    *,
    close: bool = False,
    around: tuple[int, int] | None = None,
    inner_radius: float = 4,
    outer_radius: float = math.inf,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Contour:
    """Trace a contour along a photo's edges, through points or around one.

    Parameters
    ----------
    points
        Two or more (x, y) to pass in turn.
    close
        Whether to close the contour from the last point to the first.
    around
        Instead, the (x, y) around which to find the shortest closed contour.
    inner_radius, outer_radius
        That contour encloses all pixels within the first, and none beyond the second.
    """
    if (points is None) == (around is None):
        raise TypeError("give either points or around")
    waypoints = _as_points("points", () if points is None else points)
    points = waypoints + waypoints[:1] if close else waypoints
    return Contour(**_native.trace(locals() | {"image": as_photo("image", image)}))
