"""Deltas and indicators. Each is 0 or 1, so F(s) = s*F(1) + (1 - s)*F(0); and delta(a, b)*F(a) = delta(a, b)*F(b)."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from derivant.kernel.attempt import Attempt
from derivant.kernel.facts import gap_of
from derivant.kernel.matrix.words import Matrix
from derivant.kernel.outcome import NONNEGATIVE, NONPOSITIVE, NULL, POSITIVE, Unproved, within
from derivant.kernel.scalar.forms import Form, total
from derivant.kernel.scalar.linear import Varying, separate
from derivant.kernel.scalar.rational import Atom
from derivant.notation import ONE, ZERO, Expr, ops, walk
from derivant.notation.rewrite import replace_value

MAX_SHIFT = 2  # between two steps in an integer that are written by one another
MAX_ROUNDS = 8


def indicator_form(attempt: Attempt, condition: Expr) -> Form:
    """A polynomial in Kronecker's deltas and in the steps indicator(u > 0)."""
    one = attempt.algebra.one
    match condition:
        case ops.And(parts):
            return attempt.scalar(ops.Mul(*map(ops.Indicator, parts)))
        case ops.Or(parts):
            return one - attempt.scalar(ops.Mul(*(1 - ops.Indicator(part) for part in parts)))
        case ops.Not() | ops.Unequal() | ops.AtMost() | ops.AtLeast():
            return one - indicator_form(attempt, ops.negation(condition))
        case ops.Equal(left, right) if left.shape is None:
            if (delta := attempt.scalar(ops.Delta(left, right))).value is None:
                attempt.unsettled.append((gap_of(condition), True))
            return delta
        case ops.Less() | ops.Greater():
            gap = gap_of(condition) if isinstance(condition, ops.Greater) else ops.Neg(gap_of(condition))
            if (sign := attempt.sign(gap)) == POSITIVE or within(sign, NONPOSITIVE):
                return one if sign == POSITIVE else attempt.algebra.zero
            attempt.unsettled.append((gap, True))
            return _step(attempt, attempt.scalar(gap))
    if attempt.holds(condition):
        return one
    raise Unproved(f"the kernel cannot tell where {condition} holds")


def delta_form(attempt: Attempt, left: Form, right: Form) -> Form:
    algebra, gap = attempt.algebra, left - right
    if (sign := algebra.sign(gap)) == NULL or not sign & NULL:
        return algebra.one if sign == NULL else algebra.zero
    for side in (gap, -gap) if gap.is_integer and within(sign, NONNEGATIVE) | within(sign, NONPOSITIVE) else ():
        if all(within(algebra.sign(each), NONNEGATIVE) for each in (side, -side + 1)) and attempt.spells_out():
            return -side + 1  # the gap has only two values
    if known := algebra.find("delta", gap) or algebra.find("delta", -gap):
        return algebra.form_of(known)
    if not {*left.atoms(), *right.atoms()} <= {*gap.atoms()}:
        left, right = gap, algebra.zero
    return _switch(attempt, "delta", gap, ops.Delta(left.tree(), right.tree()))


def _switch(attempt: Attempt, kind: str, gap: Form, tree: Expr) -> Form:
    algebra, is_new = attempt.algebra, not attempt.algebra.find(kind, gap)
    form = algebra.atom(kind, gap, lambda: tree, NONNEGATIVE, integer=True)
    if is_new:
        algebra.switches.append(algebra.ring.atoms[-1])
        algebra.learn(algebra.one - form, NONNEGATIVE)
    return form


def _step(attempt: Attempt, gap: Form) -> Form:
    """In an integer u, the steps at neighbouring points differ by deltas, and indicator(u < 1) is 1 less a step."""
    algebra = attempt.algebra
    for known in algebra.switches if gap.is_integer else ():
        if known.kind == "step" and known.data.is_integer:
            for flipped, shift in enumerate(((known.data - gap).value, (known.data + gap - 1).value)):
                if shift is not None and abs(shift) <= MAX_SHIFT:  # the step asked for is where known.data > shift
                    between = range(min(0, int(shift)) + 1, max(0, int(shift)) + 1)
                    deltas = total(algebra.ring, (delta_form(attempt, *_sides(known.data - k)) for k in between))
                    step = algebra.form_of(known) + (-deltas if shift > 0 else deltas)
                    return algebra.one - step if flipped else step
    left, right = _sides(gap) if gap.is_integer else (gap, algebra.zero)
    return _switch(attempt, "step", gap, ops.Indicator(ops.Greater(left.tree(), right.tree())))


def _sides(gap: Form) -> tuple[Form, Form]:
    """A polynomial as its terms with a plus, less those with a minus."""
    assert gap.rational is not None
    left = total(gap.ring, (Form.of(gap.ring.monomial(m).scaled(c)) for c, m in gap.rational.monomials() if c > 0))
    return left, left - gap


def is_switch(atom: Atom) -> bool:
    return atom.kind in ("delta", "step")


def settled(attempt: Attempt, matrix: Matrix, index: Expr | None = None, rounds: int = MAX_ROUNDS) -> Matrix:
    """With each switch as a plain factor, and put to use in its term. With an index, only those that vary with it."""
    switches = [atom for atom in attempt.algebra.switches if index is None or index.name in atom.tree.free]
    if not switches or not rounds:
        return matrix
    result = Matrix(matrix.rows, matrix.cols, {})
    for word, coefficient in matrix.terms.items():
        for part, c in separate(coefficient, switches.__contains__).items():
            term = Matrix(matrix.rows, matrix.cols, {word: c * part.form})
            rest = Matrix(matrix.rows, matrix.cols, {word: c * Varying((), part.denominator, part.powers).form})
            for simpler in _simpler(part, rest.tree(), switches, index):
                with suppress(Unproved), attempt.tentatively():  # it must be defined even where the switch is off
                    term = settled(attempt, attempt.matrix(simpler), index, rounds - 1)
                    break
            result += term
    return result


def _simpler(part: Varying, rest: Expr, switches: list[Atom], index: Expr | None) -> Iterator[Expr]:
    """Formulas that equal the monomial in switches times the rest, wherever they are defined."""
    factors = [atom.tree for atom, _ in part.monomial]
    if any(degree > 1 for _, degree in part.monomial):
        yield ops.Mul(*factors, rest)
    for switch in factors:
        others = ops.Mul(ONE, *(factor for factor in factors if factor is not switch), rest)
        if (used := replace_value(others, switch, ONE)) is not others:
            yield ops.Mul(switch, used)
        if isinstance(switch, ops.Delta) and index not in switch.args:  # otherwise the sum will pick its term
            new, old = sorted(switch.args, key=lambda side: (bool(side.free), side.depth, str(side)))
            if (used := replace_value(others, old, new)) is not others:
                yield ops.Mul(switch, used)
    inside = set(walk(rest)) if rest.has(ops.Delta, ops.Indicator) else set()
    for switch in (atom.tree for atom in switches if atom.tree in inside):
        if (on := replace_value(rest, switch, ONE)) is not rest:
            off = replace_value(rest, switch, ZERO)
            yield ops.Mul(ONE, *factors, ops.Add(ops.Mul(switch, on), ops.Mul(1 - switch, off)))
