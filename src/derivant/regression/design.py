"""The design matrix of a table, in exact arithmetic: its powers are formed from the decimals as they were written."""

from __future__ import annotations

import decimal
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np
from flint import fmpq, fmpq_mat

from derivant.errors import DerivantError, LimitError
from derivant.numeric.arguments import Array
from derivant.numeric.machine import threads_for
from derivant.numeric.tall.gram import Gram
from derivant.regression.triangle import Reduction, reduce_exactly, require_independent, require_more_rows
from derivant.tables.numerals import EXACT
from derivant.tables.plain import GROUP, Digits

MAX_DEGREE, MAX_COEFFICIENTS = 30, 500
# Fractions of 15 digits or more were printed from floats, and a sum of such columns is exact only to this.
PRINTED_FLOAT = 5e-15


@dataclass(frozen=True)
class Design:
    """The intercept, and then each predictor's powers from 1 to `degree`."""

    predictors: tuple[str, ...]
    degree: int = 1
    intercept: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.degree <= MAX_DEGREE:
            raise LimitError(f"the degree must be from 1 to {MAX_DEGREE}, not {self.degree}")
        if len(self.names) > MAX_COEFFICIENTS:
            raise LimitError(f"a file is fitted with {MAX_COEFFICIENTS} coefficients at most, not {len(self.names)}")
        if not self.names:
            raise DerivantError("there is nothing to fit: no predictor and no intercept")

    @property
    def terms(self) -> list[tuple[int, int]]:
        """Each coefficient's predictor and power; the intercept is power 0 of the last column, whichever that is."""
        powers = [(k, power) for k in range(len(self.predictors)) for power in range(1, self.degree + 1)]
        return [(-1, 0)] * self.intercept + powers

    @property
    def names(self) -> list[str]:
        return [self.predictors[k] + f"^{power}" * (power > 1) if power else "intercept" for k, power in self.terms]

    def rows(self, points: Iterable[Sequence[Decimal | float]]) -> Array:
        """The exact row for each list of the predictors' values."""
        exact = ([Fraction(value) for value in (*point, 1)] for point in points)
        cells = [[values[k] ** power for k, power in self.terms] for values in exact]
        return np.array(cells, dtype=object).reshape(-1, len(self.terms))

    def reduce(self, blocks: Iterable[list[Sequence[Decimal]]]) -> Reduction:
        """Each block holds the predictors' columns and then the response's. None is kept, so memory is constant."""
        terms = [*self.terms, (-1, 1)]
        total, rows = fmpq_mat(len(terms), len(terms)), 0
        printed: set[int] = set()
        for block in blocks:
            printed.update(k for k, column in enumerate(block) if _is_printed(column))
            digits, weights, exponents = zip(*_in_digits(block, terms), strict=True)
            with threads_for(rows, len(terms)):
                sums = _gram(digits, weights)
            units = np.array([fmpq(10) ** exponent for exponent in exponents])
            total += fmpq_mat((sums * np.outer(units, units)).tolist())
            rows += len(block[0])
        require_more_rows(rows, len(self.terms))
        gram = Gram.of_rationals(total)
        if printed:  # powers are exact functions of what was read, so rounding is allowed for without them
            linear = [j for j, (_, power) in enumerate(self.terms) if power <= 1]
            rounding = [PRINTED_FLOAT * (terms[j][0] in printed) for j in linear]
            require_independent(gram.of_columns(linear).triangle(), [self.names[j] for j in linear], rounding)
        return reduce_exactly(gram, rows, self.names, [0.0] * len(self.terms))


def _in_digits(block: list[Sequence[Decimal]], terms: list[tuple[int, int]]) -> Iterator[tuple[Array, list[int], int]]:
    """For each term: rows of digits, their weights, and the power of ten that multiplies their weighted sum."""
    integers = cache(lambda k: _as_integers(block[k]))
    for k, power in terms:
        if power == 0:
            yield np.ones((1, len(block[0]))), [1], 0
        elif power == 1 and isinstance(column := block[k], Digits):
            yield column.groups, [10 ** (GROUP * j) for j in range(len(column.groups))], column.exponent
        else:
            cells, exponent = integers(k)
            digits = _in_binary([cell**power for cell in cells])
            yield digits, [2 ** (16 * j) for j in range(len(digits))], exponent * power


def _as_integers(column: Sequence[Decimal]) -> tuple[list[int], int]:
    """The column as integers times one power of ten. An exact sum has the least exponent among its terms."""
    with decimal.localcontext(EXACT, prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN):
        exponent = int(sum(cells := list(column), Decimal()).as_tuple().exponent)
        return list(map(int, map(Decimal(1).scaleb(-exponent).__mul__, cells))), exponent


def _in_binary(column: list[int]) -> Array:
    """The digits in base 2**16, the last ones first."""
    length = 2 * (max(max(column), -min(column)).bit_length() // 16 + 1)
    packed = b"".join([cell.to_bytes(length, "little", signed=True) for cell in column])
    digits = np.frombuffer(packed, "<u2").reshape(len(column), -1).T.astype(float)
    digits[-1] -= 2**16 * (digits[-1] >= 2**15)  # the leading digit has the sign
    return digits


def _gram(digits: Sequence[Array], weights: Sequence[list[int]]) -> Array:
    """Exactly, but by BLAS: floats hold the sums of products of digits."""
    stacked, scales = np.vstack(digits), np.array([weight for each in weights for weight in each], dtype=object)
    starts = np.flatnonzero(scales == 1)
    sums = (stacked @ stacked.T).astype(np.int64).astype(object)
    return np.add.reduceat(np.add.reduceat(sums * scales, starts, axis=1) * scales[:, None], starts)


def _is_printed(column: Sequence[Decimal]) -> bool:
    """Whether it has fractions, and as many digits as a float is printed with."""
    integers, exponent = _as_integers(column[:64])
    return exponent < 0 and max(map(abs, integers)) >= 10**14
