"""`write s as \\sigma^2` in a document: comments may then say s, and σ² is one name, which can be integrated over."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from derivant.documents.meaning.symbols import Lexicon
from derivant.documents.syntax.brackets import solid, spell
from derivant.documents.syntax.tokens import Token
from derivant.errors import NotationError


class WrittenNames:
    def __init__(self) -> None:
        self._spellings: dict[str, str] = {}
        self._powers: dict[tuple[str, str], str] = {}  # for a letter and its subscript, the power that is a name

    def learn(self, name: str, spelling: str, tokens: Sequence[Token]) -> None:
        first, rest = solid(tokens)[:1], solid(tokens)[1:]
        if not first or first[0].kind != "name" or any(token.text not in ("_", "^", "'") for token in rest):
            raise NotationError(f"`{spelling[:40]}` is not a name")
        self._spellings[name] = spelling
        if re.fullmatch(r"-?\d+", power := _script(rest, "^")):
            self._powers[first[0].text, _script(rest, "_")] = power

    def in_comment(self, text: str) -> str:
        """With each name as it is written. The x between two sizes is no name."""
        names = r"(?<=[\w})])\s+x\s+(?=[\w\\(])|(?<![\w\\])\w+"
        return re.sub(names, lambda found: self._spellings.get(found[0], found[0]), text) if self._spellings else text

    def joined(self, tokens: Sequence[Token], lexicon: Lexicon) -> Sequence[Token]:
        """With each such power as a single token."""
        if not self._powers:
            return tokens
        result, k = list[Token](), 0
        while k < len(tokens):
            token, k = tokens[k], k + 1
            scripts = list(takewhile(lambda script: script.text in ("_", "^"), tokens[k : k + 2]))
            lower = _script(scripts, "_")
            own = lower if (token.text, lower) in self._powers else ""
            power = self._powers.get((token.text, own))
            name = f"{token.text}{f'_{{{own}}}' * bool(own)}^{{{power}}}"
            if power is None or (own != lower and not lexicon.lookup(name).shape):  # else an entry, as σᵢ² is
                result.append(token._replace(inner=tuple(self.joined(token.inner, lexicon))))
            elif _script(scripts, "^") == power:
                entry = [script for script in scripts if script.text == "_" and own != lower]
                result += [token._replace(text=name), *self.joined(entry, lexicon)]
                k += len(scripts)
            else:
                raise NotationError(f"`{spell([token, *scripts])}` has no meaning, since {name} was made one name")
        return tuple(result)


def _script(scripts: Sequence[Token], sign: str) -> str:
    return next((spell(solid(token.inner)) for token in scripts if token.text == sign), "")
