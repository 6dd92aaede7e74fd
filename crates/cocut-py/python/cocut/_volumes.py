"""Volumes: paths, arrays, and SimpleITK or nibabel images with their geometry."""

from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._input_types import is_nibabel_image, is_path, is_pillow_image, is_simpleitk_image
from ._numbers import Array, as_array

_MILLIMETERS_PER_UNIT = {"meter": 1e3, "mm": 1.0, "micron": 1e-3}


class Volume(NamedTuple):
    """The in-memory volume that the extension module takes."""

    values: Array
    """float32, indexed [z, y, x] or [y, x]."""
    spacing: list[float] | None = None
    """In the order of the axes of `values`."""
    affine: list[list[float]] | None = None
    """Three rows that map (x, y, z, 1) to RAS coordinates, as in NIfTI."""


def is_volume(image: Any) -> bool:
    """Return whether an image is a volume by default, rather than a photo."""
    if is_path(image):
        return _native.is_volume(image)
    if is_nibabel_image(image):
        return True
    if is_simpleitk_image(image):
        is_color = image.GetNumberOfComponentsPerPixel() > 1
        is_isotropic = len(set(image.GetSpacing())) == 1
        is_gray_photo = is_isotropic and image.GetSizeOfPixelComponent() == 1
        return image.GetDimension() > 2 or not (is_color or is_gray_photo)
    shape: tuple[int, ...] = () if is_pillow_image(image) else np.shape(image)
    return len(shape) == 3 and shape[2] > 4


def as_volume(name: str, volume: Any, reference: object = None) -> Any:
    """Return a path or a `Volume`. An array has the axis order of the image `reference`, and an
    image's affine is converted to its unit."""
    if volume is None or is_path(volume):
        return volume
    unit, reference_unit = _get_unit_length(volume), _get_unit_length(reference)
    scale = unit / reference_unit if unit and reference_unit else 1.0
    if is_nibabel_image(volume):
        return _convert_nibabel_image(name, volume, scale)
    if is_simpleitk_image(volume):
        return _convert_simpleitk_image(name, volume, scale)
    array = as_array(name, volume)
    return Volume(_as_float32(name, _reverse_axes(array) if is_nibabel_image(reference) else array))


def restore_axis_order(array: Array, reference: Any) -> Array:
    """Convert an array indexed [z, y, x] to the axis order of the image `reference`."""
    return array.T.reshape(reference.shape) if is_nibabel_image(reference) else array


def _get_unit_length(image: Any) -> float | None:
    """Return the length of an in-memory image's unit in millimetres, if it has one."""
    if is_nibabel_image(image) and hasattr(image.header, "get_xyzt_units"):
        return _MILLIMETERS_PER_UNIT.get(image.header.get_xyzt_units()[0])
    return 1.0 if is_simpleitk_image(image) else None


def _reverse_axes(array: Array) -> Array:
    """Convert nibabel's [x, y, z, ...] to [z, y, x], if the further axes have length 1."""
    is_single_volume = all(length == 1 for length in array.shape[3:])
    return (array.reshape(array.shape[:3]) if is_single_volume else array).T


def _as_float32(name: str, values: Array) -> Array:
    with np.errstate(over="ignore"):
        return as_array(name, values).astype(np.float32, copy=False)


def _convert_nibabel_image(name: str, image: Any, affine_scale: float) -> Volume:
    if any(length != 1 for length in image.shape[3:]):
        raise ValueError(f"{name} holds several volumes, in shape {image.shape}; select one")
    values = _as_float32(name, _reverse_axes(np.asanyarray(image.dataobj)))
    header = image.header
    # For a NIfTI file without an orientation, nibabel substitutes a default affine.
    is_default = hasattr(header, "get_sform") and not (header["sform_code"] or header["qform_code"])
    has_affine = image.affine is not None and not is_default
    affine = (affine_scale * image.affine[:3]).tolist() if has_affine else None
    # A step of zero means that the spacing is unknown.
    spacing = [abs(float(step)) or 1.0 for step in header.get_zooms()[:3]]
    return Volume(values, spacing[::-1], affine)


def _convert_simpleitk_image(name: str, image: Any, affine_scale: float) -> Volume:
    axis_count, component_count = image.GetDimension(), image.GetNumberOfComponentsPerPixel()
    if axis_count > 3 or component_count > 1:
        raise ValueError(
            f"{name} has {axis_count} axes and {component_count} components per voxel, "
            "but a volume needs 2 or 3 axes and 1 component"
        )
    affine = np.eye(3, 4)
    direction = np.reshape(image.GetDirection(), (axis_count, axis_count))
    affine[:axis_count, :axis_count] = direction * image.GetSpacing()
    affine[:axis_count, 3] = image.GetOrigin()
    affine *= affine_scale
    affine[:2] *= -1  # from ITK's LPS coordinates to RAS
    return Volume(_as_float32(name, image), list(image.GetSpacing()[::-1]), affine.tolist())
