"""Student's t as a scale mixture of normals."""

from derivant.derivation import tactics
from derivant.derivation.derivation import Derivation
from derivant.notation.build import make, probability
from derivant.notation.tree import INFINITY
from derivant.tactics.moves import prose


def student_t_predictive() -> Derivation:
    d = Derivation(assume=["R > 0", "nu > 0", "h >= 0"], title="The predictive distribution is Student's `t`")
    y, s, noise, prior = map(d.formula, ("y", "s", "Normal(m, var=s*(1 + h))", "InvGamma(nu/2, scale=R/2)"))
    d.say(prose("Let {} and {}.", make("follows", y, noise, s), make("follows", s, prior)))
    joint = make("density", y, noise) * make("density", s, prior)
    d.start(make("Integral", joint, s, 0, INFINITY), "integrate the variance out", probability([y]))
    return (
        tactics.integrate(d, y).record("density").conclude().say("The second parameter is the scale, not its square.")
    )
