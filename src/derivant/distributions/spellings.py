"""How other libraries and languages name our families and their parameters. These only word errors.

None is accepted, since the names carry conventions: the second parameter of `dnorm` is sd in R and precision in BUGS.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

# Beyond each family's name, title, spellings and twin in SciPy. In lower case, without punctuation.
_FAMILIES = {
    "Normal": "gaussian gauss mvnormal mvnorm mnorm multinormal multinormalprec mvn",
    "LogNormal": "lnorm",
    "ChiSquared": "chisq chisqr chisquare",
    "InvGamma": "igamma",
    "Laplace": "doubleexponential ddexp",
    "StudentT": "student tdist mvt mvstudentt multistudentt",
    "Dirichlet": "dirch",
    "NegativeBinomial": "negbinomial negbinom",
    "Multinomial": "multinom multi",
    "Wishart": "wish",
    "InvWishart": "iwish",
    "Weibull": "weib",
    "Logistic": "logis",
    "F": "fdist fisher",
}
# Each of our keywords, and those used for it elsewhere.
_KEYWORDS = {
    "sd": "sigma σ std stdev stddev scale sdlog s",
    "var": "variance sigma2 σ2 sigmasq v",
    "cov": "covariance sigma σ",
    "precision": "tau τ prec",
    "mean": "mu μ loc location meanlog m",
    "loc": "mu μ mean location",
    "rate": "lambda lam λ mu μ beta β b",
    "scale": "sigma σ sd theta θ beta β b s",
    "shape": "alpha α a k c",
    "dof": "df nu ν k",
    "dfn": "df1 d1",
    "dfd": "df2 d2",
    "n": "size trials totalcount",
    "r": "n size",
    "p": "prob probs pvals probability weights theta θ pi π w",
    "a": "alpha α shape1",
    "b": "beta β shape2",
    "alpha": "α a concentration",
    "lower": "a low min lb",
    "upper": "b high max ub",
}


def folded(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def is_other_name(name: str, ours: str, spellings: Iterable[str]) -> bool:
    """Whether it names the family, perhaps with R's d, p, q or r before it, or with one of Stan's endings."""
    plain = folded(re.sub(r"_(lpdf|lpmf|pdf|pmf|rng)$", "", name))
    known = {*map(folded, spellings), *_FAMILIES.get(ours, "").split()}
    return plain in known or (plain[:1] in "dpqr" and plain[1:] in known and (len(plain) > 3 or plain in ("dt", "rt")))


def our_keyword(key: str, ours: Sequence[str]) -> str | None:
    plain = folded(key)
    meant = [name for name in ours if plain == name] or [n for n in ours if plain in _KEYWORDS.get(n, "").split()]
    return next(iter(meant or get_close_matches(plain, ours, n=1, cutoff=0.7)), None)
