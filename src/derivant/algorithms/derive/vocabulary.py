"""The names that an algorithm brings in: its parameters, its counts, and the expectations that its blocks pass on.

On the page a block's own parameter is an abbreviation, such as m_k. To the other blocks and to a run it is m[k].
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

from derivant.algorithms.scheme import Update
from derivant.errors import NotDerivedError
from derivant.kernel.probability.entries import whole_of
from derivant.notation import Expr, build, ops, walk
from derivant.notation.plates import Plate, array
from derivant.notation.rewrite import replace, substitute
from derivant.tactics.moves import Names
from derivant.tactics.statistics import uses

_SPARE = {"m": "", "v": "s", "S": "VC", "W": "V", "r": "", "a": "", "b": "", "N": "M"}  # letters that do as well


@dataclass(frozen=True)
class Array:
    whole: Expr
    plates: tuple[Plate, ...]

    @property
    def part(self) -> Expr:
        return ops.indexed(self.whole, *(index for index, _, _ in self.plates))

    def gets(self, value: Expr) -> Update:
        if isinstance(value, ops.Vector):
            return Array(self.whole, (*self.plates, (value.variable, value.lower, value.upper))).gets(value.body)
        return Update(self.whole, self.plates, value)


class Vocabulary:
    def __init__(self, names: Names, names_precisions: bool) -> None:
        self._names, self.names_precisions = names, names_precisions
        self._slots: dict[Hashable, Array] = {}
        self.parameters: dict[Expr, Array] = {}  # by abbreviation
        self.expectations: dict[Expr, Array] = {}  # by the expectation at the array's own indices

    def array(self, slot: Hashable, stem: str, of: Expr, like: Expr, plates: Sequence[Plate]) -> Array:
        """The same for each call with this slot. It belongs to the variable `of`, and has parts `like` this."""
        if slot not in self._slots:
            own, accented = f"{stem}_{of.name}", [f"{stem}_{accent}" for accent in ("hat", "tilde", "bar")]
            others = [*_SPARE.get(stem, ""), *([*accented, own] if plates or like.is_vector else [own, *accented])]
            name = ops.fresh_name(stem, self._names.taken, *others)
            self._slots[slot] = Array(array(name, like.rows, like.cols, plates), tuple(plates))
            self._names.reserve(self._slots[slot].whole)
        return self._slots[slot]

    def parameter(self, slot: Hashable, stem: str, of: Expr, value: Expr, plates: Sequence[Plate]) -> Expr:
        """An abbreviation for the value, with those of the plates' indices on which it depends."""
        held = self.array(slot, stem, of, value, own := [plate for plate in plates if plate[0].name in value.free])
        if not set(own) <= set(held.plates) or held.part.shape != value.shape:
            raise NotDerivedError(f"the form of the factor for {of} changes with the other factors")
        name = build.let(str(held.part).replace(" ", "").replace("][", ","), value)
        self.parameters[name] = held
        return name

    def with_counts(self, expr: Expr, weights: Mapping[Expr, Expr], plates: Collection[Plate]) -> Expr:
        """With a name, as N_k, for each plain sum of a label's indicators or of its `weights`, which map to it."""
        counts: dict[Expr, Expr] = {}
        for part in walk(expr, enter=lambda part: not isinstance(part, ops.Let)):
            match part:
                case ops.Sum(ops.Delta(ops.Indexed(whole, [index]), k) | ops.Entry(whole, [index, k]), variable) if (
                    index is variable
                ):
                    own = [plate for plate in plates if plate[0] is k]
                    if own and (isinstance(part.body, ops.Delta) or whole in weights):
                        name = self.array((weights.get(whole, whole), "count"), "N", whole, part, own).whole.name
                        counts[part] = ops.Entry(build.let(name, ops.Vector(part, *own[0])), k)
        return replace(expr, counts)

    def as_read(self, expr: Expr) -> Expr:
        """With each parameter as a part of its array."""
        return replace(expr, {name: held.part for name, held in self.parameters.items()})

    def expectation(self, leaf: ops.Expectation, whole: Expr, indices: Sequence[Expr]) -> Expr:
        """As a part of an array, whose plates have these indices."""
        [(use, own)] = uses(leaf, whole).items()
        general = replace(leaf, {use: ops.indexed(whole, *indices[: len(own)])})
        if general not in self.expectations:
            assert isinstance(general, ops.Expectation)
            plates = [
                (index, build.number(1), size) for index, size in zip(indices[: len(own)], whole.axes, strict=False)
            ]
            self.expectations[general] = self.array(general, f"E_{_in_words(leaf.subject)}", whole, leaf, plates)
        return substitute(self.expectations[general].part, {i.name: j for i, j in zip(indices, own, strict=False)})


def _in_words(statistic: Expr) -> str:
    """log_det_L for log det L[k]."""
    match statistic:
        case ops.Symbol() | ops.Indexed():
            return whole_of(statistic)[0].name
        case ops.Div(_, bottom):
            return f"inv_{_in_words(bottom)}"
        case ops.Pow(base):
            return f"{_in_words(base)}_squared"
        case ops.Add([_, ops.Neg(operand)]):
            return f"not_{_in_words(operand)}"
    return "_".join([statistic.spelling, *(_in_words(arg) for arg in statistic.args if arg.free)])
