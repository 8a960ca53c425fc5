"""A derived algorithm as data: what its page boxes, and all that its run is made from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from derivant.notation import Expr
from derivant.notation.context import Context
from derivant.notation.plates import Plate


class Method(Enum):
    GIBBS = "Gibbs sampling"
    VARIATIONAL = "variational Bayes"
    EM = "EM"


@dataclass(frozen=True)
class Update:
    """`target[indices] ← value` at all indices of the plates at once, or a draw if the value is a law.

    The value is a formula in the indices, the known symbols and other updates' targets. It may use abbreviations.
    """

    target: Expr  # a symbol for the whole array, whose leading axes are the plates
    plates: tuple[Plate, ...]
    value: Expr
    # The value is a log weight, and the last plate runs over the categories. If the target has an axis for that plate,
    # it takes the probabilities, r[i, k] ∝ exp(value). If not, it takes a category drawn with those probabilities.
    is_log_weight: bool = False
    equation: int | None = None  # its number on the page


@dataclass(frozen=True)
class Block:
    """The updates for one full conditional, one factor, or one parameter's M step, in the order in which they run."""

    variables: tuple[Expr, ...]  # the model's symbols
    updates: tuple[Update, ...]
    # Of a factor: what the other blocks read from it, were it a point mass at the value of its variables.
    at_point: tuple[Update, ...] = ()
    # Of a factor, by its variable's name: its law and its mean, in the updates' targets.
    laws: Mapping[str, Update] = field(default_factory=dict)
    means: Mapping[str, Update] = field(default_factory=dict)
    is_estimate: bool = False  # of EM: an M step, which follows all the E steps


@dataclass(frozen=True)
class Scheme:
    method: Method
    context: Context  # the shapes and facts of the model's own symbols
    lines: tuple[Update, ...]  # the model's draws and functions, parents first
    observed: frozenset[str]
    blocks: tuple[Block, ...]
    # The bound, once each block has been updated; the log likelihood, just after the E steps; or the log joint density.
    objective: Expr
