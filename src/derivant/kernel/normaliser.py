"""One attempt at a proof: the facts in force, the normal form of each formula, and what had to be required."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from derivant.kernel import blocks
from derivant.kernel.algebra import Algebra
from derivant.kernel.certificates import Range, Search
from derivant.kernel.definiteness import DEFINITE, Definiteness
from derivant.kernel.expectations import moment
from derivant.kernel.forms import Form
from derivant.kernel.gradients import differentiate
from derivant.kernel.integrals import INFINITE, Integrals
from derivant.kernel.matrices import Matrices
from derivant.kernel.outcome import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    NULL,
    POSITIVE,
    SIGN_OF_RELATION,
    Contradiction,
    Unproved,
    within,
)
from derivant.kernel.polynomial_signs import BOUND_MARK
from derivant.kernel.scalars import scalar_form
from derivant.kernel.special import SpecialFunctions
from derivant.kernel.sums import Sums
from derivant.kernel.words import Matrix
from derivant.kernel.written_signs import written_sign
from derivant.notation.build import is_zero, make, symbol
from derivant.notation.context import Context
from derivant.notation.rewrite import fresh_name, substitute
from derivant.notation.tree import (
    BINDERS,
    INFINITY,
    MINUS_INFINITY,
    ONE,
    PROPERTIES,
    RELATIONS,
    ZERO,
    Expr,
    abbreviations,
    existing,
    walk,
)


@dataclass(frozen=True)
class Summary:
    """What is known of a folded abbreviation, which a proof otherwise treats as a symbol."""

    sign: int
    integer: bool
    level: int
    symmetric: bool
    provisos: tuple[Expr, ...]
    leaves_points_out: bool
    axioms: frozenset[str]


class Normaliser:
    """Every form that it gives equals its formula wherever the context's facts and `provisos` hold."""

    def __init__(self, context: Context, search: Search, folded: frozenset[Expr] = frozenset()) -> None:
        self.context, self.search, self.folded = context, search, folded
        self.provisos: dict[Expr, None] = {}
        self.leaves_points_out = False  # whether a proviso may exclude points at which the claim has a value
        self.axioms: set[str] = set()
        self.unsettled: list[tuple[Expr, bool]] = []  # whose sign would help, and whether 0 is a case of its own
        self.determinants: dict[Any, Form] = {}
        self.algebra = Algebra()
        self.special = SpecialFunctions(self.algebra)
        self.definiteness, self.matrices = Definiteness(self), Matrices(self)
        self.sums, self.integrals = Sums(self), Integrals(self)
        self._facts = dict.fromkeys(context.facts)
        self._random = frozenset(subject.name for subject in context.having("random"))
        self._forms: dict[Expr, Matrix] = {}
        self._signs: dict[Expr, int] = {}
        self._ranges: dict[tuple[Any, ...], list[Range]] = {}
        self._bound: dict[str, Range] = {}
        self._instantiated: set[tuple[Expr, Expr]] = set()
        self._tentative = False
        self.reload()

    def reload(self) -> None:
        """Forget the forms, which new rules or equations may have left behind, and take in the facts afresh."""
        for _ in range(2):
            solved = len(self.algebra.values)
            self._forms, self._signs, self._instantiated, self.determinants = {}, {}, set(), {}
            for fact in list(self._facts):
                self.assume(fact)
            if len(self.algebra.values) == solved:
                break

    def assume(self, fact: Expr) -> None:
        """Take in a fact. One that the kernel cannot use is left out, which can only make it prove less."""
        self._facts[fact] = None
        if not self._take_in(fact):
            # An assumed formula has a value, so its denominators are not zero.
            for part in walk(fact, enter=lambda part: part.op not in BINDERS):
                if part.op == "inv":
                    self._facts[make("!=", make("det", part.args[0]), 0)] = None
                if part.op in ("div", "inv") and part.args[-1].shape is None:
                    self._take_in(make("!=", part.args[-1], 0))
            self._take_in(fact)

    def _take_in(self, fact: Expr) -> bool:
        try:
            with self.tentatively():
                if fact.op in RELATIONS and not any(side in INFINITE for side in fact.args):
                    self._assume_relation(fact)
                elif fact.op == "spd" and fact.args[0].shape is None:
                    self._assume_relation(make(">", fact.args[0], 0))
                elif fact.op in ("spd", "symmetric") and fact.args[0].op != "symbol" and fact.args[0].shape:
                    self._assume_of_formula(fact.op, fact.args[0])
        except Contradiction:
            raise
        except Unproved:
            return False
        return True

    def _assume_relation(self, fact: Expr) -> None:
        gap, sign = _gap(fact), SIGN_OF_RELATION[fact.op]
        if gap.shape is None:
            form = self.scalar(gap)
            is_assumption = not any(BOUND_MARK in name for name in fact.free)  # a range is known not to be empty
            if is_assumption and not sign & self.sign(gap):
                raise Contradiction(f"no point satisfies {fact} together with the other assumptions")
            self.algebra.learn(form, sign, is_assumption)
            self._signs = {}
            if fact.op == "==":
                self.algebra.solve_for_an_atom(form)
        elif fact.op == "==" and not blocks.is_blocked(gap):
            if self.matrices.words.add_relation(self.matrix(gap)):
                self.search.complete(self.matrices.words)
                self._forms = {}

    def _assume_of_formula(self, quality: str, subject: Expr) -> None:
        inner = subject.args[0] if subject.op == "let" else subject
        if inner.op != "block":
            self._assume_relation(make("==", subject, make("T", subject)))
            return
        diagonal = [row[k] for k, row in enumerate(blocks.grid(inner)) if k < len(row)]
        if all(cell.rows is cell.cols for cell in diagonal):  # the diagonal blocks share the property
            for cell in diagonal:
                self.assume(make(quality, cell))

    def has(self, quality: str, subject: Expr) -> bool:
        return existing(quality, (subject,), None) in self._facts

    def having(self, quality: str) -> list[Expr]:
        return [fact.args[0] for fact in self._facts if fact.op == quality]

    def is_assumed_nonzero(self, vector: Expr) -> bool:
        return any(make("!=", v, ZERO) in self._facts for v in (vector, vector.T))

    def require_room(self, variable: Expr) -> None:
        """The facts must let this symbol move a little either way: an assumed `<=` becomes strict, by a proviso."""
        for fact in [fact for fact in self._facts if variable.name in fact.free]:
            if fact.op in ("<=", ">="):
                self.require(make("!=", _gap(fact), 0), f"{variable} may be at the end of its range", defining=False)
            elif fact.ops & {"==", "<=", ">=", "integer"}:
                raise Unproved(f"`{fact}` leaves {variable} no room to vary")

    def is_random(self, expr: Expr) -> bool:
        if self._random.isdisjoint(expr.free):
            return False
        leaves = walk(expr, enter=lambda part: part.op not in ("E", "Var", "Cov"))
        return any(part.op == "symbol" and part.name in self._random for part in leaves)

    def summary(self, abbreviation: Expr) -> Summary:
        for inner in abbreviations(abbreviation):  # innermost first, which keeps the recursion shallow
            found = _summarise(inner, self.context, self.search)
        self._add_provisos(*found.provisos)
        self.leaves_points_out |= found.leaves_points_out
        self.axioms |= found.axioms
        return found

    def scalar(self, expr: Expr) -> Form:
        return self.matrix(expr).terms.get((), self.algebra.zero) if expr.shape is None else _not_a_scalar(expr)

    def matrix(self, expr: Expr) -> Matrix:
        if (found := self._forms.get(expr)) is None:
            made = self._normalise(expr)
            found = self._forms[expr] = Matrix(ONE, ONE, {(): made} if made else {}) if isinstance(made, Form) else made
            is_quadratic_form = expr.op == "mul" and expr.args[-1].is_vector and expr.args[0] is expr.args[-1].T
            is_quadratic_form |= expr.op == "pow" and expr.args[0].op == "norm"
            if (is_quadratic_form or expr.op in ("Sum", "det", "let", "Var", "E")) and expr.shape is None:
                if found.terms and (sign := written_sign(self, expr)) != ANY:
                    self._learn(found.terms[()], sign)  # before it is lost in a larger polynomial
            elif expr.op == "entry":
                self._instantiate(expr)
        return found

    def _normalise(self, expr: Expr) -> Form | Matrix:
        args = expr.args
        if expr.op in BINDERS and args[0].ops & {"E", "Var", "Cov"} and any(map(self.is_random, args[2:])):
            raise Unproved(f"the limits of {expr} are random, and would pass into an expectation")
        if expr.shape is None and expr.op not in ("apply", "density") and any(map(blocks.is_blocked, args)):
            for part in walk(*args, enter=blocks.is_blocked):  # each cell must be defined, wanted or not
                if not blocks.is_blocked(part):
                    self.matrix(part)
                elif part.op in ("inv", "pow", "div") and expr.op in ("trace", "entry"):
                    self.is_zero(part)
            return self.scalar(blocks.without_blocks(expr))
        match expr.op:
            case "let" if expr not in self.folded:
                return self.matrix(args[0])
            case "let":
                summary = self.summary(expr)
                if expr.shape is None:
                    integer = summary.integer or self.has("integer", expr)
                    return self.algebra.atom("symbol", expr, lambda: expr, summary.sign, integer)
            case "E" | "Var" | "Cov":
                return moment(self, expr)
            case "diff":
                return differentiate(self, *args)
            case "Integral" | "between" if expr.shape is None:
                return self.integrals.of(expr) if expr.op == "Integral" else self.integrals.between(expr)
            case "Sum" if expr.shape is None and (args[2] in INFINITE or args[3] in INFINITE):
                return self.integrals.of(expr)
            case "Sum" | "Product":
                if (terms := self.sums.written_out(expr)) is not None:
                    return self.matrix(terms)
                return self.sums.sum(expr) if expr.op == "Sum" else self.sums.product(expr)
            case "entry":
                return self.matrices.entry(expr)
            case "det" if args[0].shape:
                return self.matrices.determinant(args[0])
            case "trace" if args[0].shape:
                return self.matrices.words.trace(self.matrix(args[0]))
            case "mul" if any(arg.shape for arg in args):
                return self.matrices.product(args)
        return self.matrices.of(expr) if expr.shape else scalar_form(self, expr)

    def _instantiate(self, entry: Expr) -> None:
        """Take in, at this entry's index, each fact that holds for every entry of its vector."""
        vector, at = entry.args[0], entry.args[-1]
        for fact in [fact for fact in self._facts if fact.op == "every" and (fact, at) not in self._instantiated]:
            body, index, lower, upper = fact.args
            if len(entry.args) == 2 and any(part.op == "entry" and part.args == (vector, index) for part in walk(body)):
                self._instantiated.add((fact, at))
                if self.holds(make(">=", at, lower)) and self.holds(make("<=", at, upper)):
                    self._take_in(substitute(body, {index.name: at}))
                if at.op == "symbol" and at.name in self._bound and (fact, ONE) not in self._instantiated:
                    self._instantiated.add((fact, ONE))
                    self._sum_up(fact)

    def _sum_up(self, fact: Expr) -> None:
        """An inequality between terms holds between their sums, and if they are positive the sums of their logs."""
        body, *span = fact.args
        over = self.bind(fact, *span[1:], discrete=True)
        if body.op in ("<", "<=", ">", ">=") and body.args[1] is not ZERO and self.is_nonempty(over):
            self._take_in(make(body.op, *(make("Sum", side, *span) for side in body.args)))
            if all(self.sign(substitute(side, {span[0].name: over.variable})) == POSITIVE for side in body.args):
                self._take_in(make(body.op, *(make("Sum", make("log", side), *span) for side in body.args)))

    def forms(self) -> Iterator[tuple[Expr, Matrix]]:
        """Each formula met so far, with its normal form."""
        return iter(list(self._forms.items()))

    def is_zero(self, expr: Expr) -> bool:
        cells = [cell for row in blocks.grid(expr) for cell in row] if blocks.is_blocked(expr) else [expr]
        forms = [form for cell in cells for form in self.matrix(cell).terms.values()]
        return all(self.algebra.is_zero(self.special.reduce_squares(form)) for form in forms)

    def sign(self, expr: Expr) -> int:
        """The signs that a scalar formula may have."""
        if expr not in self._signs:
            form = self.scalar(expr)
            if (value := form.value) is not None:
                return POSITIVE if value > 0 else NEGATIVE if value < 0 else NULL
            sign = written_sign(self, expr)
            if sign != ANY and _factors(expr) == [expr]:  # a product's factors have been learnt one by one
                self._learn(form, sign)
            is_settled = sign in (POSITIVE, NEGATIVE) or (within(sign, NONNEGATIVE) and _factors(expr) != [expr])
            self._signs[expr] = (
                sign if is_settled else sign & self.algebra.sign(form, searching=sign == ANY or not expr.ops & _SHAPED)
            )
        return self._signs[expr]

    def _learn(self, form: Form, sign: int) -> None:
        try:
            self.algebra.learn(form, sign)
        except Contradiction as error:  # it may rest on a proviso, so it does not show that the facts are at fault
            raise Unproved("the conditions under which the claim is defined contradict each other") from error

    def holds(self, fact: Expr) -> bool:
        """Whether a fact follows. Its sides must be defined, which may add provisos or raise Unproved."""
        subject = fact.args[0]
        if fact.op == "every":
            over = self.bind(fact, *fact.args[2:], discrete=True)
            return self.holds(substitute(subject, {fact.args[1].name: over.variable}))
        if fact.op in PROPERTIES:
            if self.has(fact.op, subject):
                return True
            if fact.op == "integer":
                return subject.shape is None and self.scalar(subject).is_integer
            symmetric = subject.rows is subject.cols and self.is_zero(
                make("add", subject, make("neg", make("T", subject)))
            )
            if fact.op == "spd":
                return symmetric and self._is_definite(subject)
            return (
                symmetric
                if fact.op == "symmetric"
                else fact.op == "full rank" and self.definiteness.has_independent_columns(subject)
            )
        gap = _gap(fact)
        if fact.op == "==":
            return self.is_zero(gap) or (gap.shape is None and self.sign(gap) == NULL)
        return gap.shape is None and within(self.sign(gap), SIGN_OF_RELATION[fact.op])

    def _is_definite(self, matrix: Expr) -> bool:
        if self.definiteness.of(matrix) == DEFINITE:
            return True
        return not blocks.is_blocked(matrix) and self.definiteness.of(self.matrix(matrix).tree()) == DEFINITE

    def require(self, fact: Expr, failure: str, generic: bool = True, defining: bool = True) -> None:
        """Go on only if a fact holds. If `generic`, one that can fail only where something vanishes becomes a proviso.

        A `defining` fact is one without which the formula has no value, and not one that only this method needs.
        """
        if self.holds(fact):
            return
        if generic and fact.op in ("!=", ">") and fact.args[1] is ZERO:
            self._require_nonzero(fact.args[0], fact, failure, defining and fact.op == "!=")
        elif generic and fact.op == "every":
            over = self.bind(fact, *fact.args[2:], discrete=True)
            self.require(substitute(fact.args[0], {fact.args[1].name: over.variable}), failure)
        elif generic and fact.op == "spd" and self.definiteness.of(fact.args[0]):
            self.require_invertible(fact.args[0])
        else:
            raise Unproved(failure, fact)

    def _require_nonzero(self, expr: Expr, fact: Expr, failure: str, is_divisor: bool) -> None:
        if fact.op == ">" and not within(self.sign(expr), NONNEGATIVE):
            raise Unproved(failure, fact)
        for factor in _factors(expr):
            sign, form = self.sign(factor), self.scalar(factor)
            if not sign & NULL:
                continue
            # Among integers a zero is no null set, so only a denominator that the claim itself has is let off.
            if sign == NULL or self.algebra.is_zero(form) or not (is_divisor or self._seldom_vanishes(factor)):
                raise Unproved(failure, fact)
            proviso = make(">" if within(sign, NONNEGATIVE) else "!=", factor, 0)
            self._add_provisos(self._closed(proviso, failure))
            self.leaves_points_out |= not is_divisor
            self._learn(form, sign & NONZERO)
            self._signs = {factor: sign & NONZERO}
        self._learn(self.scalar(expr), SIGN_OF_RELATION[fact.op])

    def _seldom_vanishes(self, expr: Expr) -> bool:
        """Whether each factor that can vanish involves a real, non-random quantity."""
        algebra = self.algebra
        rational, powers = algebra.single(self.scalar(expr))
        factors = [factor for factor, _ in rational.factors()[1]] + [base.polynomial for base, _ in powers]
        vanishing = (factor for factor in factors if algebra.polynomials.of(factor) & NULL)
        return not self.is_random(expr) and all(any(not atom.integer for atom in factor.atoms) for factor in vanishing)

    def _closed(self, proviso: Expr, failure: str) -> Expr:
        """A proviso on the terms of a finite sum, stated for each index."""
        for name, over in reversed(self._bound.items()):
            if name in proviso.free:
                if not over.discrete or over.upper is INFINITY or "entry" not in proviso.ops:
                    raise Unproved(failure)
                index = symbol(fresh_name(name.partition(BOUND_MARK)[0], proviso.free))
                proviso = make("every", substitute(proviso, {name: index}), index, over.lower, over.upper)
        return proviso

    def _add_provisos(self, *provisos: Expr) -> None:
        new = [proviso for proviso in provisos if proviso not in self.provisos and proviso not in self._facts]
        if self._tentative and new:
            raise Unproved(f"it would need {new[0]}", new[0])
        self.provisos.update(dict.fromkeys(new))

    def reciprocal(self, form: Form) -> Form:
        if self.algebra.sign(form) & NULL:
            self.require(make("!=", form.tree(), 0), f"the coefficient {form} may be zero", defining=False)
        return self.algebra.inverse(form)

    def require_invertible(self, matrix: Expr) -> None:
        if not (self.definiteness.has_independent_columns(matrix) or self._is_definite(matrix)):
            self._add_provisos(self._closed(make("!=", make("det", matrix), 0), f"{matrix} may be singular"))

    @contextmanager
    def tentatively(self) -> Iterator[None]:
        """For a search that may come to nothing: what would have been a new proviso raises Unproved instead."""
        before, self._tentative = self._tentative, True
        try:
            yield
        finally:
            self._tentative = before

    def bind(self, binder: Expr, lower: Expr, upper: Expr, discrete: bool, name: str = "") -> Range:
        """A variable that is not free in `binder` and is known to lie between the limits.

        Equal ranges share their variables, so that sums which differ in the name of their index are equal.
        A range that may be empty gives no bounds: they would claim that it is not.
        """
        old = symbol(name) if name else binder.args[1]
        key = (discrete, old.shape, *(end if end in INFINITE else self.scalar(end) for end in (lower, upper)))
        ranges = self._ranges.setdefault(key, [])
        if found := next((over for over in ranges if over.variable.name not in binder.free), None):
            return found
        new = make("symbol", *old.args, data=f"{old.name.partition(BOUND_MARK)[0]}{BOUND_MARK}{len(self._bound)}")
        ranges.append(over := Range(new, lower, upper, discrete))
        self._bound[new.name] = over
        facts = [make("integer", new)] * discrete
        if new.shape and (lower, upper) == (ZERO, ONE):
            k = symbol(fresh_name("k", new.free))
            entry, span = make("entry", new, k), (k, ONE, new.rows)
            facts = [make("every", make(">", entry, 0), *span), make("==", make("Sum", entry, *span), 1)]
        elif new.shape is None and self.is_nonempty(over):
            facts += [make(">=" if discrete else ">", new, lower)] * (lower is not MINUS_INFINITY)
            facts += [make("<=" if discrete else "<", new, upper)] * (upper is not INFINITY)
        for fact in facts:
            self.assume(fact)
            if fact.op == "==":
                self._forms = {}
        return over

    def is_range(self, over: Range) -> bool:
        """Whether `bind` made this range, and the kernel can integrate or sum over it."""
        return self._bound.get(over.variable.name) == over and (over.discrete or self.is_nonempty(over))

    def is_nonempty(self, over: Range) -> bool:
        return within(self.integrals.order(over.lower, over.upper), NONNEGATIVE if over.discrete else POSITIVE)


