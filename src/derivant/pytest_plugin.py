"""Collect the equations of LaTeX and Markdown files as tests, one for each chain.

pytest loads this module in every run, so the checker is imported only once a file is to be collected.
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from derivant.errors import DerivantError

if TYPE_CHECKING:
    from derivant.documents.report import Link


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("derivant", "checking the equations of documents")
    group.addoption("--derivant", action="store_true", help="check the equations in every .tex and .md file collected")
    group.addoption("--derivant-strict", action="store_true", help="fail undecided, conditional and unread links")
    parser.addini("derivant_files", "patterns of the .tex and .md files to check, from the root directory", type="args")
    parser.addini("derivant_strict", "fail undecided, conditional and unread links", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    for pattern in config.getini("derivant_files"):  # a misspelt name must not leave a paper unchecked
        if not any(any(config.rootpath.glob(form)) for form in (pattern, f"**/{pattern}")):
            raise pytest.UsageError(f"derivant_files: no file matches {pattern}")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Document | None:
    config = parent.config
    if file_path.suffix.lower() not in (".tex", ".md"):
        return None
    name = file_path.relative_to(config.rootpath) if file_path.is_relative_to(config.rootpath) else file_path
    patterns = (form for pattern in config.getini("derivant_files") for form in (pattern, pattern.replace("**/", "")))
    if config.getoption("derivant") or any(fnmatch(name.as_posix(), pattern) for pattern in patterns):
        return Document.from_parent(parent, path=file_path)
    return None


class Document(pytest.File):
    def collect(self) -> Iterator[Chain]:
        from derivant.documents.check import check_file

        try:
            links = check_file(self.path).links
        except DerivantError as error:
            raise self.CollectError(str(error)) from None
        chains: dict[int, list[Link]] = {}
        for link in links:
            chains.setdefault(link.chain, []).append(link)
        names: set[str] = set()
        for number, chain in chains.items():
            name = f"{chain[0].file.stem + '-' if chain[0].file != self.path else ''}line-{chain[0].line}"
            yield Chain.from_parent(self, name=f"{name}-chain-{number}" if name in names else name, links=chain)
            names.add(name)


class Chain(pytest.Item):
    def __init__(self, *, links: list[Link], **options: Any) -> None:
        super().__init__(**options)
        self.links = links

    def runtest(self) -> None:
        from derivant.documents.report import OPEN

        strict = self.config.getoption("derivant_strict") or self.config.getini("derivant_strict")
        if failures := [str(link) for link in self.links if link.fails(strict)]:
            pytest.fail("\n".join(failures), pytrace=False)
        for link in self.links:
            if link.status in (*OPEN, "skipped"):  # a chain that was not wholly checked has not passed
                pytest.skip(str(link).splitlines()[0])

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.links[0].file, self.links[0].line - 1, f"{self.path.name}::{self.name}"
