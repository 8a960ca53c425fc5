"""Three theorems on functions of independent normal variables. They are axioms, and their premises are proved."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from derivant.distributions.families import CHI_SQUARED, MULTIVARIATE_NORMAL, NORMAL, STUDENT_T
from derivant.errors import NotationError, NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import inferred
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, ZERO, Expr, ops, walk
from derivant.notation.build import plus, sqrt
from derivant.notation.context import Context
from derivant.notation.ties import with_tied_random

Noise = Mapping[Expr, Expr]  # independent symbols, each with its normal law
_LINEAR_MAP, _COCHRAN, _STUDENT = "the linear map of a normal vector", "Cochran's theorem", "Student's ratio"


def distributed(
    subject: Expr, law: Expr, noise: Noise, via: Sequence[Expr], prover: Prover, worked_out: Callable[[Expr], Expr]
) -> Theorem:
    """That `subject` follows `law`. `worked_out` proposes the value of a derivative, and is not trusted."""
    if not isinstance(law, ops.Law):
        raise NotationError(f"{law} is not a law")
    normals = _Normals(_moments(noise), worked_out)
    _require_only_noise_varies(noise, [subject, *via], law, prover)
    if law.family in (NORMAL, MULTIVARIATE_NORMAL):
        axioms, premises = [_LINEAR_MAP], normals.linear(subject, *law.parameters)[0]
    elif law.family is CHI_SQUARED:
        axioms, premises = [_COCHRAN], normals.quadratic(subject, *law.parameters)[0]
    elif law.family is STUDENT_T and len(via) == 2:
        axioms, premises = [_COCHRAN, _LINEAR_MAP, _STUDENT], normals.ratio(subject, *law.parameters, *via)
    else:
        raise NotDerivedError(f"there is no rule that leads to {law}")
    theorems = []
    for premise in premises:
        if (theorem := prover(premise)) is None:
            raise Unproved(f"the premise {premise} was not proved")
        theorems.append(theorem)
    return inferred(ops.Follows(subject, law), theorems, *axioms, assuming=[ops.Follows(*p) for p in noise.items()])


def _moments(noise: Noise) -> dict[Expr, ops.Args]:
    laws = {x: law for x, law in noise.items() if isinstance(x, ops.Symbol) and isinstance(law, ops.Law)}
    if len(laws) < len(noise):
        raise NotationError("the noise is given as symbols, each with its law")
    if any(law.family not in (NORMAL, MULTIVARIATE_NORMAL) for law in laws.values()):
        raise NotDerivedError("the laws that are given must be normal")
    return {x: law.parameters for x, law in laws.items()}


def _require_only_noise_varies(noise: Noise, subjects: Sequence[Expr], law: Expr, prover: Prover) -> None:
    context, names = prover.context, {x.name for x in noise}
    mentioned = law.free.union(*(subject.free for subject in subjects))
    for x in with_tied_random(context, subjects[0]).having(ops.IsRandom):
        if x.name in mentioned and x not in noise:
            raise NotDerivedError(f"{x} is random too, and its law is not given")
    if any(isinstance(part, ops.Moment) and part.free & names for part in walk(*subjects)):
        raise NotDerivedError(f"work out the moments of the noise in {subjects[0]} first")
    if any(each.free & names for each in (law, *noise.values())):
        raise NotDerivedError("the laws must have constant parameters")
    rest = Context(context.named, tuple(fact for fact in context.facts if names.isdisjoint(fact.free)))
    if not all(fact in rest.facts or prover.within(rest).almost_surely(fact) for fact in context.facts):
        raise NotDerivedError("an assumption on a normal symbol would change its law")


@dataclass(frozen=True)
class _Normals:
    """The premises of each theorem."""

    moments: Mapping[Expr, ops.Args]  # each symbol's mean and covariance
    worked_out: Callable[[Expr], Expr]

    def _constant(self, expr: Expr) -> Expr:
        value = self.worked_out(expr)
        if any(x.name in value.free for x in self.moments):
            raise NotDerivedError(f"{expr} is not constant, so the rule does not apply")
        return value

    def linear(self, subject: Expr, mean: Expr, covariance: Expr) -> tuple[list[Expr], dict[Expr, Expr]]:
        """mean + the sum of B*(e - E[e]) is normal, with covariance the sum of B*Cov[e]*B.T. Gives each B too."""
        slopes = {e: ops.Derivative(subject, e) for e in self.moments}
        b = {e: self._constant(slope if subject.shape else slope.T) for e, slope in slopes.items()}
        return [
            ops.Equal(subject, plus(mean, *(b[e] * (e - m) for e, (m, _) in self.moments.items()))),
            ops.Equal(covariance, plus(*(b[e] * c * b[e].T for e, (_, c) in self.moments.items()))),
            *(ops.IsDefinite(c) for _, c in self.moments.values()),
        ], b

    def quadratic(self, subject: Expr, dof: Expr) -> tuple[list[Expr], Expr, Expr]:
        """(e - m).T*A*(e - m) is chi-squared on tr(A*C) if e ~ N(m, C), A = A.T and A*C*A = A. Gives e and A too."""
        involved = [e for e in self.moments if e.name in subject.free]
        if len(involved) != 1 or not involved[0].is_vector:
            raise NotDerivedError(f"{subject} must be a quadratic form in one normal vector")
        [e] = involved
        (m, c), a = self.moments[e], self._constant(ops.Derivative(ops.Derivative(subject, e), e) / 2)
        equations = ((subject, (e - m).T * a * (e - m)), (a, a.T), (a * c * a, a), (dof, ops.Trace(a * c)))
        return [*(ops.Equal(*pair) for pair in equations), ops.IsDefinite(c), ops.Greater(dof, 0)], e, a

    def ratio(self, subject: Expr, *parts: Expr) -> list[Expr]:
        """Z/sqrt(V/dof), where B*e and e.T*A*e are independent because B*C*A = 0."""
        dof, location, scale, z, v = parts
        (of_z, b), (of_v, e, a) = self.linear(z, ZERO, ONE), self.quadratic(v, dof)
        independent = ops.Equal(b[e] * self.moments[e][1] * a, 0)
        return [
            *of_z,
            *of_v,
            ops.Greater(scale, 0),
            independent,
            ops.Equal(subject, location + scale * z / sqrt(v / dof)),
        ]