_SHAPED = frozenset({"T", "norm", "Sum", "Var"})  # a search seldom sharpens the written sign of one of these


def without_marks(text: str) -> str:
    """A message, with the kernel's bound variables under the names that the user gave them."""
    return re.sub(rf"{BOUND_MARK}\d+", "", text)


def _not_a_scalar(expr: Expr) -> Form:
    raise Unproved(f"{expr} is not a scalar")


def _gap(relation: Expr) -> Expr:
    left, right = relation.args
    return left if is_zero(right) else make("add", left, make("neg", right))


def _factors(expr: Expr) -> list[Expr]:
    """Formulas, one of which vanishes wherever this one does."""
    if expr.op in ("neg", "div", "sqrt", "Abs") or (expr.op == "pow" and expr.args[0].op != "norm"):
        return _factors(expr.args[0])
    if expr.op == "mul" and not any(arg.shape for arg in expr.args):
        return [factor for arg in expr.args for factor in _factors(arg)]
    return [expr]


@lru_cache(maxsize=4096)
def _summarise(abbreviation: Expr, context: Context, search: Search) -> Summary:
    """From the definition alone, under those facts that mention neither this abbreviation nor any later one."""
    inner = frozenset(abbreviations(abbreviation.args[0]))
    facts = tuple(fact for fact in context.facts if "let" not in fact.ops or inner.issuperset(abbreviations(fact)))
    narrowed = Context((), facts).about(abbreviation)
    if narrowed != context:
        return _summarise(abbreviation, narrowed, search)
    definition = abbreviation.args[0]
    try:
        found = _summary(Normaliser(context, search, inner), definition)
        # The sign of a + n - n*mean rests on what the mean is a sum of. Only a few names are worth unfolding for that.
        if found.sign != ANY or definition.shape or not 0 < len(inner) <= 2 or "Sum" not in definition.ops:
            return found
    except Unproved:
        if not inner:
            raise
    return _summary(Normaliser(context, search), definition)


def _summary(normaliser: Normaliser, definition: Expr) -> Summary:
    normaliser.matrix(definition)
    sign, integer, level, symmetric = ANY, False, 0, False
    if definition.shape is None:
        sign, integer = normaliser.sign(definition), normaliser.scalar(definition).is_integer
    elif definition.rows is definition.cols:
        level = normaliser.definiteness.of(definition)
        symmetric = bool(level) or normaliser.holds(make("symmetric", definition))
    return Summary(
        sign,
        integer,
        level,
        symmetric,
        tuple(normaliser.provisos),
        normaliser.leaves_points_out,
        frozenset(normaliser.axioms),
    )
