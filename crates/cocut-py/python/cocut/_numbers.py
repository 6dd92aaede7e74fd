"""Lossless casts of arrays to the solvers' dtypes."""

from collections.abc import Callable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Numbers: TypeAlias = dict[str, Array]
"""Arrays by the names that errors give them."""

T = TypeVar("T")

INT32, INT64, FLOAT32, FLOAT64 = SOLVER_DTYPES = tuple(map(np.dtype, ("i4", "i8", "f4", "f8")))
_WIDER = {INT32: INT64, FLOAT32: FLOAT64}

# Up to this many numbers, Python compares faster than NumPy.
_MAX_LIST_COMPARISON_SIZE = 64

_MAX_EXACT_INTEGER = 2.0**53


def as_array(name: str, values: ArrayLike) -> Array:
    """Return an aligned row-major array of real numbers, copying only if necessary."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        flags = values.flags
        return values if flags.c_contiguous and flags.aligned else values.copy()
    try:
        # An `__array__` method may return a masked array, whose mask `asarray` would drop.
        converted = np.asanyarray(values)
    except (ValueError, np.ma.MaskError) as error:
        raise ValueError(f"{name}: {error}") from None
    array = np.asarray(converted, order="C")
    if array.dtype.kind not in "biuf":
        if array.dtype.kind == "O" and all(isinstance(value, int | float) for value in array.flat):
            raise OverflowError(f"{name} has integers that do not fit in 64 bits")
        kind = type(values).__name__ if array.ndim == 0 else array.dtype
        raise TypeError(f"{name} must be real numbers, not {kind}")
    if np.ma.is_masked(converted) or _contains_masked_array(values, array.ndim):
        raise ValueError(f"{name} has masked entries; fill them first")
    if array.ndim and array.dtype == FLOAT64 and not hasattr(values, "dtype"):
        _check_integer_promotion(name, values, array)
    return array if array.flags.aligned else array.copy()


def _contains_masked_array(values: object, max_depth: int) -> bool:
    """Search nested sequences breadth first for masked entries, whose masks NumPy drops."""
    items: list[Any] = [values]
    item_types = {type(values)}
    for _ in range(max_depth):
        container_types = set(filter(_is_container, item_types))
        items = list(chain.from_iterable(item for item in items if type(item) in container_types))
        item_types = set(map(type, items))
        has_masks = any(issubclass(item_type, np.ma.MaskedArray) for item_type in item_types)
        if has_masks and any(map(np.ma.is_masked, items)):
            return True
    return False


def _is_container(item_type: type) -> bool:
    # These sequences hold only scalars; a multidimensional memoryview cannot be iterated.
    scalar_sequences = (str, bytes, bytearray, memoryview, range)
    return issubclass(item_type, Sequence) and not issubclass(item_type, scalar_sequences)


def _check_integer_promotion(name: str, values: ArrayLike, promoted: Array) -> None:
    """Raise if NumPy rounded an integer of `values` when it promoted mixed types to float64."""
    is_large = np.isfinite(promoted) & (np.abs(promoted) >= _MAX_EXACT_INTEGER)
    if not is_large.any():
        return
    originals = np.array(values, dtype=object)[is_large]
    for position, (original, rounded) in enumerate(zip(originals, promoted[is_large], strict=True)):
        if int(original) != int(rounded):
            index = np.argwhere(is_large)[position].tolist()
            raise OverflowError(
                f"{name} has the integer {original} at {index}, which float64 cannot hold; "
                "beside floats or inf, integers must be at most 2**53"
            )


def cast_exactly(array: Array, dtype: np.dtype[Any]) -> Array | None:
    """Return `array` cast to `dtype`, or None if that would change a value."""
    if array.dtype == dtype:
        return array
    if array.ndim == 0 and 0 <= (value := array.item()) < 256:
        # The usual constant needs no guard against overflow, which takes microseconds.
        cast = array.astype(dtype)
        return cast if cast.item() == value else None
    rounds_integers = array.dtype.kind in "iu" and array.itemsize >= dtype.itemsize
    if np.can_cast(array.dtype, dtype) and not (rounds_integers and dtype.kind == "f"):
        return array.astype(dtype)
    with np.errstate(all="ignore"):
        cast = array.astype(dtype)
        if array.size <= _MAX_LIST_COMPARISON_SIZE and cast.tolist() == array.tolist():
            return cast
        round_trip = cast.astype(array.dtype)
    # A cast that wraps or saturates can come back to the same value.
    extrema = [value.item() for value in (array.min(), array.max(), cast.min(), cast.max())]
    in_range = extrema[:2] == extrema[2:] or np.isnan(extrema).all()
    return cast if in_range and np.array_equal(round_trip, array, equal_nan=True) else None


def as_integers(name: str, values: ArrayLike, dtype: DTypeLike = INT64) -> Array:
    """Return indices or labels as `dtype`, or raise if a value does not fit."""
    cast = cast_exactly(as_array(name, values), np.dtype(dtype))
    if cast is None:
        limits = np.iinfo(dtype)
        raise ValueError(f"{name} must be whole numbers from {limits.min} to {limits.max}")
    return cast


def as_edit(name: str, array: Array, dtype: np.dtype[Any]) -> Array:
    """Cast new capacities to a solver's `dtype`. Infinity becomes an integer type's maximum."""
    is_integer = dtype.kind == "i"
    infinite = np.isposinf(array) if is_integer and array.dtype.kind == "f" else False
    cast = cast_exactly(np.where(infinite, 0, array) if np.any(infinite) else array, dtype)
    if cast is None and np.isnan(array).any():
        raise ValueError(f"{name} is NaN at {np.argwhere(np.isnan(array))[0].tolist()}")
    if cast is None or (is_integer and cast.size and cast.max() == np.iinfo(dtype).max):
        kind = OverflowError if array.dtype.kind in "iu" else ValueError
        raise kind(f"{dtype} cannot hold {name} exactly; convert it, or build with another dtype")
    if np.any(infinite):
        cast[infinite] = np.iinfo(dtype).max
    return cast


def call_solver(
    native: Callable[[list[Array], dict[str, Any]], T],
    numbers: Numbers,
    arguments: dict[str, Any],
    dtype: DTypeLike | None = None,
) -> T:
    """Call `native` in the first dtype that holds `numbers` exactly; widen it on overflow."""
    arrays = list(numbers.values())
    if dtype is not None:
        return native(_cast_to_dtype(numbers, np.dtype(dtype)), arguments)
    first = arrays[0].dtype
    if first not in SOLVER_DTYPES or any(array.dtype != first for array in arrays):
        arrays = _cast_to_common_dtype(numbers)
    try:
        return native(arrays, arguments)
    except OverflowError:
        wider = _WIDER.get(arrays[0].dtype)
        if wider is None:
            raise
    return native([array.astype(wider) for array in arrays], arguments)


def _list_candidate_dtypes(numbers: Numbers) -> tuple[np.dtype[Any], ...]:
    # The type of the largest array comes first, as that one then needs no copy.
    largest = max(numbers.values(), key=attrgetter("size")).dtype
    wide = (FLOAT64, INT64) if largest.kind == "f" else (INT64, FLOAT64)
    narrow = FLOAT32 if largest.kind == "f" else INT32
    return (narrow, *wide) if largest.itemsize <= 4 else wide


def _cast_to_common_dtype(numbers: Numbers) -> list[Array]:
    for dtype in _list_candidate_dtypes(numbers):
        arrays = []
        for array in numbers.values():
            if (cast := cast_exactly(array, dtype)) is None:
                break
            arrays.append(cast)
        else:
            return arrays
    name = next(name for name, array in numbers.items() if cast_exactly(array, FLOAT64) is None)
    if numbers[name].dtype.kind == "f":
        raise ValueError(f"float64 cannot hold {name} exactly; convert it")
    raise OverflowError(f"the integers of {name} must be below 2**63, or 2**53 beside fractions")


def _cast_to_dtype(numbers: Numbers, dtype: np.dtype[Any]) -> list[Array]:
    if dtype not in SOLVER_DTYPES:
        raise TypeError(f"dtype must be int32, int64, float32 or float64, got {dtype}")
    arrays = []
    for name, array in numbers.items():
        if (cast := cast_exactly(array, dtype)) is None:
            raise ValueError(f"{dtype} cannot hold {name} exactly")
        arrays.append(cast)
    return arrays
