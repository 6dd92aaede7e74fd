"""Pillow images, converted as their files are decoded."""

from typing import Any

import numpy as np

from ._numbers import Array

_ORIENTATION_TAG = 0x0112
_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)
# The modes whose arrays hold gray or RGB samples, with straight alpha.
_DIRECT_MODES = ("1", "L", "LA", "RGB", "RGBA")


def get_upright_samples(image: Any) -> Array:
    """Return gray or RGB samples, with alpha if there is any, in the EXIF orientation."""
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    transparent_color = image.info.get("transparency")
    if image.mode == "F" or image.mode.startswith("I"):
        samples = np.asarray(image)
        if transparent_color is None:
            return samples
        alpha = np.where(samples == transparent_color, 0, 65535)
        return np.stack([samples, alpha], axis=2).astype(np.uint16)
    if image.mode == "La":
        image = image.convert("LA")
    elif transparent_color is not None or image.mode not in _DIRECT_MODES:
        # The fourth channel of RGBX is padding.
        image = image.convert("RGB" if image.mode == "RGBX" else "RGBA")
    return np.asarray(image)


def get_icc_profile(image: Any) -> bytes | None:
    # A profile of these colour spaces does not describe the converted samples.
    return None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile") or None


def get_upright_dpi(image: Any) -> tuple[float, float] | None:
    x, y = map(float, image.info.get("dpi", (0, 0)))
    # Pillow reports 1 for a TIFF file without a resolution.
    if not (x > 1 and y > 1):
        return None
    return (y, x) if image.getexif().get(_ORIENTATION_TAG) in _TRANSPOSED_ORIENTATIONS else (x, y)
