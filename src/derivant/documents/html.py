"""A report as a page: each link's equation, set by the browser, with its verdict."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from itertools import groupby

from derivant.documents.report import Link, Report
from derivant.documents.syntax.mathml import mathml

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
section { border-left: 4px solid #999; margin: 1rem 0; padding: 0 1rem; overflow-x: auto }
.proved, .tested { border-color: #2a7d2e } .refuted { border-color: #c62828; background: #fdf0f0 }
.undecided, .conditional, .unread { border-color: #d89a00 }
math { font-size: 1.15em } pre { white-space: pre-wrap } p { margin: .4rem 0 }
"""


def page(report: Report, errors: Sequence[str] = ()) -> str:
    lines = [f"<p>{escape(line)}</p>" for line in (*errors, *report.summary.splitlines(), *report.advice)]
    for file, links in groupby(report.links, key=lambda link: link.file):
        lines += [f"<h2>{escape(str(file))}</h2>", *map(_section, links)]
    head = f'<meta charset="utf-8"><title>derivant check</title><style>{_STYLE}</style>'
    return "\n".join([f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>', *lines, "</body></html>"])


def _section(link: Link) -> str:
    heading = f"<p>Line {link.line}: <strong>{link.status}</strong> {escape(link.message)}</p>"
    notes = "".join(f"<p><code>{escape(line)}</code></p>" for line in link.explanation)
    return f'<section class="{link.status}">{heading}{_equation(link)}{notes}</section>'


def _equation(link: Link) -> str:
    return f'<math display="block">{mathml(link.tokens)}</math>' if link.tokens else f"<pre>{escape(link.source)}</pre>"
