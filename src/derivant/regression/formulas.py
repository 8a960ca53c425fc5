"""The results of the catalogue's `linear-model`, as text. A test requires them to be the very trees that it derives."""

from derivant.distributions.families import FAMILIES
from derivant.notation.declarations import read_declarations
from derivant.notation.reader import read

CONTEXT = read_declarations(
    [
        "matrix X : n x p",
        "vector Y : n",
        "matrix x : 1 x p",
        "let M = X.T*X",
        "let beta_hat = inv(M)*X.T*Y",
        "let R = norm(Y - X*beta_hat)**2",
        "let nu = n - p",
        "let s_hat = R/nu",
        "let h = x*inv(M)*x.T",
    ]
)
_TEXTS = {
    **{name: name for name in ("R", "nu", "s_hat")},
    "posterior_s": "InvGamma(nu/2, scale=R/2)",
    "posterior_beta": "StudentT(nu, loc=beta_hat, shape=s_hat*inv(M))",
    "predictive": "StudentT(nu, loc=x*beta_hat, scale=sqrt(s_hat*(1 + h)))",
    "predictive_mean": "StudentT(nu, loc=x*beta_hat, scale=sqrt(s_hat*h))",
}
FORMULAS = {name: read(text, CONTEXT, FAMILIES) for name, text in _TEXTS.items()}
