"""Stereo, motion, restoration, seams and surfaces."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._images import Image, PathLike, Pixels, as_mask, as_photo, list_images
from ._input_types import is_path
from ._numbers import as_array
from .results import Callback, Collage, Motion, Restoration, Stereo, Surface

Prior: TypeAlias = Literal[
    "binary", "linear", "quadratic", "truncated-linear", "truncated-quadratic"
]


def stereo(
    left: Image,
    right: Image,
    disparities: int,
    *,
    method: Literal["expansion", "roy-cox", "ishikawa", "slanted"] = "expansion",
    smoothness: float = 1,
    support: float = 4,
    iterations: int = 2,
    whole: bool = False,
    most_matches: int = 50_000_000,
    memory_limit: float = 4,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Stereo:
    """Find the left view's disparities in a rectified pair.

    Parameters
    ----------
    disparities
        The number of disparities to search, from 0.
    method
        "expansion" keeps depth edges, "roy-cox" and "ishikawa" are exact for smoother priors, and
        "slanted" fits planes.
    smoothness
        The weight of the prior.
    support
        The radius of edge-aware cost aggregation, in pixels.
    iterations
        The maximum number of expansion cycles.
    whole
        Whether to return integer disparities, without sub-pixel refinement.
    most_matches
        The maximum cost volume (pixels times disparities); a larger pair is solved coarse to fine.
    memory_limit
        The limit in gigabytes for the matching costs, and separately for the solver.
    """
    photos = {"left": as_photo("left", left), "right": as_photo("right", right)}
    return Stereo(**_native.stereo(locals() | photos))


def motion(
    first: Image,
    second: Image,
    *,
    reach: int = 24,
    layers: int = 16,
    smoothness: float = 1,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Motion:
    """Estimate the motion between two frames as affine layers.

    Parameters
    ----------
    reach
        The maximum displacement along each axis, in pixels.
    layers
        The maximum number of layers.
    smoothness
        The weight of the boundary cost; a higher one gives fewer layers.
    """
    frames = {"first": as_photo("first", first), "second": as_photo("second", second)}
    return Motion(**_native.motion(locals() | frames))


def restore(
    image: Image,
    *,
    known: Image | None = None,
    holes: Image | None = None,
    prior: Prior | None = None,
    noise: float | None = None,
    smoothness: float = 1,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Restoration:
    """Denoise and inpaint an image. The result keeps its alpha and depth.

    Parameters
    ----------
    known, holes
        A mask of the pixels that are observed, or of those to inpaint.
    prior
        The pairwise cost. The default is "binary" for a picture that is only
        black and white, and else "linear".
    noise
        Its standard deviation in levels or, if binary, the flip probability. By default it is
        estimated.
    smoothness
        The weight of the prior.
    """
    if known is not None and holes is not None:
        raise TypeError("give known or holes, not both")
    name, given = ("known", known) if holes is None else ("holes", holes)
    photo = as_photo("image", image)
    converted = {
        "image": photo,
        "mask": None if given is None else as_mask(name, given),
        "is_holes": holes is not None,
    }
    fields = _match_depth(_native.restore(locals() | converted), [photo])
    if isinstance(photo, Pixels) and photo.samples.ndim == 2:
        fields["picture"] = fields["picture"][..., 0].copy()
    return Restoration(**fields)


def texture(
    sample: Image,
    size: tuple[int, int] | None = None,
    *,
    patch: int | None = None,
    variety: float = 0.2,
    refinements: int = 2,
    seed: int = 0,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Collage:
    """Synthesise a larger texture from patches of a sample.

    Parameters
    ----------
    size
        (width, height). The default is twice the sample's.
    patch
        The side of a patch. The default is half the sample, and at most 128.
    variety
        The tolerance on a patch's matching cost, relative to the best; a higher one repeats less.
    refinements
        The number of refinement patches tried over the seams, per initial patch.
    seed
        The seed for the choice of patches.
    """
    photo = as_photo("sample", sample)
    return Collage(**_match_depth(_native.texture(locals() | {"sample": photo}), [photo]))


def stitch(
    images: PathLike | Iterable[Image],
    *,
    keep: Mapping[int, Image] | None = None,
    keep_black: bool = False,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Collage:
    """Stitch photos that are aligned on one canvas, along minimum-cost seams.

    Parameters
    ----------
    images
        Arrays or paths of one size, or a directory. They are transparent or black where they show
        nothing.
    keep
        `{index: mask}` of the pixels that must come from a photo.
    keep_black
        Whether pure black at a photo's border is part of it, and not padding.
    """
    kept = [(index, as_mask("keep", mask)) for index, mask in (keep or {}).items()]
    photos = _as_photos(images)
    fields = _native.stitch(locals() | {"images": photos, "keep": kept})
    return Collage(**_match_depth(fields, photos))


def reconstruct(
    cameras: PathLike | ArrayLike,
    images: PathLike | Iterable[Image] | None = None,
    *,
    masks: PathLike | Iterable[Image] | None = None,
    threshold: int = 40,
    resolution: int = 200,
    bounds: Sequence[float] | None = None,
    smoothness: float = 1,
    inflation: float = 1,
    threads: int | None = None,
    callback: Callback | None = None,
) -> Surface:
    """Find the surface of an object in three or more calibrated photos.

    Parameters
    ----------
    cameras
        Projection matrices of shape (N, 3, 4), or a Middlebury camera file.
    images
        A photo for each camera. The default is those that the file names.
    masks
        A silhouette for each. The default is a photo's alpha, or else background subtraction.
    threshold
        The minimum difference, in levels, between the object and a uniform background.
    resolution
        The number of voxels along the longest side, up to 512.
    bounds
        (x0, y0, z0, x1, y1, z1) around the object. The default bounds the visual hull.
    smoothness, inflation
        The weights of the surface area term and of the ballooning term.
    """
    given: Any = cameras
    if is_path(given):
        images = _native.read_cameras(given) if images is None else images
    elif (shape := as_array("cameras", given).shape)[1:] != (3, 4):
        raise ValueError(f"cameras has shape {shape}, but needs (N, 3, 4)")
    converted = {
        "cameras": given if is_path(given) else np.asarray(given).tolist(),
        "images": _as_photos(images),
        "masks": None if masks is None else [as_mask("masks", mask) for mask in list_images(masks)],
    }
    return Surface(**_native.reconstruct(locals() | converted))


def _as_photos(images: object) -> list[Any]:
    return [as_photo(f"image {index}", image) for index, image in enumerate(list_images(images))]


def _match_depth(fields: dict[str, Any], photos: list[Any]) -> dict[str, Any]:
    """Give float arrays a uint8 `picture` of levels, where the library makes 16-bit samples."""
    may_be_16_bit = any(is_path(photo) or photo.samples.dtype == np.uint16 for photo in photos)
    if fields["picture"].dtype == np.uint16 and not may_be_16_bit:
        fields["picture"] = np.rint(fields["picture"] / np.float32(257)).astype(np.uint8)
    return fields
