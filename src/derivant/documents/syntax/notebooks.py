"""A Jupyter notebook as the Markdown of its cells."""

from __future__ import annotations

import json
from collections.abc import Iterator
from json import decoder, scanner
from typing import Any

from derivant.documents.syntax.tokens import Source
from derivant.errors import NotationError

SUFFIX = ".ipynb"


class _Placed(str):
    offset: int


def as_markdown(notebook: Source) -> Source:
    """Each line keeps its number in the file, as far as the file has one string to a line."""
    lines: list[str] = []
    places: dict[int, tuple[int, int]] = {}
    for cell, pieces in _cells(notebook):
        lines += [""] * bool(lines)
        is_open = False
        for piece in pieces:
            line = notebook.line_at(piece.offset)
            lines += [""] * (line - 1 - len(lines)) * (piece is pieces[0])
            for text in piece.splitlines(keepends=True):
                lines.append((lines.pop() if is_open else "") + text.rstrip("\r\n").replace("\0", " "))
                places[len(lines)], is_open = (line, cell), not text.endswith("\n")
    return Source(notebook.path, "\n".join(lines), places)


def _cells(notebook: Source) -> Iterator[tuple[int, list[_Placed]]]:
    def placed(text: str, start: int, strict: bool) -> tuple[str, int]:
        value, end = decoder.scanstring(text, start, strict)  # type: ignore[attr-defined]
        string = _Placed(value)
        string.offset = start
        return string, end

    reader: Any = json.JSONDecoder()
    reader.parse_string = placed
    reader.scan_once = scanner.py_make_scanner(reader)  # type: ignore[attr-defined]
    try:
        for number, cell in enumerate(reader.decode(notebook.text)["cells"], 1):
            if cell["cell_type"] == "markdown":
                pieces = [cell["source"]] if isinstance(cell["source"], str) else list(cell["source"])
                yield number, [piece for piece in pieces if isinstance(piece, _Placed)]
    except json.JSONDecodeError as error:
        raise NotationError(
            f"{notebook.path}:{error.lineno}: this is not JSON, as a notebook is: {error.msg}"
        ) from None
    except (KeyError, TypeError, RecursionError):
        raise NotationError(f"{notebook.path} has no list of cells, as a notebook of format 4 has") from None
