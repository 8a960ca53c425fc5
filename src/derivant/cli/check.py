"""`derivant check FILE...`"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from derivant.documents import html
from derivant.documents.check import check_file
from derivant.documents.report import OPEN, Link, Report
from derivant.documents.syntax import markdown
from derivant.errors import DerivantError

_QUIET_LINKS = 200  # a log gets a line of progress after each so many links


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a .tex, .md, .Rmd, .qmd or .ipynb file, or a folder"
    )
    parser.add_argument("--strict", action="store_true", help="also fail on undecided, conditional and unread links")
    parser.add_argument("--require-proof", action="store_true", help="also fail on links that are only tested")
    parser.add_argument(
        "--format", choices=("text", "json", "github", "html"), default="text", help="github: as annotations"
    )
    parser.add_argument("--json", action="store_const", const="json", dest="format", help="the same as --format json")
    parser.add_argument("--verbose", action="store_true", help="print every link, whatever its status")


def run(options: argparse.Namespace) -> int:
    def fails(link: Link) -> bool:
        return link.fails(options.strict) or (options.require_proof and link.status == "tested")

    paths = _expand(options.files)
    progress, links, errors = _Progress(len(paths)), [], []
    for path in paths:
        progress.start(path)
        try:
            found = check_file(path, progress.step).links
        except DerivantError as error:  # one bad file does not hide the findings in the others
            found = []
            errors.append(str(error))
        progress.clear()
        links += found
        for link in found:
            if options.format in ("text", "github") and (options.verbose or fails(link) or link.status in OPEN):
                print(_annotation(link, fails(link)) if options.format == "github" else _text(link, fails(link)))
    report = Report(links)
    passed = report.checked_any and not errors and not any(map(fails, links))
    if options.format == "json":
        listed = [link.as_json() for link in links]
        print(json.dumps({"passed": passed, "summary": report.counts, "links": listed, "errors": errors}, indent=2))
    elif options.format == "html":
        print(html.page(report, errors).encode("ascii", "xmlcharrefreplace").decode())
    elif len(errors) < len(paths):
        print(*report.advice, report.summary, sep="\n")
    for message in errors:
        print(f"derivant: {message}", file=sys.stderr)
    return 2 if errors else 0 if passed else 1


def _expand(given: Sequence[Path]) -> list[Path]:
    paths = []
    for path in given:
        inside = (file for file in path.rglob("*") if file.suffix.lower() in (".tex", *markdown.SUFFIXES))
        visible = (file for file in inside if not any(part[0] == "." for part in file.relative_to(path).parts))
        paths += sorted(visible) if path.is_dir() else [path]
    if not paths:
        raise DerivantError(f"{given[0]} has no .tex or .md file")
    return list(dict.fromkeys(paths))


def _text(link: Link, fails: bool) -> str:
    """In full if it fails, and otherwise without its source."""
    heading, *rest = str(link).splitlines()
    return "\n".join([heading, *(rest if fails else rest[len(link.source.splitlines()) :])])


def _annotation(link: Link, fails: bool) -> str:
    def escaped(text: str, marks: str = "%\r\n") -> str:
        return "".join(f"%{ord(character):02X}" if character in marks else character for character in text)

    level = "error" if fails else "warning" if link.status in OPEN else "notice"
    place = "file=" + escaped(link.file.as_posix(), "%\r\n:,")
    message = escaped("\n".join([link.message or link.status, *link.explanation]))
    return f"::{level} {place},line={link.line},title=derivant%3A {link.status}::{message}"


class _Progress:
    """On standard error: one line that is redrawn in a terminal, and a line now and then in a log."""

    def __init__(self, files: int) -> None:
        self._files, self._started, self._links, self._width = files, 0, 0, 0
        self._path = Path()

    def start(self, path: Path) -> None:
        self._started, self._path = self._started + 1, path

    def step(self, link: Link) -> None:
        self._links += 1
        text = f"checking {self._path.name}:{link.line} (file {self._started} of {self._files}, {self._links} links)"
        if sys.stderr.isatty():
            print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
            self._width = len(text)
        elif self._links % _QUIET_LINKS == 0:
            print(text, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(" " * self._width, end="\r", file=sys.stderr, flush=True)
            self._width = 0
