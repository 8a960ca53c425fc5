"""Three theorems on functions of independent normal variables. They are axioms; the kernel proves their premises."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from derivant.distributions.families import CHI_SQUARED, MULTIVARIATE_NORMAL, NORMAL, STUDENT_T
from derivant.errors import NotationError, NotDerivedError
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import plus, sqrt
from derivant.notation.context import Context
from derivant.notation.ties import with_tied_random
from derivant.proving.decide import almost_surely, decide
from derivant.proving.verdict import Verdict, jointly
from derivant.search.certificates.proposer import workspace

Noise = Mapping[Expr, Expr]  # independent symbols, each with its normal law


def decide_law(subject: Expr, law: Expr, noise: Noise, context: Context, via: Sequence[Expr] = ()) -> Verdict:
    """Whether `subject` follows `law`. For Student's t, `via` is its standard normal and its chi-squared variable."""
    names = {symbol.name for symbol in noise}
    if any(not isinstance(symbol, ops.Symbol) for symbol in noise) or any(
        not isinstance(own, ops.Law) for own in (law, *noise.values())
    ):
        raise NotationError("the noise is given as symbols, each with its law")
    random = with_tied_random(context, subject).having(ops.IsRandom)
    if others := [x for x in random if x.name in subject.free | law.free and x not in noise]:
        raise NotDerivedError(f"{others[0]} is random too, and its law is not given")
    if any(isinstance(part, ops.Moment) and part.free & names for part in walk(subject, *via)):
        raise NotDerivedError(f"work out the moments of the noise in {subject} first")
    if (
        any(own.data not in (NORMAL, MULTIVARIATE_NORMAL) or own.free & names for own in noise.values())
        or law.free & names
    ):
        raise NotDerivedError("the laws must have constant parameters, and those given must be normal")
    rest = Context(context.named, tuple(fact for fact in context.facts if names.isdisjoint(fact.free)))
    if not all(fact in rest.facts or almost_surely(fact, rest) for fact in context.facts):
        raise NotDerivedError("an assumption on a normal symbol would change its law")
    if law.data in (NORMAL, MULTIVARIATE_NORMAL):
        axioms, premises = ["the linear map of a normal vector"], _normal(subject, law, noise, context)[0]
    elif law.data is CHI_SQUARED:
        axioms, premises = ["Cochran's theorem"], _chi_squared(subject, law.args[0], noise, context)[0]
    elif law.data is STUDENT_T and len(via) == 2:
        axioms = ["Cochran's theorem", "the linear map of a normal vector", "Student's ratio"]
        premises = _student(subject, law, via[0], via[1], noise, context)
    else:
        raise NotDerivedError(f"there is no rule that leads to {law}")
    verdicts = [decide(premise, context) for premise in premises]
    for premise, verdict in zip(premises, verdicts, strict=True):
        if verdict.status != "proved":
            return Verdict("undecided", f"the premise {premise} is {verdict.status}", verdict.assumptions)
    joint = jointly(verdicts, axioms)
    return replace(joint, assumptions=(*joint.assumptions, *(ops.Follows(*pair) for pair in noise.items())))


def _constant(expr: Expr, noise: Noise, context: Context) -> Expr:
    """The formula worked out, which must then be free of the noise."""
    value = workspace(context).matrix(expr).tree()
    if any(symbol.name in value.free for symbol in noise):
        raise NotDerivedError(f"{expr} is not constant, so the rule does not apply")
    return value


def _normal(subject: Expr, law: Expr, noise: Noise, context: Context) -> tuple[list[Expr], dict[Expr, Expr]]:
    """mean + sum of B*(e - E[e]) is normal with covariance sum of B*Cov[e]*B.T. Gives the premises and each B."""
    slopes = {}
    for symbol in noise:
        slope = ops.Derivative(subject, symbol)
        slopes[symbol] = _constant(slope.T if subject.shape is None else slope, noise, context)
    mean, covariance = law.args
    return [
        ops.Equal(subject, plus(mean, *(slopes[symbol] * (symbol - own.args[0]) for symbol, own in noise.items()))),
        ops.Equal(
            covariance, plus(*(slopes[symbol] * own.args[1] * slopes[symbol].T for symbol, own in noise.items()))
        ),
        *(ops.IsDefinite(own.args[1]) for own in noise.values()),
    ], slopes


def _chi_squared(subject: Expr, dof: Expr, noise: Noise, context: Context) -> tuple[list[Expr], Expr, Expr]:
    """(e - m).T*A*(e - m) is chi-squared on tr(A*C) if e ~ N(m, C), A = A.T and A*C*A = A. Gives e and A too."""
    involved = [symbol for symbol in noise if symbol.name in subject.free]
    if len(involved) != 1 or not involved[0].is_vector:
        raise NotDerivedError(f"{subject} must be a quadratic form in one normal vector")
    [e] = involved
    mean, c = noise[e].args
    a = _constant(ops.Derivative(ops.Derivative(subject, e), e) / 2, noise, context)
    premises = [
        ops.Equal(subject, (e - mean).T * a * (e - mean)),
        ops.Equal(a, a.T),
        ops.Equal(a * c * a, a),
        ops.IsDefinite(c),
    ]
    return [*premises, ops.Equal(dof, ops.Trace(a * c)), ops.Greater(dof, 0)], e, a


def _student(subject: Expr, law: Expr, z: Expr, v: Expr, noise: Noise, context: Context) -> list[Expr]:
    """Z/sqrt(V/dof), where B*e and e.T*A*e are independent because B*C*A = 0."""
    dof, location, scale = law.args
    of_z, slopes = _normal(z, NORMAL.of(ops.Zero(ONE, ONE), ONE), noise, context)
    of_v, e, a = _chi_squared(v, dof, noise, context)
    return [
        *of_z,
        *of_v,
        ops.Greater(scale, 0),
        ops.Equal(slopes[e] * noise[e].args[1] * a, 0),
        ops.Equal(subject, location + scale * z / sqrt(v / dof)),
    ]
