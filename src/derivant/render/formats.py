"""A page in any format."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from derivant.errors import DerivantError
from derivant.notation import ops
from derivant.render import html, tex
from derivant.render.markdown import MarkdownWriter
from derivant.render.page import Chain, Definitions, Page, Result, Step
from derivant.render.terminal import TerminalWriter
from derivant.render.writer import Writer
from derivant.typesetting.setter import Style

FORMATS = ("text", "tex", "md", "html", "json")


def render(page: Page, format: str = "text", standalone: bool | None = None) -> str:
    """Unless `standalone` says otherwise, LaTeX is a fragment for \\input and HTML is a whole document."""
    match format:
        case "text":
            return TerminalWriter(page).write()
        case "md":
            return MarkdownWriter(page).write()
        case "tex":
            if standalone and page.appearance.width is None:
                page = replace(page, appearance=replace(page.appearance, width=tex.PAGE_WIDTH))
            fragment = tex.TexWriter(page).write()
            return tex.document(fragment, tex.packages(fragment), page.appearance.width) if standalone else fragment
        case "html":
            writer = html.HtmlWriter(page)
            body = writer.write()
            return html.STYLE + body if standalone is False else html.document(writer.plain(page.title), body)
        case "json":
            return json.dumps(_page_record(page), indent=2, ensure_ascii=False) + "\n"
    raise DerivantError(f"unknown format {format!r} (use {', '.join(FORMATS)})")


def _page_record(page: Page) -> dict[str, Any]:
    """Formulas are in the text notation, which can be read back."""
    writer, blocks = TerminalWriter(page), page.blocks
    listed = (name for block in blocks if isinstance(block, Definitions) for name in block.named)
    named = (name for name in listed if isinstance(name, ops.Let))
    labels = (step for block in blocks if isinstance(block, Chain) for step in block.steps if step.verdict is None)
    defined = [
        *((name, name.definition) for name in named),
        *((step.left, step.right) for step in labels),
    ]
    return {
        "name": page.name,
        "title": writer.plain(page.title),
        "status": page.status,
        "definitions": [{"name": str(name), "value": str(value)} for name, value in defined],
        "steps": [_step_record(step, writer) for step in page.steps()],
        "results": [str(item) for block in blocks if isinstance(block, Result) for item in block.statements],
    }


def _step_record(step: Step, writer: Writer) -> dict[str, Any]:
    verdict = step.verdict
    assert verdict is not None
    return {
        "left": str(step.left),
        "relation": step.relation,
        "right": str(step.right),
        "varying": [str(variable) for variable in step.varying],
        "latex": writer.unbroken.box(step.right, Style.DISPLAY).tex,
        "reason": writer.plain(step.reason),
        "status": verdict.status,
        "detail": verdict.reason,
        "conditions": verdict.conditions,
        "axioms": verdict.axioms,
        "counterexample": None if verdict.counterexample is None else str(verdict.counterexample),
    }
