"""Derive the algebra of statistics step by step, prove each step, typeset it and evaluate it."""

from importlib import import_module
from typing import TYPE_CHECKING

from derivant.errors import (
    DerivantError,
    DomainError,
    LimitError,
    NotationError,
    NotDerivedError,
    RefutedError,
    RunError,
    ShapeError,
    UnsupportedError,
)

__version__ = "0.2.0"
__all__ = [  # noqa: RUF022  (by kind)
    "assert_identity", "complete_square", "integrate", "maximize", "minimize", "prove", "summation", "Derivation",
    "work_out", "law_of", "evaluator", "check_file", "Theorem", "Model", "Evaluator", "Law", "Verdict", "regress",
    "DerivantError", "DomainError", "LimitError", "NotationError", "NotDerivedError", "RefutedError", "ShapeError",
    "RunError", "UnsupportedError", "Algorithm",
    "Bernoulli", "Beta", "BetaBinomial", "BetaPrime", "Binomial", "Categorical", "ChiSquared", "Dirichlet",
    "Exponential", "Gamma", "Geometric", "InvGamma", "Laplace", "LogNormal", "Lomax", "NegativeBinomial", "Normal",
    "Pareto", "Poisson", "StudentT", "Uniform", "Cauchy", "F", "GIG", "Gumbel", "HalfNormal", "InvWishart", "Logistic",
    "MatrixNormal", "Multinomial", "TruncatedNormal", "Weibull", "Wishart",
]  # fmt: skip

# Each name is imported on first use, so that the command and the pytest plugin start quickly.
_HOMES = {
    "algorithms.algorithm": ("Algorithm",),
    "derivation.verbs": (
        "assert_identity",
        "complete_square",
        "integrate",
        "maximize",
        "minimize",
        "prove",
        "summation",
    ),
    "derivation.derivation": ("Derivation",),
    "derivation.functions": ("evaluator",),
    "derivation.transformations": ("law_of",),
    "derivation.working_out": ("work_out",),
    "documents.check": ("check_file",),
    "kernel.theorem": ("Theorem",),
    "models.model": ("Model",),
    "numeric.evaluator": ("Evaluator",),
    "numeric.frozen.distribution": ("Law",),
    "proving.verdict": ("Verdict",),
    "regression.fit": ("regress",),
}

if TYPE_CHECKING:
    from derivant.algorithms.algorithm import Algorithm
    from derivant.derivation.derivation import Derivation
    from derivant.derivation.functions import evaluator
    from derivant.derivation.transformations import law_of
    from derivant.derivation.verbs import (
        assert_identity,
        complete_square,
        integrate,
        maximize,
        minimize,
        prove,
        summation,
    )
    from derivant.derivation.working_out import work_out
    from derivant.documents.check import check_file
    from derivant.kernel.theorem import Theorem
    from derivant.models.model import Model
    from derivant.numeric.evaluator import Evaluator
    from derivant.numeric.frozen.distribution import Law
    from derivant.proving.verdict import Verdict
    from derivant.regression.fit import regress

    def _family(*parameters: object, **named: object) -> Law: ...

    Bernoulli = Beta = BetaBinomial = BetaPrime = Binomial = Categorical = ChiSquared = Dirichlet = _family
    Exponential = Gamma = Geometric = InvGamma = Laplace = LogNormal = Lomax = NegativeBinomial = _family
    Normal = Pareto = Poisson = StudentT = Uniform = Cauchy = F = GIG = Gumbel = HalfNormal = InvWishart = _family
    Logistic = MatrixNormal = Multinomial = TruncatedNormal = Weibull = Wishart = _family
else:

    def __getattr__(name: str) -> object:
        if home := next((home for home, names in _HOMES.items() if name in names), None):
            value = getattr(import_module(f"derivant.{home}"), name)
        elif name[0].isupper() and name in import_module("derivant.distributions.families").FAMILIES:
            value = import_module("derivant.numeric.frozen.distribution").constructor(name)
        else:
            hint = "" if name[0] == "_" else import_module("derivant.distributions.families").hint_for(name)
            raise AttributeError(f"module 'derivant' has no attribute {name!r}{hint}")
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
