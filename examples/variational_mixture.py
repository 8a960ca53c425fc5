"""The variational mixture of Gaussians: Bishop, Pattern Recognition and Machine Learning, (10.58) to (10.66)."""

import derivant as dv

model = dv.Model(r"""
title: The variational mixture of Gaussians
style: bold, transpose T
write w as \boldsymbol\pi
write M as N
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
let xbar[k] = Sum(r[n, k]*x[n], (n, 1, N))/M[k] for k in 1..K
let S[k] = Sum(r[n, k]*(x[n] - xbar[k])*(x[n] - xbar[k]).T, (n, 1, N))/M[k] for k in 1..K
show m[k] = (beta0*m0 + M[k]*xbar[k])/beta[k]
show W[k] = inv(inv(W0) + M[k]*S[k] + beta0*M[k]/(beta0 + M[k])*(xbar[k] - m0)*(xbar[k] - m0).T)
show E[(x[n] - mu[k]).T*Lambda[k]*(x[n] - mu[k])] = D/beta[k] + nu[k]*(x[n] - m[k]).T*W[k]*(x[n] - m[k])
""")
print(model.variational(together=[["mu", "Lambda"]]))
