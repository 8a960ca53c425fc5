"""The errors that are the user's to mend."""

from typing import Any


class DerivantError(Exception):
    """Base of them all. The message names the cause and, where there is one, the place."""


class NotationError(DerivantError):
    """Text that cannot be read."""


class UnsupportedError(NotationError):
    """Notation that may well have a meaning, such as exp(v) of a vector, but has none here. It refutes nothing."""


class ShapeError(DerivantError):
    """Shapes that do not fit."""


class LimitError(DerivantError):
    """Input past a stated limit of size, nesting or work."""


class DomainError(DerivantError):
    """Assumptions that no point satisfies, or an argument that breaks one."""


class NotDerivedError(DerivantError):
    """The question is well formed, but its answer could not be established. `partial` is the derivation so far."""

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial


class UnprovedStepError(NotDerivedError):
    """A line that was proposed for a page was not proved."""


class RefutedError(DerivantError, AssertionError):
    """A claim that was asserted, or written as a step, does not hold. Test runners count it as a failure."""

    def __init__(self, message: str, verdict: Any = None) -> None:
        super().__init__(message)
        self.verdict = verdict


class RunError(DerivantError):
    """An algorithm broke down on these data, as when a component collapses onto a point."""


class NoClosedFormError(NotDerivedError):
    """A model's question has an answer, but no formula was found for its constant."""
