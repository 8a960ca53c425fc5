"""The user's own commands, expanded with bounded work."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from derivant.documents.syntax.packages import DEFINITIONS
from derivant.documents.syntax.tokens import Source, Stream, Token, joined, tokenize
from derivant.errors import LimitError

MAX_EXPANSION = 20_000  # tokens, for one use of a macro
MAX_GROWTH = 50  # all expansions together, as a multiple of the tokens read
_BUILT_IN = "\0"  # marks the target of a \let, which keeps its meaning when its own name is redefined
_COMMANDS = ("\\newcommand", "\\renewcommand", "\\providecommand", "\\DeclareRobustCommand")
_XPARSE = re.compile(r"\\(?:New|Renew|Provide|Declare)(?:Expandable)?Document(Command|Environment)")


_OPENERS = {"m": "", "b": "b", "s": "*", "o": "[", "O": "[", "g": "{", "G": "{", "d()": "(", "r()": "("}
_CLOSERS = {"[": "]", "{": "}", "(": ")"}
_TESTS = re.compile(r"\\If(NoValue|Value|Boolean)(TF|T|F)")
_ABSENT = "\0absent"  # an optional argument or a star that was not given


class Macro(NamedTuple):
    body: list[Token]
    endings: tuple[str, ...] = ()  # for each argument, the token that ends it; "" for an ordinary argument
    default: list[Token] | None = None  # of an optional first argument
    opening: tuple[str, ...] = ()  # what must follow the name, as the bracket in \def\f(#1){...}
    optional: tuple[tuple[str, list[Token] | None], ...] = ()  # from xparse: what opens each argument, and its default


class Macros:
    def __init__(self) -> None:
        self._known: dict[str, Macro] = {}
        self._allowance = 10 * MAX_EXPANSION

    @staticmethod
    def standard() -> Macros:
        """With the commands of the usual packages."""
        macros = Macros()
        macros._known = dict(_of_packages())
        return macros

    def expand(self, tokens: Iterable[Token]) -> Iterator[Token]:
        """Definitions are learned as they pass. A macro that grows without end is left standing, to be reported."""
        stream = Stream(tokens)
        self._allowance += MAX_GROWTH * len(stream.pending)
        while stream:
            token = stream.take()
            if token.text in self._known:
                yield from self._use(token, stream)
            elif not self._learn(token, stream):
                yield token

    def _use(self, use: Token, stream: Stream) -> list[Token]:
        """The whole expansion of one use. `floor` is how many tokens of the stream are still the document's own."""
        result, work, floor = [], 0, len(stream.pending)
        stream.push([use])
        while len(stream.pending) > floor:
            token = stream.take()
            if test := _TESTS.fullmatch(token.text):
                is_given = joined(stream.argument()) != _ABSENT
                branches = {letter: stream.argument() for letter in test[2]}
                floor = min(floor, len(stream.pending))
                stream.push(branches.get("T" if is_given != (test[1] == "NoValue") else "F", []))
                continue
            if token.text not in self._known:
                result += [] if self._learn(token, stream) else [token._replace(text=token.text.rstrip(_BUILT_IN))]
                continue
            body = _filled(self._known[token.text], token, stream)
            floor, work = min(floor, len(stream.pending)), work + len(body) + 1
            self._allowance -= len(body) + 1
            if self._allowance < 0:
                raise LimitError(f"{use.place}: macros may make a document {MAX_GROWTH} times as long at most")
            if work > MAX_EXPANSION:
                del stream.pending[floor:]
                self._known.pop(use.text, None)
                return [use]
            stream.push(body)
        return result

    def _learn(self, token: Token, stream: Stream) -> bool:
        """Read a definition, if this token opens one."""

        def spelled(*texts: str) -> list[Token]:
            return [token._replace(text=text) for text in texts]

        if token.text in (*_COMMANDS, "\\newenvironment", "\\renewenvironment"):
            stream.accept("*")
            name, count, default = joined(stream.argument()), joined(stream.option() or []), stream.option()
            macro = Macro(stream.argument(), ("",) * (int(count) if count in tuple("123456789") else 0), default)
            if token.text not in _COMMANDS:
                name = self._environment(name, stream.argument())
            elif token.text == "\\providecommand":
                macro = macro if name in _of_packages() else self._known.get(name, macro)
        elif token.text in ("\\NewEnviron", "\\RenewEnviron"):
            name, count, default = joined(stream.argument()), joined(stream.option() or []), stream.option()
            endings = (*("",) * (int(count) if count in tuple("12345678") else 0), f"\\end{{{name.rstrip('*')}}}")
            parts = (spelled("#", str(len(endings))) if part.text == "\\BODY" else [part] for part in stream.argument())
            macro = Macro([piece for part in parts for piece in part], endings, default)
            name = self._environment(name, [])
        elif defined := _XPARSE.fullmatch(token.text):
            name, signature, body = joined(stream.argument()), Stream(stream.argument()), stream.argument()
            closing = stream.argument() if defined[1] == "Environment" else None
            if (optional := _specifiers(signature)) is None:
                return True  # it stays unknown, and is reported where it is used
            endings = tuple(f"\\end{{{name.rstrip('*')}}}" if kind == "b" else "" for kind, _ in optional)
            macro = Macro(body + (closing or []) * any(endings), endings, optional=optional)
            name = name if closing is None else self._environment(name, closing)
        elif token.text in ("\\def", "\\gdef", "\\edef", "\\xdef"):
            name, pattern = joined(stream.argument()), [part.text for part in stream.until("{")]
            marks = [k for k, text in enumerate(pattern) if text == "#"]
            endings = tuple("".join(pattern[k + 2 : k + 3]).strip("#") for k in marks)
            macro = Macro(stream.until("}"), endings, opening=tuple(pattern[: marks[0]] if marks else pattern))
        elif token.text == "\\let":
            name = joined(stream.argument())
            stream.accept("=")
            meaning = stream.argument()
            built_in = [part._replace(text=part.text + _BUILT_IN) for part in meaning]
            macro = self._known.get(joined(meaning), Macro(built_in))
        elif token.text == "\\DeclareMathOperator":
            stream.accept("*")
            name = joined(stream.argument())
            macro = Macro([*spelled("\\operatorname", "{"), *stream.argument(), *spelled("}")])
        elif token.text == "\\DeclarePairedDelimiter":
            name = joined(stream.argument())
            body = [*spelled("\\left"), *stream.argument(), *spelled("#", "2", "\\right"), *stream.argument()]
            macro = Macro(body, ("", ""), default=[], opening=("*",))
        else:
            return False
        if name.startswith("\\") and name != "\\\\":  # a class redefines that only within a title or a heading
            self._known[name] = macro
        return True

    def _environment(self, name: str, closing: list[Token]) -> str:
        """Learn how an environment ends. Returns the token that begins it, which shows no star."""
        self._known[f"\\end{{{name.rstrip('*')}}}"] = Macro(closing)
        return f"\\begin{{{name.rstrip('*')}}}"


