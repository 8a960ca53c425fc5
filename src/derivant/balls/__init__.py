"""Rigorous evaluation of a formula: exact rationals while possible, and balls that enclose the value otherwise."""

from derivant.balls.frame import Outcome
from derivant.balls.refinement import evaluate, refine
from derivant.balls.scope import Scope
from derivant.reals.precision import working_precision
from derivant.reals.values import (
    Imprecise,
    NoValue,
    OutOfReach,
    Scalar,
    Singular,
    Undefined,
    Value,
    entries,
    exact,
    is_exact,
    is_infinite,
)

__all__ = [
    "Imprecise",
    "NoValue",
    "OutOfReach",
    "Outcome",
    "Scalar",
    "Scope",
    "Singular",
    "Undefined",
    "Value",
    "entries",
    "evaluate",
    "exact",
    "is_exact",
    "is_infinite",
    "refine",
    "working_precision",
]
