"""The public verbs. Each takes text or SymPy, and `assume`: a list of declarations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from derivant.derivation import applying
from derivant.derivation.cases import MOST_DETOURS, under_a_condition, with_detours
from derivant.derivation.derivation import Derivation
from derivant.derivation.extremum import optimise
from derivant.derivation.inputs import understand
from derivant.errors import NotationError, RefutedError, ShapeError
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, ops
from derivant.notation.context import Context
from derivant.proving.collector import collecting_afterwards
from derivant.proving.decide import decide
from derivant.proving.verdict import Verdict


def prove(claim: object, assume: object = ()) -> Verdict:
    """Prove or refute a relation. The verdict has `.status`, `.conditions`, `.counterexample` and `.axioms`."""
    try:
        (relation,), context, _ = understand([claim], assume)
    except ShapeError as error:
        understand([], assume)  # a fault in the declarations is an error, not a verdict
        return Verdict("refuted", f"the shapes do not fit: {error}")
    return decide(relation, context)


def assert_identity(claim: object, assume: object = (), *, require_proof: bool = False) -> Verdict:
    """For test suites: raises an AssertionError unless the claim is proved or, without `require_proof`, tested."""
    __tracebackhide__ = True
    verdict = prove(claim, assume)
    if verdict.status != "proved" and (require_proof or not verdict.accepted):
        raise RefutedError(f"{claim} is {'only ' * verdict.accepted}{verdict}", verdict)
    return verdict


def _variable(derivation: Derivation, name: object) -> Expr:
    variable = derivation.formula(name)
    if not isinstance(variable, ops.Symbol):
        raise NotationError(f"the variable must be a symbol, and {variable} is not one")
    return variable


def complete_square(expr: object, variable: object, assume: object = ()) -> Derivation:
    """Rewrite a quadratic in a scalar or a vector as a square plus a constant."""
    derivation = Derivation(expr, assume, title="Completing the square", name="complete-square")
    applying.complete_square(derivation, _variable(derivation, variable))
    return (
        derivation if derivation.steps else derivation.step(derivation.line, "the square is already complete")
    ).conclude()


def integrate(body: object, *limits: Sequence[object], assume: object = ()) -> Derivation:
    """Derive an integral. Each limit is (variable, lower, upper), innermost first."""
    return _evaluate("Integral", body, limits, assume)


def summation(body: object, *limits: Sequence[object], assume: object = ()) -> Derivation:
    """Derive a sum. Each limit is (index, first, last), innermost first."""
    return _evaluate("Sum", body, limits, assume)


@collecting_afterwards()
def _evaluate(op: str, body: object, limits: Sequence[Any], assume: object) -> Derivation:
    if not limits or any(
        isinstance(limit, str) or not hasattr(limit, "__len__") or len(limit) != 3 for limit in limits
    ):
        raise NotationError("limits are written (variable, lower, upper), as in ('x', 0, 'oo')")
    (problem, *parts), context, symbols = understand([body, *(part for limit in limits for part in limit)], assume)
    for variable, lower, upper in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if not isinstance(variable, ops.Symbol) or isinstance(problem, ops.Relation):
            raise NotationError(f"cannot take the {op.lower()} of {problem} over {variable}")
        problem = ops.operator(op)(problem, variable, lower, upper)
    bound = {variable.name for variable in parts[::3]} - problem.free
    context = Context(
        context.named, tuple(fact for fact in context.facts if bound.isdisjoint(fact.free)), context.settings
    )
    page = _Integration(problem, context, title="An integral" if op == "Integral" else "A sum", name=op.lower())
    page.symbols |= symbols

    def work(detours: int) -> None:
        again = partial(work, detours - 1)
        with_detours(
            page,
            lambda: applying.integrate(page.start(problem)),
            lambda: under_a_condition(page, problem, again) if detours else iter(()),
        )

    work(MOST_DETOURS)
    return page.record("value")


class _Integration(Derivation):
    """Whether the value is the density of a named law is found out when the law or the page is first asked for."""

    _finished = False

    def _finish(self) -> None:
        if not self._finished and self.quantities.get("value") is self.line:
            self._finished, value, proved = True, self.line, self.theorems["value"]
            if applying.name_the_law(self):
                self.record("density").keep("value", value, proved, self._grounds)
            self.conclude()

    @property
    def page(self) -> Any:
        self._finish()
        return super().page

    @property
    def law(self) -> Any:
        self._finish()
        return super().law


class Optimisation(Derivation):
    is_global = False  # whether the point is proved the best in the whole range, and not only among its neighbours


def minimize(objective: object, variables: Sequence[object] | object, assume: object = ()) -> Optimisation:
    """Derive the minimum. `.result` is its value, and `.results` also gives each variable's, by name."""
    return _optimum(objective, variables, assume, "minimum")


def maximize(objective: object, variables: Sequence[object] | object, assume: object = ()) -> Optimisation:
    """Derive the maximum. `.result` is its value, and `.results` also gives each variable's, by name."""
    return _optimum(objective, variables, assume, "maximum")


def _optimum(objective: object, variables: object, assume: object, kind: str) -> Optimisation:
    derivation = Optimisation(objective, assume, title=f"A {kind}", name=kind)
    chosen = [
        _variable(derivation, name) for name in (variables if isinstance(variables, list | tuple) else [variables])
    ]
    if derivation.line.shape or not chosen or len(set(chosen)) < len(chosen):
        raise NotationError("an optimum needs a scalar objective and distinct variables")
    if absent := [x for x in chosen if x.name not in derivation.line.free or derivation.context.has(ops.IsInteger, x)]:
        raise NotationError(f"the objective is not a function of a real variable {absent[0]}")
    try:
        found = optimise(derivation, derivation.line, chosen, kind)
    except Unproved as failure:
        raise applying.explained(failure, derivation) from None
    found.keep(derivation, kind)
    derivation.is_global = found.is_global
    if not found.is_global:
        derivation.title = (f"A local {kind}",)
    return derivation
