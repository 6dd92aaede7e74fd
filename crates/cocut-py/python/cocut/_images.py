"""Images, masks and scribbles, as paths or arrays."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native, _pillow
from ._input_types import is_nibabel_image, is_path, is_pillow_image, is_simpleitk_image
from ._numbers import Array, as_array, cast_exactly
from ._volumes import as_volume, is_volume
from .results import Cutout, Score


class NibabelImage(Protocol):
    @property
    def dataobj(self) -> Any: ...


class SimpleITKImage(Protocol):
    def GetSpacing(self) -> Any: ...


PathLike: TypeAlias = str | os.PathLike[str]
Image: TypeAlias = PathLike | ArrayLike | NibabelImage | SimpleITKImage
Color: TypeAlias = tuple[int, int, int]

_UINT8, _UINT16 = np.dtype(np.uint8), np.dtype(np.uint16)
_OPENCV_PROBABLE_FOREGROUND = 3


class Pixels(NamedTuple):
    """The in-memory photo that the extension module takes."""

    samples: Array
    """uint8, uint16 or float32, of shape (H, W) or (H, W, 1 to 4)."""
    icc_profile: bytes | None = None
    dpi: tuple[float, float] | None = None


def photos_in(folder: PathLike) -> list[Path]:
    """The photos directly in a directory, in the order in which `cosegment` takes them."""
    return _native.photos_in(folder)


def score(mask: Image, truth: Image) -> Score:
    """Compare a mask with the true one. Where that has white, its grey 128 is not scored.

    Volumes are aligned by their orientations, and their object is what is above 0.5.
    """
    if is_volume(mask) or is_volume(truth):
        # Only one of two images is converted to the unit of the other.
        reference = None if is_nibabel_image(mask) or is_simpleitk_image(mask) else truth
        mask, truth = as_volume("mask", mask, reference), as_volume("truth", truth, mask)
        return Score(**_native.score_volumes({"mask": mask, "truth": truth}))
    masks = {"mask": as_mask("mask", mask), "truth": as_mask("truth", truth)}
    return Score(**_native.score(masks))


def cutout(image: Image, mask: Image) -> Cutout:
    """Return the pixels of a photo within a mask, with their alpha, depth and colour profile."""
    arguments = {"image": as_photo("image", image), "mask": as_mask("mask", mask)}
    return Cutout(**_native.cutout(arguments))


def list_images(images: Any) -> list[Any]:
    """Return a list of images, given a directory or an iterable."""
    if is_path(images):
        return photos_in(images)
    is_one_photo = isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[2] <= 4
    if is_one_photo or not isinstance(images, Iterable):
        raise TypeError("images must be a directory, or a list of arrays or paths")
    return list(images)


def as_photo(name: str, image: Any) -> Any:
    """Return a path or `Pixels`. The library maps samples to levels, as it does for files."""
    if is_path(image):
        return image
    icc_profile, dpi = None, None
    if is_pillow_image(image):
        # This comes first, because Pillow deletes a TIFF's orientation when it loads the samples.
        icc_profile, dpi = _pillow.get_icc_profile(image), _pillow.get_upright_dpi(image)
    array = _as_upright_array(name, image)
    if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= array.shape[2] <= 4):
        shapes = "(H, W), (H, W, 3) or (H, W, 4)"
        raise ValueError(f"{name} has shape {array.shape}, but a photo needs {shapes}")
    if array.dtype.kind == "f" and array.size and np.isnan(array).all():
        raise ValueError(f"{name} is NaN everywhere")
    return Pixels(_as_samples(array), icc_profile, dpi)


def _as_upright_array(name: str, image: Any) -> Array:
    return as_array(name, _pillow.get_upright_samples(image) if is_pillow_image(image) else image)


def _as_samples(array: Array) -> Array:
    """Convert to a sample type of image files: other integers to the narrowest that holds them."""
    if array.dtype.kind == "b":
        return array.astype(_UINT8) * np.uint8(255)
    if array.size == 0:
        return array.astype(_UINT8)
    if array.dtype.kind in "iu":
        is_uint16 = array.dtype.newbyteorder("=") == _UINT16
        dtypes: list[np.dtype[Any]] = [_UINT16] if is_uint16 else [_UINT8, _UINT16]
        for dtype in dtypes:
            if (samples := cast_exactly(array, dtype)) is not None:
                return samples
    with np.errstate(over="ignore"):
        return array.astype(np.float32, copy=False)


def as_mask(name: str, mask: Any) -> Any:
    """Return a path or `Pixels`. The object is what is above half of the maximum value."""
    if is_path(mask):
        return mask
    array = _as_upright_array(name, mask)
    if array.ndim != 2 and not (array.ndim == 3 and 1 <= array.shape[2] <= 4):
        raise ValueError(f"{name} has shape {array.shape}, but a mask needs (H, W)")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError(f"{name} is NaN at {np.argwhere(np.isnan(array))[0].tolist()}")
    levels = cast_exactly(array, _UINT8) if array.dtype.kind != "b" and array.size else None
    if levels is not None:
        return Pixels(levels)
    is_file_type = array.ndim == 3 or array.dtype.kind == "b" or array.dtype == _UINT16
    # Signed values, such as logits, are thresholded as they are and not rescaled.
    return Pixels(_as_samples(array if is_file_type else array > array.max(initial=0) / 2))


def as_scribbles(scribbles: Any, max_label: int = 2) -> Any:
    """Return a path, a painting as `Pixels`, or labels from 1 to `max_label` with 0 for none."""
    if scribbles is None or is_path(scribbles):
        return scribbles
    array = _as_upright_array("scribbles", scribbles)
    is_gray_painting = is_pillow_image(scribbles) and array.max(initial=0) > max(max_label, 3)
    if array.ndim != 2 or is_gray_painting:
        return as_photo("scribbles", array)
    labels = cast_exactly(array, _UINT8)
    if labels is not None and labels.max(initial=0) <= max_label:
        return labels
    if max_label == 2:
        reject_opencv_mask(array)
    meaning = "1 on the object, 2 on the background" if max_label == 2 else f"1 to {max_label}"
    raise ValueError(f"scribbles of shape (H, W) must be {meaning}, and else 0")


def reject_opencv_mask(scribbles: Array) -> None:
    """Raise if the largest label is GC_PR_FGD. In such a mask, 0 and 2 have other meanings too."""
    if scribbles.ndim == 2 and scribbles.max(initial=0) == _OPENCV_PROBABLE_FOREGROUND:
        index = np.argwhere(scribbles == _OPENCV_PROBABLE_FOREGROUND)[0].tolist()
        raise ValueError(
            f"scribbles has 3 at {index}, but must be 1 on the object, 2 on the background and "
            "else 0. For a mask of cv2.grabCut, pass its definite labels as "
            "scribbles=np.select([mask == cv2.GC_FGD, mask == cv2.GC_BGD], [1, 2]), and the "
            "bounds of its probable foreground as box= (for cosegment, that region as start=)"
        )
