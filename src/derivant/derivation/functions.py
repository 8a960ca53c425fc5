"""The public way from a formula to a function."""

from __future__ import annotations

from derivant.derivation.inputs import understand
from derivant.numeric.evaluator import Evaluator


def evaluator(formula: object, assume: object = (), *, log: bool = False, digits: int | None = None) -> Evaluator:
    """A function of the formula's symbols, by name, that is within 1e-12 of the exact value.

    `formula` is text or SymPy, and `assume` declares its shapes and the conditions on its arguments. With `log` the
    function gives the logarithm, computed in log space. With `digits` it gives mpmath numbers to that many digits.
    """
    (expr,), context, _ = understand([formula], assume)
    return Evaluator(expr, context, log=log, digits=digits)
