"""The one way to make a Theorem. An import contract keeps this module to the kernel, where each call is a rule."""

from __future__ import annotations

import copyreg
import hashlib
import hmac
import pickle
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from derivant.errors import DerivantError
from derivant.kernel.outcome import Unproved
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, ops
from derivant.notation.draws import depends_through_laws, draws_of


def sealed(statement: Expr, assumptions: Iterable[Expr], provisos: Iterable[Expr], axioms: Iterable[str]) -> Theorem:
    assumptions = tuple(assumptions)
    if isinstance(statement, (ops.Optimum, ops.Proportional)):  # their rules put in values for the variables
        for x in statement.point if isinstance(statement, ops.Optimum) else statement.varying:
            if any(depends_through_laws(statement, name, draws_of(assumptions)) for name in x.free):
                raise Unproved(f"a law depends on {x}: work out the moments first")
    theorem = object.__new__(Theorem)
    object.__setattr__(theorem, "statement", statement)
    for name, items in (("assumptions", assumptions), ("provisos", provisos), ("axioms", axioms)):
        object.__setattr__(theorem, name, tuple(dict.fromkeys(items)))
    return theorem


def inferred(statement: Expr, premises: Sequence[Theorem], *axioms: str, assuming: Iterable[Expr] = ()) -> Theorem:
    """What a rule concludes from these premises. It rests on all that they rest on."""
    assumptions = [*(fact for premise in premises for fact in premise.assumptions), *assuming]
    # More assumptions keep a theorem true, but for `random X`: E[X*Y] == X*E[Y] needs a constant X.
    for fact in (fact for fact in assumptions if isinstance(fact, ops.IsRandom)):
        for premise in (premise for premise in premises if fact not in premise.assumptions):
            parts = (premise.statement, *premise.hypotheses)
            if any(part.has(ops.Moment, ops.Follows) and fact.subject.name in part.free for part in parts):
                raise Unproved(f"{premise.statement} was proved for a constant {fact.subject}")
    provisos = (fact for premise in premises for fact in premise.provisos)
    return sealed(
        statement, assumptions, provisos, (*axioms, *(name for premise in premises for name in premise.axioms))
    )


@cache
def _rules() -> bytes:
    """A digest of the text of the trusted packages, which tells their versions apart."""
    folders = (Path(__file__).parent.parent / name for name in ("kernel", "notation", "distributions", "reals"))
    text = "".join(path.read_text("utf-8") for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(text.encode()).digest()


def _stamp(record: bytes) -> bytes:
    return hmac.digest(_rules(), record, "sha256")


def _saved(theorem: Theorem) -> tuple[Any, ...]:
    """A theorem is pickled as a stamped record, and only this module stamps one.

    So an altered record, or one that another version's rules proved, is no theorem. This is no defence against a
    hostile pickle, and nothing could be: loading one runs whatever code it names.
    """
    record = pickle.dumps((theorem.statement, theorem.assumptions, theorem.provisos, theorem.axioms))
    return _restored, (record, _stamp(record))


def _restored(record: bytes, stamp: bytes) -> Theorem:
    if stamp != _stamp(record):
        raise DerivantError("this pickled theorem was altered, or is from another version of derivant: derive it again")
    return sealed(*pickle.loads(record))


copyreg.pickle(Theorem, _saved)
