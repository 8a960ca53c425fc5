"""Student's t as a scale mixture of normals."""

from __future__ import annotations

from derivant import work
from derivant.derivation.derivation import Derivation


def student_t_predictive() -> Derivation:
    d = Derivation(assume=["R > 0", "nu > 0", "h >= 0"], title="The predictive distribution is Student's `t`")
    d.say("Let `y | s ~ Normal(m, var=s*(1 + h))` and `s ~ InvGamma(nu/2, scale=R/2)`.")
    joint = "Normal(y | m, var=s*(1 + h))*InvGamma(s | nu/2, scale=R/2)"
    d.start(f"Integral({joint}, (s, 0, oo))", "integrate the variance out", "p(y)")
    return work.integrate(d, "y").record("density").conclude().say("The second parameter is the scale, not its square.")
