"""One formula in LaTeX."""

from derivant.notation import Expr
from derivant.typesetting.printer import Printer
from derivant.typesetting.setter import Style


def latex(expr: Expr, inline: bool = False) -> str:
    """For a display, or with `inline` for running text, where fractions are slashed."""
    return Printer([expr]).box(expr, Style.INLINE if inline else Style.DISPLAY).tex.strip()
