"""The errors that are the user's to mend."""


class DerivantError(Exception):
    """Base of them all. The message names the cause and, where there is one, the place."""


class NotationError(DerivantError):
    """Text that cannot be read."""


class ShapeError(DerivantError):
    """Shapes that do not fit."""


class LimitError(DerivantError):
    """Input past a stated limit of size, nesting or work."""


class DomainError(DerivantError):
    """Assumptions that no point satisfies, or an argument that breaks one."""


class NotDerivedError(DerivantError):
    """The question is well formed, but its answer could not be established."""
