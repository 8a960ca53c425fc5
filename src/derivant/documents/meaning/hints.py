"""The comments that would declare what was guessed."""

from __future__ import annotations

from derivant.documents.meaning.guesses import Problem
from derivant.documents.meaning.reading import PLACE
from derivant.documents.meaning.symbols import Lexicon
from derivant.notation import ONE, symbols


def declared_shapes(problem: Problem, lexicon: Lexicon) -> str:
    """One comment for each shape, with sizes that fit each other."""
    members = {whole.name: template for template, whole in problem.sequences}
    named: dict[tuple[str, str], list[str]] = {}
    for part in (part for part in symbols(*problem.sides) if part.shape and part.name not in lexicon.declared):
        name, axes, plates = part.name, [*map(str, part.axes)], ""
        if name in members:
            indices = "ij"[: members[name].count(PLACE)]
            if members[name].partition("_")[2] not in (PLACE, f"{{{PLACE * 2}}}"):
                return ""
            if len(axes) > len(indices):
                name = f"{members[name].partition('_')[0]}_{indices if len(indices) == 1 else '{ij}'}"
                plates = " for " + ", ".join(f"{index} in 1..{axes.pop(0)}" for index in indices)
        elif part.rows is ONE:
            axes = ["1", str(part.cols)]
        named.setdefault(("vector" if len(axes) == 1 else "matrix", " x ".join(axes) + plates), []).append(name)
    return " and ".join(f"`derivant: {kind} {', '.join(names)} : {size}`" for (kind, size), names in named.items())