@cache
def _of_packages() -> dict[str, Macro]:
    macros = Macros()
    list(macros.expand(tokenize(Source(Path(), DEFINITIONS))))
    return macros._known


def _specifiers(signature: Stream) -> tuple[tuple[str, list[Token] | None], ...] | None:
    """Of xparse's arguments. None if one is of a kind that is not known."""
    found = []
    while signature:
        kind = signature.take().text
        kind += joined([*signature.argument(), *signature.argument()]) if kind in "dr" else ""
        if kind not in ("+", "!"):
            if kind not in _OPENERS:
                return None
            found.append((_OPENERS[kind], signature.argument() if kind in "OG" else None))
    return tuple(found)


def _filled(macro: Macro, use: Token, stream: Stream) -> list[Token]:
    """The body with its arguments, which keep their own lines."""
    for text in macro.opening:
        stream.accept(text)
    arguments = {}
    for k, ending in enumerate(macro.endings):
        opener, default = macro.optional[k] if macro.optional else ("", None)
        if opener in ("*", *_CLOSERS):
            absent = [use._replace(text=_ABSENT)] if default is None else default
            is_given = stream.accept(opener)
            arguments[str(k + 1)] = absent if not is_given else stream.until(_CLOSERS[opener]) if opener != "*" else []
        elif k == 0 and macro.default is not None:
            given = stream.option()
            arguments["1"] = macro.default if given is None else given
        else:
            arguments[str(k + 1)] = stream.until(ending) if ending else stream.argument()
    result: list[Token] = []
    body = Stream(macro.body)
    while body and len(result) <= MAX_EXPANSION:
        token = body.take()
        if token.text == "#" and body.peek() in arguments:
            result += arguments[body.take().text]
        elif token.kind != "directive" and not (token.text == "#" and body.peek() == "#"):
            result.append(token._replace(source=use.source, line=use.line, spaced=token.spaced or not result))
    return result
