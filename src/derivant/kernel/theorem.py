"""What the kernel has established."""

from __future__ import annotations

from typing import Any, NoReturn, final

from derivant.notation import Expr


@final
class Theorem:
    """The statement is defined and true wherever the hypotheses hold.

    It cannot be constructed, subclassed or changed. The kernel's rules make it, through `kernel.seal`.
    """

    __slots__ = ("assumptions", "axioms", "provisos", "statement")
    statement: Expr
    assumptions: tuple[Expr, ...]  # the facts that were given. A symbol that they do not call random is a constant.
    provisos: tuple[Expr, ...]  # the facts that the proof added, each of which says that something is not zero
    axioms: tuple[str, ...]

    def __new__(cls, *_: Any, **__: Any) -> Theorem:
        raise TypeError("only the kernel makes a Theorem: call prove")

    def __init_subclass__(cls) -> None:
        raise TypeError("Theorem is sealed")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Theorem cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a Theorem cannot be changed")

    def __copy__(self) -> Theorem:
        return self

    def __deepcopy__(self, _: object) -> Theorem:
        return self

    @property
    def hypotheses(self) -> tuple[Expr, ...]:
        return self.assumptions + self.provisos

    def __repr__(self) -> str:
        return f"{'; '.join(map(str, self.hypotheses))} ⊢ {self.statement}".lstrip()
