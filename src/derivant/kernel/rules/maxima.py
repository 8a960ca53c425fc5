"""The global maxima of four standard forms. Each rests on one inequality, whose side conditions are proved."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.errors import NotDerivedError
from derivant.kernel.rules.optima import shown
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import inferred
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, ops
from derivant.notation.build import inverse, symbol
from derivant.notation.rewrite import substitute

SQUARES = "the maximum of a concave quadratic"
LOG_DETERMINANT = "the log-determinant inequality"
MEDIAN = "the least sum of distances"
GIBBS = "Gibbs' inequality"


def trace(matrix: Expr) -> Expr:
    return ops.Trace(matrix) if matrix.shape else matrix


def quadratic(x: Expr, left: Expr, right: Expr, linear: Expr, value: Expr, prover: Prover) -> Theorem:
    """tr(x'B) - tr(x'PxA)/2 falls short of its value at v by tr((x - v)'P(x - v)A)/2, if PvA = B.

    P is `left` and A is `right`, both positive definite. For a vector, A is a scalar.
    """
    square = trace(x.T * left * x * right) / 2 if right.shape else right / 2 * ops.Mul(x.T, *ops.factors_of(left * x))
    objective = trace(x.T * linear) - square
    needs = [_positive(left), _positive(right), ops.Equal(left * value * right, linear)]
    return _maximum(objective, x, value, [left, right, linear], needs, SQUARES, prover)


def covariance(x: Expr, count: Expr, scatter: Expr, value: Expr, prover: Prover) -> Theorem:
    """-(n log|x| + tr(inv(x) B))/2 is greatest at B/n, by log|M| <= tr(M) - d for M = inv(x) B/n."""
    objective = -(count / 2) * ops.Log(ops.Det(x)) - ops.Trace(inverse(x) * scatter) / 2
    needs = [ops.Greater(count, 0), ops.IsDefinite(scatter), ops.Equal(count * value, scatter)]
    return _maximum(objective, x, value, [count, scatter], needs, LOG_DETERMINANT, prover, [ops.IsDefinite(x)])


def precision(x: Expr, count: Expr, scatter: Expr, value: Expr, prover: Prover) -> Theorem:
    """(n log|x| - tr(x B))/2 is greatest at n inv(B), by the same inequality for M = x B/n."""
    objective = count / 2 * ops.Log(ops.Det(x)) - ops.Trace(x * scatter) / 2
    needs = [ops.Greater(count, 0), ops.IsDefinite(scatter), ops.Equal(value, count * inverse(scatter))]
    return _maximum(objective, x, value, [count, scatter], needs, LOG_DETERMINANT, prover, [ops.IsDefinite(x)])


def proportions(x: Expr, counts: ops.Vector, total: Expr, prover: Prover) -> Theorem:
    """On the simplex, the sum of c[k] log x[k] is greatest at c/sum(c), if each c[k] is positive."""
    if x.shape != counts.shape or not x.is_vector or counts.variable.name in x.free | total.free:
        raise NotDerivedError(f"{counts} are not the counts for {x}")
    count, plate = counts.body, (counts.variable, counts.lower, counts.upper)
    objective = ops.Sum(count * ops.Log(ops.Entry(x, counts.variable)), *plate)
    needs = [ops.Every(ops.Greater(count, 0), *plate), ops.Equal(ops.Sum(count, *plate), total)]
    domain = simplex_facts(x, prover.context.facts)
    if not domain:
        raise NotDerivedError(f"{x} was not declared to lie in the simplex")
    return _maximum(objective, x, counts.with_body(count / total), [counts], needs, GIBBS, prover, domain)


def median(x: Expr, weight: Expr, points: Expr, index: Expr, prover: Prover) -> Theorem:
    """-c times the sum of |points[i] - x| is greatest at their median, if c is positive."""
    if x.shape or not points.is_vector or index.name in x.free | points.free:
        raise NotDerivedError(f"{points} are not points on the line of {x}")
    objective = -weight * ops.Sum(ops.Abs(ops.Entry(points, index) - x), index, 1, points.rows)
    needs = [ops.Greater(weight, 0), ops.Equal(points, points)]
    return _maximum(objective, x, ops.Median(points), [weight, points], needs, MEDIAN, prover)


def simplex_facts(x: Expr, facts: Sequence[Expr]) -> list[Expr]:
    """Those that put x in the simplex, whatever their index is called; none unless they all are there."""

    def anonymous(expr: Expr) -> Expr:
        if isinstance(expr, ops.Binder):
            index = symbol("#")
            return type(expr)(substitute(expr.body, {expr.variable.name: index}), index, expr.lower, expr.upper)
        return expr.with_args([*map(anonymous, expr.args)]) if isinstance(expr, ops.Equal) else expr

    wanted = set(map(anonymous, ops.SIMPLEX.facts(x))) if x.is_vector and not x.plates else set()
    found = [fact for fact in facts if x.name in fact.free and anonymous(fact) in wanted]
    return found if set(map(anonymous, found)) == wanted else []


def _positive(expr: Expr) -> Expr:
    return ops.IsDefinite(expr) if expr.shape else ops.Greater(expr, 0)


def _maximum(
    objective: Expr,
    x: Expr,
    value: Expr,
    constants: Sequence[Expr],
    needs: Sequence[Expr],
    axiom: str,
    prover: Prover,
    domain: Sequence[Expr] = (),
) -> Theorem:
    """The axiom gives the maximum over the `domain`. The point must satisfy any other facts on x too."""
    facts = prover.context.facts
    if not isinstance(x, ops.Symbol) or any(x.name in part.free for part in (value, *constants)):
        raise NotDerivedError(f"the coefficients and the point must be free of {x}")
    if value.shape != x.shape or not set(domain) <= set(facts):
        raise NotDerivedError(f"{x} does not range over the domain of {axiom}")
    further = [substitute(fact, {x.name: value}) for fact in facts if x.name in fact.free and fact not in domain]
    premises = [shown(fact, prover) for fact in (*needs, *further)]
    if any(x.name in proviso.free for premise in premises for proviso in premise.provisos):
        raise NotDerivedError(f"{axiom} was not shown to apply at every {x}")
    statement = ops.Optimum(objective, x, value, data="maximum")
    return inferred(statement, premises, axiom, assuming=prover.context.about(statement).facts)
