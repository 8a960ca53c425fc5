"""Check every chain of equations in a LaTeX or Markdown file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path

from derivant.documents.chains import Chain
from derivant.documents.directives import Directive
from derivant.documents.knowledge import Knowledge
from derivant.documents.latex.grouping import group, solid
from derivant.documents.latex.layout import Statement, statements
from derivant.documents.latex.macros import Macros
from derivant.documents.latex.tokens import Token, leaves
from derivant.documents.latex.vocabulary import RELATIONS
from derivant.documents.passages import MARKDOWN, Passage, read_passages
from derivant.documents.report import Link, Outcome, Report
from derivant.errors import DerivantError

_WHERE = re.compile(r"[\s,]*(?:\\noindent\s*)?(?:where|with|in which|here)\b", re.IGNORECASE)
_END_OF_SENTENCE = re.compile(r"[.!?](\s|$)|\S\s*\n\s*\n\s*\S")
_SOLVING = re.compile(
    r"\b(solv\w+|solutions?|suppos\w+|assum\w+|constrain\w+|subject to|setting|set|equating|if|when(ever)?|requir\w+"
    r"|conditions?|satisf\w+|roots?|such that|hypothes\w+|must)\b[^.!?]*$",
    re.IGNORECASE,
)
_MOST_LINES = 6  # of source, quoted for one link


def check_file(path: str | PathLike[str], progress: Callable[[Link], object] | None = None) -> Report:
    """The status of each link in the file and in those that it takes in. `progress` is told of each as it is found."""
    links = []
    for link in _Document(Path(path)).links():
        links.append(link)
        if progress:
            progress(link)
    return Report(links)


class _Document:
    def __init__(self, path: Path) -> None:
        self._macros = Macros()
        self._comment = "<!-- derivant: {} -->" if path.suffix.lower() in MARKDOWN else "% derivant: {}"
        self._passages = list(read_passages(path, self._macros))
        self._known = Knowledge()
        self._skip = False
        self._count = 0
        self._last: Chain | None = None  # the chain that a display may continue
        self._examples: list[Chain] = []  # values given in prose, as in "for n = 1", which hold for one display

    def links(self) -> Iterator[Link]:
        for k, passage in enumerate(self._passages):
            if passage.kind == "directive":
                self._obey(passage.start)
            elif passage.kind == "inline":
                self._learn(passage)
            elif passage.kind == "unread":
                yield self._single(passage.start, Outcome("unread", passage.start.text))
            elif passage.kind == "display":
                yield from self._display(k)
                for chain in self._examples:
                    chain.forget_numbers()
                self._examples = []

    def _obey(self, comment: Token) -> None:
        directive = Directive(comment, self._macros)
        if directive.word == "skip":
            self._skip = True
        elif directive.word == "reset":
            self._known, self._last = Knowledge(self._known.complete), None
        else:
            directive.apply(self._known)

    def _learn(self, passage: Passage) -> None:
        if any(token.text in ("=", "\\sim", "\\in", "^", "\\equiv", "\\coloneqq") for token in passage.tokens):
            try:
                found = statements(group(token for token in passage.tokens if not token.kind))
            except DerivantError:
                return  # only displays are checked
            for statement in found:
                if statement.role != "condition" and not statement.is_range:
                    chain = Chain(statement, self._known)
                    chain.learn()
                    self._examples += [chain] * (passage.kind == "inline")

    def _where_clause(self, k: int) -> Iterator[Passage]:
        """The formulas of a sentence that goes on after display k with "where"."""
        following = self._passages[k + 1 : k + 40]
        if following and following[0].kind == "prose" and _WHERE.match(following[0].start.text):
            for passage in following:
                if passage.kind == "directive" or (
                    passage.kind == "prose" and _END_OF_SENTENCE.search(passage.start.text)
                ):
                    return
                if passage.kind != "prose":
                    yield passage
                if passage.kind == "display":
                    return

    def _display(self, k: int) -> Iterator[Link]:
        passage = self._passages[k]
        comments = [token for token in passage.tokens if token.kind == "directive"]
        varying = [comment for comment in comments if Directive(comment, self._macros).word == "varying"]
        for comment in comments:
            self._obey(comment) if comment not in varying else None
        if self._skip:
            self._skip, self._last = False, None
            yield self._single(passage.start, Outcome("skipped"))
            return
        try:
            tokens = group(token for token in passage.tokens if not token.kind)
        except DerivantError as error:
            self._last = None
            yield self._single(passage.start, Outcome("unread", str(error)))
            return
        is_one_formula = any("multline" in token.text for token in (passage.start, *passage.tokens))
        found = statements(tokens, is_one_formula)
        for clause in self._where_clause(k):
            self._learn(clause)
        for statement in found:
            if statement.role == "aside":
                Chain(statement, self._known).learn()
        before = self._passages[k - 1].start.text[-200:] if k and self._passages[k - 1].kind == "prose" else ""
        signs = ["the text suggests that it is an equation to be solved or assumed"] * bool(_SOLVING.search(before))
        yield from self._chains(found, signs, varying)

    def _chains(self, found: list[Statement], signs: list[str], varying: list[Token]) -> Iterator[Link]:
        judged: list[tuple[int, Statement, list[Outcome]]] = []
        for statement in found:
            if statement.role == "condition":
                continue
            if not statement.marks:
                if any(
                    token.text in RELATIONS
                    for token in leaves(statement.tokens)
                    if statement.tokens[0].depth and len(solid(statement.tokens)) == 1
                ):
                    yield self._single(
                        statement.tokens[0], Outcome("unread", f"cannot read `{statement.tokens[0].text}`")
                    )
                continue
            continues = not solid(statement.sides[0]) and self._last is not None
            if continues and self._last and self._last.sides:
                statement.tokens[:0] = self._last.sides[-1].tokens
            chain = Chain(statement, self._known, signs, self._last if continues else None)
            outcomes = []
            links = chain.outcomes()
            for mark in statement.marks[: len(chain.relations)]:
                while varying and varying[0].line < mark.line:
                    self._obey(varying.pop(0))
                outcomes.append(next(links))
            next(links, None)
            self._count += bool(outcomes) and not continues
            self._last = chain if statement.role == "claim" else self._last
            judged.append((self._count, statement, outcomes))
        for comment in varying:
            self._obey(comment)
        unproved = sum(not outcomes[0].accepted for _, _, outcomes in judged if outcomes)
        for number, statement, outcomes in judged:
            for place, (mark, right, outcome) in enumerate(
                zip(statement.marks, statement.sides[1:], outcomes, strict=False)
            ):
                if outcome.status == "refuted" and not place and unproved > 1 and not self._known.complete:
                    outcome = Outcome("undecided", "not true in general, but it stands among equations being solved")
                yield self._link(solid(right) or [mark], outcome, number)

    def _single(self, token: Token, outcome: Outcome) -> Link:
        self._count += 1
        return self._link([token], outcome, self._count)

    def _link(self, tokens: Sequence[Token], outcome: Outcome, chain: int) -> Link:
        first = tokens[0]
        last = max(token.line for token in leaves(tokens) if token.source is first.source)
        lines = range(first.line, min(last + 1, first.line + _MOST_LINES))
        source = "\n".join(first.source.line(number).strip()[:400] for number in lines)
        comments = tuple(map(self._comment.format, outcome.declare))
        return Link(
            first.source.path, first.line, outcome.status, outcome.message, source, chain, outcome.verdict, comments
        )
