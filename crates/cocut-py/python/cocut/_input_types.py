"""Type tests for paths and for other packages' images, which import none of those packages."""

import os
import sys


def is_path(image: object) -> bool:
    return isinstance(image, str | os.PathLike)


def is_pillow_image(image: object) -> bool:
    return _is_instance(image, "PIL.Image", "Image")


def is_nibabel_image(image: object) -> bool:
    return _is_instance(image, "nibabel.spatialimages", "SpatialImage")


def is_simpleitk_image(image: object) -> bool:
    return _is_instance(image, "SimpleITK", "Image")


def _is_instance(value: object, module_name: str, class_name: str) -> bool:
    # A class has no instances before its module is imported.
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))
