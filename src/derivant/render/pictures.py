"""Matplotlib's figures as the content of files."""

from io import BytesIO
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from derivant.errors import DerivantError


def require_picture(path: Path) -> None:
    if _kind(path) not in FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}:  # pgf runs the labels as TeX
        raise DerivantError(f"{path}: a plot's name must end in a picture's type, such as .png, .svg or .pdf")


def picture(figure: Figure, path: Path) -> bytes:
    """The content for a file of this name."""
    figure.savefig(content := BytesIO(), format=_kind(path))
    return content.getvalue()


def _kind(path: Path) -> str:
    return path.suffix[1:].lower()
