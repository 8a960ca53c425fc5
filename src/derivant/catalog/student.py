"""Student's t as a scale mixture of normals."""

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.notation import INFINITY, ops
from derivant.notation.build import probability
from derivant.tactics.moves import prose


def student_t_predictive() -> Derivation:
    d = Derivation(assume=["R > 0", "nu > 0", "h >= 0"], title="The predictive distribution is Student's `t`")
    y, s, noise, prior = map(d.formula, ("y", "s", "Normal(m, var=s*(1 + h))", "InvGamma(nu/2, scale=R/2)"))
    d.say(prose("Let {} and {}.", ops.Follows(y, noise, s), ops.Follows(s, prior)))
    joint = ops.Density(y, noise) * ops.Density(s, prior)
    d.start(ops.Integral(joint, s, 0, INFINITY), "integrate the variance out", probability([y]))
    return (
        applying.integrate(d, y).record("density").conclude().say("The second parameter is the scale, not its square.")
    )
