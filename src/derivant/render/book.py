"""Many pages as one book, in LaTeX and HTML, and LaTeX as PDF."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from derivant.errors import DerivantError, NotDerivedError
from derivant.render import html, tex
from derivant.render.page import Page

TITLE = "Derivations in statistics"
SUBTITLE = "Derived, checked and typeset by derivant"
# No page is left nearly empty. The penalty makes TeX ship out a full page before the present one is measured.
_NEXT_ENTRY = r"\par\penalty0 \ifdim\pagetotal>0.5\textheight\clearpage\else\bigskip\fi"
ENGINES = ("pdflatex", "lualatex", "xelatex")


class MissingTexError(DerivantError):
    """There is no TeX, or it lacks a package: no fault of the document's."""


def book_files(pages: Sequence[Page]) -> dict[str, str]:
    """By file name: a fragment for each page, `book.tex`, which inputs them, and `book.html`."""
    files, articles, links = {}, [], []
    body = rf"\title{{{TITLE}}}\author{{{SUBTITLE}}}\date{{}}\maketitle\tableofcontents\clearpage" + "\n"
    for page in pages:
        in_tex, in_html = tex.TexWriter(page), html.HtmlWriter(page)
        files[f"{page.name}.tex"] = in_tex.write()
        listing = rf"\addcontentsline{{toc}}{{subsection}}{{{in_tex.prose(page.title)}}}"
        body += f"{_NEXT_ENTRY}\\setcounter{{equation}}{{0}}{listing}\n\\input{{{page.name}.tex}}\n"
        articles.append(in_html.write())
        links.append(f'<li><a href="#{escape(page.name)}">{in_html.prose(page.title)}</a></li>\n')
    contents = f'<h1>{TITLE}</h1>\n<p>{SUBTITLE}.</p>\n<nav class="derivant"><ol>\n{"".join(links)}</ol></nav>\n'
    return files | {
        "book.tex": tex.document(body, tex.packages("".join(files.values()))),
        "book.html": html.document(TITLE, contents + "".join(articles)),
    }


def find_engine() -> str | None:
    return next(filter(None, map(shutil.which, ENGINES)), None)


def make_pdf(files: Mapping[str, str]) -> bytes:
    """Of `book.tex`, by the first engine that is installed."""
    if engine := find_engine():
        return compile_book(engine, files)[0]
    raise MissingTexError(f"none of {', '.join(ENGINES)} is on PATH")


def compile_book(engine: str, files: Mapping[str, str]) -> tuple[bytes, str]:
    """The PDF of `book.tex`, and TeX's log. TeX runs in a scratch folder, and may not start other programs."""
    command = [engine, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "book.tex"]
    environment = {"SOURCE_DATE_EPOCH": "0"} | os.environ  # the same input then gives the same bytes
    with TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).write_text(content, encoding="utf-8")
        for _ in range(2):  # the second run fills in the contents
            run = subprocess.run(command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
            log = (run.stdout + run.stderr).decode(errors="replace")
            if run.returncode or not Path(scratch, "book.pdf").exists():
                if missing := re.search(r"File `([\w-]+\.(?:sty|cls|def|code\.tex))' not found", log):
                    raise MissingTexError(f"{Path(engine).name} lacks {missing[1]}")
                cause = " ".join(re.findall(r"(?m)^(?:! |l\.\d+ ).*", log)[:2] or log.splitlines()[-1:])
                raise NotDerivedError(f"{Path(engine).name} could not compile book.tex: {cause or 'it gave no reason'}")
        return Path(scratch, "book.pdf").read_bytes(), log
