"""`work_out`: every average, derivative, integral and sum in a formula, innermost first."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from derivant.derivation import applying
from derivant.derivation.cases import MOST_DETOURS, Work, under_a_condition, with_detours
from derivant.derivation.derivation import Derivation
from derivant.derivation.inputs import understand
from derivant.derivation.transformations import Transformation
from derivant.errors import NotationError, NotDerivedError
from derivant.kernel.expectation.moments import AVERAGES
from derivant.kernel.facts import Facts
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.draws import draws_of, with_draw, with_valid
from derivant.notation.rewrite import replace
from derivant.tactics import differentials, next_moment
from derivant.tactics.mean_field import averaged, on_one_bar, polished, tidied, with_logs_taken
from derivant.tactics.moves import Move, Names, Prose, listing, prose
from derivant.tactics.presenting import size
from derivant.tactics.stationary import presented
from derivant.tactics.to_value import SIMPLIFY

MAX_STEPS = 200
LONG = 16  # the size from which a function is named for its differential
_PROBLEMS = (*AVERAGES, ops.Derivative)
_TITLES = {
    ops.Expectation: "An expectation",
    ops.Conditional: "A conditional moment",
    ops.Variance: "A variance",
    ops.Covariance: "A covariance",
    ops.Entropy: "An entropy",
    ops.Divergence: "A Kullback–Leibler divergence",
    ops.Derivative: "A derivative",
    ops.Integral: "An integral",
    ops.Sum: "A sum",
}


def work_out(formula: object, assume: object = ()) -> Derivation:
    """Carry out every E, Var, Cov, KL, entropy, diff, Integral and Sum that can be. The page names any that cannot."""
    (problem,), context, symbols = understand([formula], assume)
    if isinstance(problem, (ops.Condition, ops.Law)):
        raise NotationError(f"work_out takes a quantity, such as E[X**2], and `{problem}` is not one")
    title = _TITLES.get(type(problem), "A calculation")
    page = Transformation(None, _with_variables(problem, context), title=title, name="work-out")
    page.symbols = symbols
    page.names.reserve(problem)
    page.accepts |= {name for fact in context.facts for name in fact.free} | problem.free
    left = _solve(page, problem, MOST_DETOURS)
    if page.parts:
        assert page.last_theorem is not None  # each step was proved as it was added
        theorem = page.restored(page.last_theorem)
        page.keep("value", page.line, theorem).box([theorem])
    else:
        page.record("value").conclude()
    return page.say(prose("No closed form was found for {}.", listing(left))) if left else page


def _solve(page: Transformation, problem: Expr, detours: int) -> list[Expr]:
    """Ends the page in a chain to the value, and returns the parts of that which have no closed form."""
    left: list[Expr] = []

    def in_this_case() -> None:
        named = page.parts
        if _solve(page, problem, detours - 1) or page.parts != named:
            raise NotDerivedError("no closed form was found in one of the cases", page)

    def through(part: Expr, name: Expr, rest: Expr) -> None:
        page.name_part(part, name)
        left.extend(_solve(page, rest, detours - 1))

    def others() -> Iterator[Work]:
        if detours:
            yield from under_a_condition(page, problem, in_this_case)
            if not Facts(page.context.facts).is_random(problem):
                yield from (partial(through, *found) for found in page.parts_of(problem))

    with_detours(page, lambda: left.extend(_directly(page, problem)), others)
    return left


def _directly(derivation: Derivation, problem: Expr) -> list[Expr]:
    working = _Working(derivation, problem)
    if working.failures and not working.moves:
        raise next(iter(working.failures.values()))
    try:
        working.write()
    except NotDerivedError as failure:  # the kernel takes no step past an integral that it cannot value
        raise next(iter(working.failures.values()), failure) from None
    asked = [part for part in walk(problem) if part in working.failures]
    return [p for p in walk(derivation.line) if p in working.failures and (p in asked or not isinstance(p, ops.Sum))]


def _with_variables(problem: Expr, context: Context) -> Context:
    """With a variable that follows the first law of each entropy and divergence, for the page to speak of."""
    names = Names(problem, *context.named, *context.facts)
    for part in walk(problem):
        laws = [draw.law for draw in draws_of(context.facts) if not draw.plates]
        if isinstance(part, ops.Information) and part.free <= problem.free and part.law not in laws:
            x = names.variable(*("xzw" if part.variable().is_vector else "XZW"))
            names.reserve(x)
            context = with_draw(context, x.name, part.law)
        if isinstance(part, ops.Divergence) and part.free <= problem.free:
            context = with_valid(context, part.other.family.constraints(part.variable(), part.other.parameters))
    return context


class _Working:
    """The lines from a problem to its value, and the integrals and differentials that are shown before them."""

    def __init__(self, derivation: Derivation, problem: Expr) -> None:
        self.derivation, self.problem, self.line = derivation, problem, problem
        self.moves: list[Move] = []
        self.lemmas: list[tuple[Prose, Expr, list[Move]]] = []  # each with its lead and its first line
        self.failures: dict[Expr, NotDerivedError] = {}
        self._values: list[Prose] = []  # the reasons of the last move, if it only put in values
        for _ in range(MAX_STEPS):
            open_ = (pair for pair in _problems(self.line, derivation.context) if pair[0] not in self.failures)
            if (found := next(open_, None)) is None:
                break
            try:
                self._work_on(*found)
            except Unproved as failure:
                is_hopeless = failure.needs is not None and not failure.needs.free
                reason = NotDerivedError(f"{found[0]} was not shown to have a finite value", derivation)
                self.failures[found[0]] = reason if is_hopeless else applying.explained(failure, derivation)
            except NotDerivedError as failure:
                self.failures[found[0]] = failure

    def write(self) -> None:
        derivation, before = self.derivation, len(self.derivation.steps)
        for lead, first, moves in self.lemmas:
            with suppress(NotDerivedError), derivation.attempt():
                derivation.say(lead).start(first).follow(moves)
        if len(derivation.steps) > before:
            derivation.say("Now for the whole.")
        derivation.start(self.problem)
        *early, last = self.moves or [Move(self.problem, ())]
        try:
            with derivation.attempt():
                derivation.follow([*early, last])
        except NotDerivedError:  # the value can stand without the way there
            derivation.follow([last])
        with suppress(NotDerivedError, Unproved):
            tidy = presented if last.right.has(ops.Moment) and not draws_of(derivation.context.facts) else polished
            derivation.follow([Move(on_one_bar(tidy(last.right, derivation.context)), SIMPLIFY)])
        if derivation.line is self.problem:
            derivation.step(self.problem, "there is nothing to carry out").require_proof()

    def _work_on(self, problem: Expr, context: Context) -> None:
        if isinstance(problem, ops.Derivative):
            self._differentiate(problem, context)
        elif isinstance(problem, ops.Sum) and not self.problem.has(ops.Sum) and not problem.has(ops.Density):
            raise NotDerivedError(f"{problem} is part of a known value")
        elif isinstance(problem, ops.Binder):
            self._show(problem, self._integration(problem, context), context)
        else:
            self._average(problem, context)

    def _put(self, problem: Expr, moves: list[Move], is_value: bool = False) -> None:
        """Go on with these lines in the problem's place. Values that are put in one after another share a line."""
        line = self.line
        hiding: dict[Expr, Expr] = {
            name: name.definition for name in walk(line) if isinstance(name, ops.Let) and problem in walk(name)
        }
        for _ in hiding:
            line = replace(line, hiding)
        kept = {part: part for part in walk(line) if isinstance(part, ops.Conditional) and part.moment is problem}
        if is_value and self._values:
            self.moves.pop()
        self._values = [*dict.fromkeys([*self._values, moves[0].reason])] if is_value else []
        for move in moves:
            self.line = replace(line, kept | {problem: move.right}, tidy=True)
            self.line = tidied(self.line) if is_value else self.line
            reason = prose("; ".join(["{}"] * len(self._values)), *self._values) if is_value else move.reason
            are_alike = sum(str(each[0]).startswith("use the") for each in self._values) > 1
            reason = prose("put in the moments, as the laws give them") if are_alike else reason
            self.moves.append(Move(self.line, reason))

    def _show(self, problem: Expr, moves: list[Move], context: Context) -> None:
        """A long calculation for a part of the line is shown apart, where its symbols have their meaning there."""
        if problem is self.line or context != self.derivation.context or len(moves) == 1:
            self._put(problem, moves)
        else:
            self.lemmas.append(
                (prose("Next we find {}." if self.lemmas else "First we find {}.", problem), problem, moves)
            )
            self._put(problem, [Move(moves[-1].right, prose("put in what was found above"))], is_value=True)

    def _integration(self, problem: Expr, context: Context) -> list[Move]:
        scratch = Derivation(problem, context)
        scratch.names = self.derivation.names
        with scratch.names.hiding_none_of(problem.free - self.line.free):
            if not (steps := applying.integrate(scratch).steps):
                raise NotDerivedError(f"no closed form is in reach for {problem}")
        return [Move(step.right, step.reason) for step in steps]

    def _average(self, problem: Expr, context: Context) -> None:
        asked = self.problem
        is_asked = (
            isinstance(asked, ops.Moment) and isinstance(asked.subject, ops.Symbol) and problem.free == asked.free
        )
        value = averaged(problem, context)  # or Unproved says why there is none
        ways = next_moment.moves(problem, context, self.derivation.names, is_asked or problem is asked)
        for move in (move for move in ways if move.right is not problem):
            if move.right.has(*AVERAGES) or not isinstance(move.right, ops.Binder):
                return self._put(problem, [move])
            with suppress(NotDerivedError):
                return self._show(problem, [move, *self._integration(move.right, context)], context)
        if not self.moves and problem is self.line and (first := next_moment.opening(problem, context)):
            return self._put(problem, [first])
        return self._put(problem, [next_moment.to_value(problem, value, context)], is_value=True)

    def _differentiate(self, problem: ops.Derivative, context: Context) -> None:
        body, x = with_logs_taken(problem.body, context), problem.variable
        if body is not problem.body:
            return self._put(problem, [Move(ops.Derivative(body, x), prose("write out the logarithm of the density"))])
        slope, rules = differentials.slope(body, x, context), differentials.rules_used(body, problem.symbol)
        if not x.shape:
            return self._put(problem, [Move(ops.derivative(body, x), rules), Move(slope, SIMPLIFY)])
        dx = build.symbol(ops.fresh_name(f"d{x.name}", self.problem.free), x.rows, x.cols)

        def along(slope: Expr) -> Expr:
            return (
                ops.Mul(slope, dx) if body.shape else ops.Mul(slope.T, dx) if x.is_vector else ops.Trace(slope.T * dx)
            )

        named = self.derivation.names.abbreviate(body, "f", "g") if size(body) > LONG else body
        moves = [Move(ops.differential(body, x, dx), rules), Move(along(slope), prose("collect, with {} last", dx))]
        self.lemmas.append(
            (prose("Take the differential, for a change {} in {}.", dx, x), along(ops.Derivative(named, x)), moves)
        )
        return self._put(problem, [Move(slope, prose("read the derivative off the differential"))])


def _problems(expr: Expr, context: Context) -> Iterator[tuple[Expr, Context]]:
    """Innermost first, each with the facts that hold where it stands."""
    if not expr.has(*_PROBLEMS, ops.Integral, ops.Sum):
        return
    is_bound = isinstance(expr, ops.Binder) and not expr.variable.shape
    inner = (
        context.assuming(*expr.domain.facts(expr.variable)) if isinstance(expr, ops.Binder) and is_bound else context
    )
    operands = (*expr.moment.args, *expr.given) if isinstance(expr, ops.Conditional) else expr.args
    for k, arg in enumerate(operands):
        yield from _problems(arg, context if k else inner)
    if isinstance(expr, ops.Moment) and not draws_of(context.facts):
        return
    if isinstance(expr, (*_PROBLEMS, ops.Integral)) or (isinstance(expr, ops.Sum) and not expr.has(ops.Indexed)):
        yield expr, context
