"""The numbers that a user passes, taken without rounding."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from functools import reduce
from keyword import iskeyword
from numbers import Rational
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from derivant.errors import DomainError, LimitError, ShapeError

# A float, a Fraction that no float equals, an array of floats, or an object array of both.
Number: TypeAlias = Any
Values: TypeAlias = Mapping[str, Number]
Array: TypeAlias = NDArray[Any]

MAX_EXPONENT = 100_000  # of a Decimal or an mpmath number, which is taken as an exact fraction
_WHOLE_FLOATS = 2**53


class Converted:
    """An array as `as_number` gives it, with its nearest floats. Many calls may share the work on long exact data."""

    def __init__(self, numbers: Array) -> None:
        self.numbers, self.nearest = numbers, numbers.astype(float, copy=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.numbers, dtype, copy=copy)


def _as_passed(name: str) -> str:
    return f'**{{"{name}": ...}}' if iskeyword(name) else name


def check_names(given: Collection[str], needed: Iterable[str], allowed: Collection[str]) -> None:
    """Refuse a name that is neither needed nor allowed, then a needed one that is missing."""
    needed = list(needed)
    for name in given:
        if name not in needed and name not in allowed:
            hint = "".join(f" (did you mean {_as_passed(near)}?)" for near in get_close_matches(name, needed, n=1))
            raise DomainError(f"unknown argument {name}{hint}: the formula takes {', '.join(needed) or 'none'}")
    if missing := [name for name in needed if name not in given]:
        raise DomainError(f"missing argument{'s' * (len(missing) > 1)} {', '.join(missing)}")


def as_spelled(given: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Under the names that they stand for. Python folds a keyword, so that the micro sign arrives as a Greek μ."""
    if all(name in names for name in given):
        return given
    unfolded = {normalize("NFKC", name): name for name in sorted(names) if name not in given}
    return {k if k in names else unfolded.pop(normalize("NFKC", k), k): value for k, value in given.items()}


def as_number(name: str, value: object) -> Number:
    """A scalar or an array in the form that `Number` describes."""
    if type(value) is float:
        return value
    if type(value) is np.ndarray and value.dtype == float and value.ndim:
        return value
    if type(value) is Converted:
        return value.numbers
    if np.ma.isMaskedArray(value):
        value = np.where(np.ma.getmaskarray(value), np.nan, as_number(name, np.ma.filled(value, 0)))
    try:
        array = np.asarray(value)
    except ValueError:
        raise ShapeError(f"the rows of the argument {name} differ in length{_first_ragged(name, value)}") from None
    kind = array.dtype.kind
    if (
        kind == "f"
        and not isinstance(value, np.ndarray | np.generic)
        and np.any(abs(array) >= np.float64(_WHOLE_FLOATS))
    ):
        array, kind = _unconverted(value), "O"
    if kind in "iu" and array.size and max(int(array.max()), -int(array.min())) > _WHOLE_FLOATS:
        kind = "O"
    if kind in "biuf" and array.dtype.itemsize <= 8:
        return array.astype(float, copy=False) if array.ndim else float(array)
    cells = [_exactly(name, cell) for cell in array.ravel().tolist()]
    if not array.ndim:
        return cells[0]
    return np.array(cells, dtype=object if Fraction in map(type, cells) else float).reshape(array.shape)


def _first_ragged(name: str, value: Any) -> str:
    """The first part that is not shaped like its neighbours, counting from 1, to end a message."""
    shapes: list[tuple[int, ...]] = []
    for k, part in enumerate(value, 1):
        try:
            shapes.append(np.shape(part))
        except ValueError:
            return _first_ragged(f"{name}[{k}]", part)
        if shapes[-1] != shapes[0]:
            return f": {name}[1] has shape {shapes[0]}, and {name}[{k}] has shape {shapes[-1]}"
    return ""


def _unconverted(value: Any) -> Any:
    """The cells of a list or a table as they are. Making one array of them rounds the integers among floats."""
    if hasattr(value, "iloc"):
        return value.astype(object).to_numpy(na_value=np.nan)
    return np.array(value, dtype=object)


def narrow_type(value: object) -> Any:
    """float32 or float16 if the argument came as that, and otherwise None."""
    dtype = np.asarray(value).dtype
    return dtype if dtype.kind == "f" and dtype.itemsize < 8 else None


def as_vectors(name: str, value: object) -> Number:
    """As `as_number`, for handing on to an evaluator: float32 stays so, since the conditions allow for its rounding."""
    if type(value) is np.ndarray and value.dtype == float and value.ndim:
        return value
    numbers, narrow = as_number(name, value), narrow_type(value)
    return numbers if narrow is None else np.asarray(numbers, dtype=narrow)


def _exactly(name: str, cell: Any) -> float | Fraction:
    if isinstance(cell, float | np.bool_):
        return float(cell)
    if isinstance(cell, Decimal | np.floating):
        if isinstance(cell, Decimal) and cell.is_finite():
            _limit_exponent(name, cell.adjusted())
        try:
            ratio = cell.as_integer_ratio()
        except (ValueError, OverflowError):  # NaN and the infinities
            return float(cell)
    elif type(cell) is Fraction or isinstance(cell, Rational):
        ratio = int(cell.numerator), int(cell.denominator)
    elif hasattr(cell, "_mpf_"):
        negative, mantissa, exponent, _ = cell._mpf_
        if not mantissa:
            return float(cell)
        _limit_exponent(name, exponent // 3)
        ratio = ((-1) ** negative * int(mantissa) * Fraction(2) ** exponent).as_integer_ratio()
    else:
        raise DomainError(f"the argument {name} must be made of real numbers, not {cell!r:.40}")
    if ratio[1].bit_count() == 1:  # a float's denominator is a power of 2
        with suppress(OverflowError):
            if (nearest := ratio[0] / ratio[1]).as_integer_ratio() == ratio:
                return nearest
    return cell if type(cell) is Fraction else Fraction(*ratio)


def _limit_exponent(name: str, exponent: int) -> None:
    if abs(exponent) > MAX_EXPONENT:
        raise LimitError(f"the argument {name} has a decimal exponent beyond ±{MAX_EXPONENT}")


def to_float(value: float | Fraction) -> float:
    """The nearest float, or an infinity past the largest."""
    try:
        return float(value)
    except OverflowError:
        return np.inf if value > 0 else -np.inf


def common_shape(values: Values) -> tuple[int, ...]:
    shapes = {name: value.shape for name, value in values.items() if isinstance(value, np.ndarray)}
    if len(distinct := set(shapes.values())) < 2:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
        raise ShapeError(f"the arguments do not broadcast together: {listed}") from None


def select(values: Values, shape: tuple[int, ...], places: Any) -> dict[str, Number]:
    """The arguments at these places (a mask or indices) of their common shape. Scalars stay as they are."""
    return {
        name: np.broadcast_to(value, shape)[places] if isinstance(value, np.ndarray) else value
        for name, value in values.items()
    }


def everywhere(holds: Any) -> bool:
    """`np.all`, without its cost on a single truth value."""
    return bool(np.count_nonzero(holds) == holds.size if isinstance(holds, np.ndarray) else holds)


def has_nan(values: Values) -> Any:
    """Where some argument is NaN."""
    return _anywhere(value != value for value in values.values())


def has_infinity(values: Values) -> Any:
    return _anywhere(abs(value) == np.inf for value in values.values())


def _anywhere(masks: Iterable[Any]) -> Any:
    return reduce(operator.or_, masks, np.False_)
