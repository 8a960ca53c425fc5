"""The variational mixture of Gaussians: Bishop, Pattern Recognition and Machine Learning, (10.58) to (10.66)."""

import derivant as dv

model = dv.Model(r"""
title: The variational mixture of Gaussians
style: bold, transpose T
write w as \boldsymbol\pi
positive vector alpha0 : K
vector m0 : D
spd W0 : D
beta0 > 0
nu0 > D - 1
w ~ Dirichlet(alpha0)
Lambda[k] ~ Wishart(nu0, scale=W0) for k in 1..K
mu[k] ~ Normal(m0, cov=inv(beta0*Lambda[k])) for k in 1..K
z[n] ~ Categorical(w) for n in 1..N
x[n] ~ Normal(mu[z[n]], cov=inv(Lambda[z[n]])) for n in 1..N
observe x
""")
print(model.variational(together=[["mu", "Lambda"]]))
