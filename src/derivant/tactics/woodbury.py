"""Woodbury's identity, read off a formula as it is written: from a covariance in precision form to its gain form."""

from __future__ import annotations

from derivant.notation import Expr, build, ops, walk
from derivant.notation.rewrite import replace
from derivant.tactics.factoring import inverted, split_scale
from derivant.tactics.gaussians import carried, scaled_matrix
from derivant.tactics.moves import Names


def in_gain_form(expr: Expr, names: Names) -> Expr:
    """With P - P*H.T*inv(H*P*H.T + R)*H*P for each inv(inv(P) + H.T*inv(R)*H), even one that has a name."""

    def rewritten(part: Expr) -> Expr | None:
        match part:
            case ops.Inverse(ops.Add([prior, data]) | ops.Let(ops.Add([prior, data]))) if found := _observation(data):
                spread, (slope, noise) = inverted(prior), found
                if isinstance(split_scale(spread)[1], ops.Inverse) and slope is ops.Identity(slope.rows):
                    return None  # inv(P + R) is no posterior covariance
                total = names.used(carried(slope, spread) + noise)
                gain = names.used(spread * slope.T * build.inverse(total))
                if isinstance(gain, ops.Let):
                    return (ops.Identity(spread.rows) - gain * slope) * spread
                return spread - gain * slope * spread
        return None

    parts = walk(expr, enter=lambda part: not isinstance(part, ops.Let))
    forms = {part: rewritten(part.definition if isinstance(part, ops.Let) else part) for part in parts}
    return replace(expr, {part: form for part, form in forms.items() if form is not None}, tidy=True)


def _observation(precision: Expr) -> tuple[Expr, Expr] | None:
    """The H and R of H.T*inv(R)*H."""
    scale, matrix = split_scale(precision)
    match ops.factors_of(matrix):
        case [ops.Identity() | ops.Inverse()]:
            return ops.Identity(matrix.rows), inverted(precision)
        case [first, *weight, slope] if first is slope.T and not weight[1:]:
            return slope, scaled_matrix(1 / scale, build.inverse(*weight) if weight else ops.Identity(slope.rows))
    return None
