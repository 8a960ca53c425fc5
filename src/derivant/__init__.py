"""Derive the algebra of statistics step by step, prove each step, typeset it and evaluate it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from derivant.errors import DerivantError as DerivantError

if TYPE_CHECKING:
    from derivant.derivation.derivation import Derivation as Derivation
    from derivant.derivation.functions import evaluator as evaluator
    from derivant.derivation.verbs import assert_identity as assert_identity
    from derivant.derivation.verbs import complete_square as complete_square
    from derivant.derivation.verbs import integrate as integrate
    from derivant.derivation.verbs import maximize as maximize
    from derivant.derivation.verbs import minimize as minimize
    from derivant.derivation.verbs import prove as prove
    from derivant.derivation.verbs import summation as summation
    from derivant.documents.check import check_file as check_file
    from derivant.models.model import Model as Model
    from derivant.proving.verdict import Verdict as Verdict
    from derivant.regression.fit import regress as regress

__version__ = "0.1.0"

# Each name is imported on first use, so that the command and the pytest plugin start quickly.
_HOMES = {
    **dict.fromkeys(("prove", "assert_identity", "complete_square", "integrate"), "derivation.verbs"),
    **dict.fromkeys(("summation", "minimize", "maximize"), "derivation.verbs"),
    "Derivation": "derivation.derivation",
    "evaluator": "derivation.functions",
    "check_file": "documents.check",
    "Model": "models.model",
    "Verdict": "proving.verdict",
    "regress": "regression.fit",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        value = getattr(import_module(f"derivant.{_HOMES[name]}"), name)
    elif name[0].isupper() and name in import_module("derivant.distributions.families").FAMILIES:
        value = import_module("derivant.numeric.frozen.distribution").constructor(name)
    else:
        raise AttributeError(f"module 'derivant' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *import_module("derivant.distributions.families").FAMILIES})
