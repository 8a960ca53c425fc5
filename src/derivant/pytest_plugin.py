"""Collect the equations of LaTeX and Markdown files as tests, one for each chain.

pytest loads this module in every run, so the checker is imported only once a file is to be collected.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from derivant.errors import DerivantError

if TYPE_CHECKING:
    from derivant.documents.report import Link

_LISTED = pytest.StashKey[set[Path]]()
_UNSEEN = pytest.StashKey[set[Path]]()  # listed, and not yet collected


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("derivant", "checking the equations of documents")
    group.addoption("--derivant", action="store_true", help="check the equations in every .tex and .md file collected")
    group.addoption("--derivant-strict", action="store_true", help="fail undecided, conditional and unread links")
    parser.addini("derivant_files", "patterns of the .tex and .md files to check, from the root directory", type="args")
    parser.addini("derivant_strict", "fail undecided, conditional and unread links", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    listed: set[Path] = set()
    for pattern in config.getini("derivant_files"):
        if not (found := _matching(config.rootpath, pattern)):  # a misspelt name must not leave a paper unchecked
            raise pytest.UsageError(f"derivant_files: no file matches {pattern}")
        listed |= found
    config.stash[_LISTED], config.stash[_UNSEEN] = listed, set(listed)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, config: pytest.Config, items: list[pytest.Item]) -> None:
    """A run that names no paths checks every listed file, also where `testpaths` or `norecursedirs` bar the way."""
    if config.args_source is not config.ArgsSource.ARGS:
        for path in sorted(config.stash[_UNSEEN]):
            items += session.genitems(Document.from_parent(session, path=path))


def _matching(root: Path, pattern: str) -> set[Path]:
    """A folder stands for the documents in it, and * also reaches into folders."""
    named = {Path(os.path.normpath(root / name)) for name in glob(pattern, root_dir=root, recursive=True)}
    if "*" in Path(pattern).name:
        named |= {path for path in (root / pattern).parent.rglob(Path(pattern).name) if _is_visible(path, root)}
    inside = {file for path in named if path.is_dir() for file in path.rglob("*") if _is_document(file)}
    return {path for path in named if path.is_file() and (_is_document(path) or "*" not in pattern)} | inside


def _is_visible(path: Path, root: Path) -> bool:
    return not any(part.startswith(".") and part != ".." for part in path.relative_to(root).parts)


def _is_document(path: Path) -> bool:
    from derivant.documents.syntax import markdown

    return path.suffix.lower() in (".tex", *markdown.SUFFIXES)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Document | None:
    config = parent.config
    if file_path in config.stash[_LISTED] or (config.getoption("derivant") and _is_document(file_path)):
        return Document.from_parent(parent, path=file_path)
    return None


class Document(pytest.File):
    def collect(self) -> Iterator[Chain]:
        from derivant.documents.check import check_file

        self.config.stash[_UNSEEN].discard(self.path)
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
