"""A report as a page: each link's equation, set by the browser, with its verdict."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape
from itertools import groupby
from pathlib import Path

from derivant.documents.report import Link, Report
from derivant.documents.syntax.grouping import group
from derivant.documents.syntax.mathml import mathml
from derivant.documents.syntax.tokens import Source, tokenize
from derivant.errors import DerivantError

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
section { border-left: 4px solid #bbb; margin: 1rem 0; padding: .1rem 1rem }
.proved, .tested { border-color: #2a7d2e } .refuted { border-color: #c62828; background: #fdf0f0 }
.undecided, .conditional, .unread { border-color: #d89a00 }
math { font-family: "Latin Modern Math", "STIX Two Math", math; font-size: 1.15em }
.equation { overflow: auto hidden; padding: .4rem 0 } .why { color: #444 }
h2 { font-size: 1.2em; overflow-wrap: anywhere } pre { white-space: pre-wrap } p { margin: .3rem 0 }
"""
_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_NAME = re.compile(rf"((?:\\[A-Za-z]+(?:{_BRACED})?|\b[A-Za-z](?=[_^]))(?:[_^](?:{_BRACED}|\\[A-Za-z]+|[\w*]))*)")


def page(report: Report, errors: Sequence[str] = ()) -> str:
    lines = ["<h1>derivant check</h1>", *(f"<p>{escape(line)}</p>" for line in (*errors, *report.summary.splitlines()))]
    numbered = list(enumerate(report.links))
    if refuted := [(k, link) for k, link in numbered if link.fails()]:
        places = (f'<a href="#link-{k}">{escape(link.file.name)}:{link.line}</a>' for k, link in refuted)
        lines.append(f"<p><strong>Refuted:</strong> {', '.join(places)}</p>")
    for file, links in groupby(numbered, key=lambda pair: pair[1].file):
        own = list(links)
        lines += [f"<h2>{escape(str(file))}</h2>", _hints(Report([link for _, link in own]))]
        lines += [_section(link, k) for k, link in own]
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>derivant check</title><style>{_STYLE}</style>"
    )
    return "\n".join([f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>', *lines, "</body></html>"])


def _hints(report: Report) -> str:
    items = "".join(
        f"<li>{' and '.join(f'<code>{escape(comment)}</code>' for comment in comments)}: "
        f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}</li>"
        for (_, comments), lines in report.hints
    )
    return items and f"<details><summary>Declarations that may settle open links</summary><ul>{items}</ul></details>"


def _section(link: Link, number: int) -> str:
    formula = (
        f'<math display="block">{mathml(link.tokens)}</math>' if link.tokens else f"<pre>{escape(link.source)}</pre>"
    )
    notes = [*map(_sentence, (link.message, *link.counterexample.splitlines()))]
    notes += [f"Add <code>{escape(comment)}</code>" for comment in link.comments]
    why = "".join(f'<p class="why">{note}</p>' for note in notes if note)
    return (
        f'<section class="{link.status}"><p id="link-{number}">Line {link.line}: <strong>{link.status}</strong></p>'
        f'<div class="equation">{formula}</div>{why}</section>'
    )


def _sentence(text: str) -> str:
    """What is quoted stays as it is typed, and any other name is set."""
    return "".join(
        f"<code>{escape(part)}</code>"
        if k % 2
        else "".join(_set(piece) if j % 2 else escape(piece) for j, piece in enumerate(_NAME.split(part)))
        for k, part in enumerate(text.split("`"))
    )


def _set(name: str) -> str:
    try:
        return f"<math>{mathml(group(tokenize(Source(Path(), name))))}</math>"
    except DerivantError:
        return escape(name)
