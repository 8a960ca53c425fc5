"""Derive the Kullback-Leibler divergence between two normals, then evaluate it."""

import derivant as dv

p, q = "Normal(x | m1, sd=s1)", "Normal(x | m2, sd=s2)"
d = dv.integrate(f"{p}*log({p}/{q})", ("x", "-oo", "oo"), assume=["positive s1, s2"])
print(d)
print(d.evaluator()(m1=0, s1=1, m2=[0, 1, 2], s2=2))
