"""From a row of tokens to a nest of them: commands hold their arguments, and brackets their contents.

A bracket's token is spelled as the pair, such as `()`. What changes only the look is dropped here, sizes included,
so a bracket may close on a later row.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from derivant.distributions.families import ALL
from derivant.documents.latex import vocabulary as words
from derivant.documents.latex.tokens import Stream, Token, joined
from derivant.errors import LimitError, NotationError

MAX_NESTING = 40
NORM, ANGLE, SET, FLOOR = "\\|\\|", "\\langle\\rangle", "\\{\\}", "\\lfloor\\rfloor"
_PAIRS = {"(": ")", "[": "]", "\\{": "\\}", "\\langle": "\\rangle", "\\lfloor": "\\rfloor", "\\lceil": "\\rceil"}
_PAIRS |= {"\\lvert": "\\rvert", "\\lVert": "\\rVert"}
_SIDED = {"|": ("\\lvert", "\\rvert"), "\\|": ("\\lVert", "\\rVert"), "<": ("\\langle",) * 2, ">": ("\\rangle",) * 2}
_BARS = {"\\lvert\\rvert": "||", "\\lVert\\rVert": NORM}
BRACKETS = {"{}": ("{", "}"), "||": ("|", "|"), NORM: ("\\|", "\\|")} | {a + b: (a, b) for a, b in _PAIRS.items()}
_TYPED_WORDS = words.WORDS | {name for family in ALL for name in family.spellings if len(name) > 2}
_LAYOUT_ARGUMENT = ("array", "alignat", "alignedat", "IEEEeqnarray")


def group(tokens: Iterable[Token]) -> tuple[Token, ...]:
    return _sequence(Stream(tokens), "", 0)


def spell(tokens: Iterable[Token]) -> str:
    """Grouped tokens as LaTeX again, in the one spelling that names are compared by."""
    text = ""
    for token in tokens:
        if token.text in BRACKETS:
            piece = spell(token.inner).join(BRACKETS[token.text])
        elif token.text in ("^", "_"):
            piece = token.text + braced(spell(token.inner))
        else:
            piece = token.text + spell(token.inner)
        piece = piece.replace("#", "♯")  # the kernel keeps # for its own names
        text += " " * bool(piece[:1].isalpha() and re.search(r"\\[A-Za-z]+$", text[-20:])) + piece
    return text


def braced(text: str) -> str:
    return text if len(text) == 1 else f"{{{text}}}"


def holding(token: Token, text: str, inner: Iterable[Token]) -> Token:
    inner = tuple(inner)
    depth = 1 + max((part.depth for part in inner), default=0)
    _limit(depth)
    return Token(text, token.source, token.line, token.spaced, "", inner, depth)


def split(tokens: Sequence[Token], *marks: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text in marks:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def solid(tokens: Iterable[Token]) -> list[Token]:
    """Without spaces, and without braces around the whole."""
    kept = [token for token in tokens if token.text != "\\,"]
    return solid(kept[0].inner) if len(kept) == 1 and kept[0].text == "{}" else kept


def _limit(depth: int) -> None:
    if depth > MAX_NESTING:
        raise LimitError(f"brackets and commands may nest {MAX_NESTING} deep at most")


def _sequence(stream: Stream, closing: str, depth: int) -> tuple[Token, ...]:
    found: list[Token] = []
    while not stream.accept(closing) if stream else False:
        if font := words.OLD_FONTS.get(stream.peek()):  # it lasts to the end of its group
            found += _styled(stream.take()._replace(text=font), _sequence(stream, closing, depth + 1))
            break
        found += _item(stream, depth)
    return _pair_brackets(_join_marks(found))


def _item(stream: Stream, depth: int) -> list[Token]:
    """The next token with its arguments."""
    _limit(depth)
    token = stream.take()
    text = words.SYNONYMS.get(token.text, token.text)
    token = token._replace(text=text)
    if (len(text) == 1 and text.isalpha()) or text in (*words.GREEK, "\\mathbb{E}"):
        return [token._replace(kind="name")]
    if text == "{":
        inner = _sequence(stream, "}", depth + 1)
        if [part.text for part in inner] == [","] and stream.peek().isdigit():
            return [token._replace(text="{,}")]
        transparent = len(solid(inner)) <= 1 and not any(part.text.isdigit() for part in inner)
        return solid(inner) if transparent else [holding(token, "{}", inner)]
    if text in words.COSMETIC or text in ("\\hspace", "\\intertext"):
        stream.accept("*") if words.COSMETIC.get(text, 1) else None
        for _ in range(words.COSMETIC.get(text, 1)):
            stream.argument()
        return [] if text in words.COSMETIC else [token._replace(text="\\quad" if text == "\\hspace" else "\\\\")]
    if text in words.TRANSPARENT:
        stream.push(stream.argument())
        return []
    if size := words.SIZES.match(text):
        return _delimiter(stream, "".join(filter(None, size.groups()))[:1])
    if text == "\\\\":
        stream.accept("*")
        if stream.peek() == "[" and not re.fullmatch(r"[-\d. ]*(pt|ex|em|mm|cm|in|\\\w+)", _look_inside(stream)):
            return [token]
        stream.option()
    elif text.startswith("\\begin{"):
        return _environment(token, stream, depth)
    elif text == "\\text":
        return _text(token, stream.argument(), depth)
    elif text in ("\\eqref", "\\ref", "\\cref", "\\cite"):
        return [token._replace(text=f"({joined(stream.argument())})", kind="prose")]
    elif text in words.ARITIES:
        return _command(token, stream, depth)
    elif text[1:] in words.WORDS:
        return [token._replace(kind="name")]
    return [token]


def _look_inside(stream: Stream) -> str:
    return joined(stream.pending[-2:-12:-1]).partition("]")[0]


def _delimiter(stream: Stream, side: str) -> list[Token]:
    """What follows \\left, \\right, \\middle or a size, whose first letter `side` is."""
    if not stream or stream.accept("."):
        return []
    token = stream.take()
    text = words.SYNONYMS.get(token.text, token.text)
    if text in _SIDED and side:
        text = "\\mid" if side == "m" else _SIDED[text][side == "r"]
    stream.push([token._replace(text=text)])
    return []


def _argument(command: Token, stream: Stream, depth: int) -> tuple[Token, ...]:
    if stream.accept("{"):
        return _sequence(stream, "}", depth + 1)
    while stream:
        if found := _item(stream, depth + 1):
            return tuple(found)
    raise NotationError(f"`{command.text}` lacks an argument")


def _command(token: Token, stream: Stream, depth: int) -> list[Token]:
    if token.text == "\\mathrm":
        stream.accept("*")
    degree = stream.option() if token.text == "\\sqrt" else None
    arguments = [_argument(token, stream, depth) for _ in range(words.ARITIES[token.text])]
    first = arguments[0]
    if token.text in words.FONTS or token.text in words.ACCENTS:
        return _styled(token, first)
    if token.text == "^" and first and all(part.text == "'" for part in first):
        return list(first)
    if token.text in ("^", "_", "\\substack"):
        return [holding(token, token.text, first)]
    if token.text == "\\boxed":
        return list(first) if any(part.text in words.RELATIONS for part in first) else [holding(token, "{}", first)]
    if token.text == "\\underbrace":
        if stream.peek() in ("^", "_"):
            _argument(stream.take(), stream, depth)
        return [holding(token, "{}", first)]
    if token.text == "\\overset":
        return _annotated(token, first, solid(arguments[1]))
    if degree is not None:
        arguments.append(_sequence(Stream(degree), "", depth + 1))
    return [holding(token, token.text, (holding(token, "{}", argument) for argument in arguments))]


def _annotated(token: Token, note: tuple[Token, ...], base: list[Token]) -> list[Token]:
    """\\overset{note}{base}. A relation keeps its note inside it, and an operator takes it as its subscript."""
    if len(base) == 1 and base[0].text in (*words.RELATIONS, *words.STATEMENTS, *words.ARROWS):
        defines = base[0].text == "=" and words.bare(spell(note)).lower().rstrip(".") in ("def", "delta", "triangle")
        return [holding(token, ":=" if defines else base[0].text, note)]
    if words.bare(spell(base)).replace(" ", "") in words.EXTREMA:
        return [*base, holding(token, "_", note)]
    return [holding(token, token.text, base)]


def _styled(command: Token, inner: Sequence[Token]) -> list[Token]:
    """A font or an accent, folded into the names that it covers: \\hat{\\beta_0} is \\hat{\\beta} with a subscript."""
    style, parts = command.text, solid(inner)
    word = "".join(words.bare(part.text) for part in parts)
    if style == "\\mathrm" and word.rstrip(".") in words.CONNECTIVES:
        return [command._replace(text=word, kind="prose")]
    if style == "\\mathrm" and len(parts) == 1 and word in ("Gamma", "psi", "delta"):
        return [command._replace(text=f"\\mathrm{{{parts[0].text}}}", kind="name")]
    if style in words.FONTS and all(not part.inner and part.text not in words.GREEK for part in parts):
        if style == "\\mathrm" and re.fullmatch(r"d[xyztuvsw]", word):
            return [command._replace(text="\\mathrm{d}", kind="name"), parts[1]]
        typed = all(len(part.text) == 1 or part.text[1:] in (*words.WORDS, "_") for part in parts)
        is_word = re.fullmatch(r"[A-Za-z][A-Za-z\d._]*(-[A-Za-z]{2,})*|1", word) and typed
        if is_word and (style != "\\mathbf" or len(word) == 1 or word in words.WORDS) and style + word != "\\mathrm1":
            return [command._replace(text=f"{style}{{{word.rstrip('.').replace('_', '-')}}}", kind="name")]
    scripts = ("_", "^") if style in ("\\hat", "\\tilde") else ("_",)  # the mean of x^2 is not the square of a mean
    if style in words.ACCENTS and not (parts and parts[0].kind and all(part.text in scripts for part in parts[1:])):
        return [holding(command, style, [holding(command, "{}", parts)])]

    def restyled(part: Token) -> Token:
        if part.kind != "name" or style == "\\mathrm":
            return part
        if style in words.ACCENTS:
            return part._replace(text=f"{style}{{{part.text}}}")
        return part._replace(
            text=re.sub(r"(\\?[A-Za-z]+)(\}*)$", lambda end: f"{style}{{{end[1]}}}{end[2]}", part.text)
        )

    return [restyled(part) for part in parts]


def _text(command: Token, content: list[Token], depth: int) -> list[Token]:
    """One word is a name, as in \\text{Var}. More is prose, and mathematics may stand in it between dollars."""
    text = joined(content)
    if re.fullmatch(r"[A-Za-z][A-Za-z\d.-]*", text) and text.rstrip(".").lower() not in words.CONNECTIVES:
        return [command._replace(text=f"\\mathrm{{{text.rstrip('.')}}}", kind="name")]
    if text in ("", ".", ",", ";"):
        return [command._replace(text=text or "\\,")]
    found: list[Token] = []
    for k, part in enumerate(split(content, "$", "\\(", "\\)")):
        if k % 2:
            found += _sequence(Stream(part), "", depth + 1)
        elif part:
            found.append(command._replace(text=joined(part), kind="prose"))
    return found


def _environment(token: Token, stream: Stream, depth: int) -> list[Token]:
    name = token.text[len("\\begin{") : -1]
    if name in (*words.LAYOUTS, "array") and stream.peek() == "[" and _look_inside(stream) in ("t", "b", "c"):
        stream.option()
    if name in _LAYOUT_ARGUMENT:
        stream.argument()
    inner = _sequence(stream, f"\\end{{{name}}}", depth + 1)
    is_layout = name in words.LAYOUTS or (name == "array" and not depth and _is_layout(inner, stream))
    return list(inner) if is_layout else [holding(token, token.text, inner)]


def _is_layout(rows: tuple[Token, ...], after: Stream) -> bool:
    """An array of equations, rather than a matrix or a list of cases."""
    return after.peek() != "\\right" and any(token.text in words.RELATIONS for token in rows)


def _join_marks(tokens: list[Token]) -> list[Token]:
    """Join what is typed in pieces: `:=`, `\\not=`, `<=`, `...`, `arg max`, and `log(` without its backslash."""
    pairs = {
        (":", "="): ":=",
        ("=", ":"): "=:",
        ("\\not", "="): "\\ne",
        ("\\not", "\\in"): "\\notin",
        ("<", "="): "\\le",
        (">", "="): "\\ge",
    }
    result: list[Token] = []
    for token in tokens:
        last = result[-1].text if result else ""
        if (last, token.text) in pairs:
            result[-1] = result[-1]._replace(text=pairs[last, token.text])
        elif token.text == "." and [part.text for part in result[-2:]] == [".", "."]:
            result[-2:] = [token._replace(text="\\ldots")]
        elif (last, words.bare(token.text)) in (("\\mathbb{V}", "ar"), ("\\mathbb{C}", "ov")):
            result[-1] = result[-1]._replace(text=f"\\mathrm{{{words.bare(last + token.text)}}}")
        elif last == "\\arg" and token.text in ("\\max", "\\min", "\\,"):
            result[-1] = result[-1]._replace(text=last + token.text[1:].strip(","))
        else:
            if token.text in ("(", "["):
                _join_word(result)
            result.append(token)
    return result


def _join_word(before: list[Token]) -> None:
    for length in range(min(len(before), 12), 1, -1):
        letters = before[-length:]
        word = "".join(letter.text for letter in letters).replace("\\mathbb{V}", "V").replace("\\mathbb{C}", "C")
        if len(word) == length and word in _TYPED_WORDS and not any(letter.spaced for letter in letters[1:]):
            before[-length:] = [letters[0]._replace(text=f"\\mathrm{{{word}}}")]
            return


def _pair_brackets(tokens: list[Token]) -> tuple[Token, ...]:
    """A bracket without a partner stays a plain token, for the grammar to report."""
    levels: list[list[Token]] = [[]]
    for token in tokens:
        opening = levels[-1][0].text if len(levels) > 1 else ""
        if token.text in _PAIRS:
            levels.append([token])
        elif token.text == _PAIRS.get(opening) or opening + token.text in ("(]", "[)"):
            first, *inner = levels.pop()
            pair = opening + token.text
            levels[-1].append(holding(first, _BARS.get(pair, pair), _pair_bars(_on_one_row(inner))))
        else:
            levels[-1].append(token)
    return _pair_bars([token for level in levels for token in level])


def _on_one_row(tokens: list[Token]) -> list[Token]:
    """Row breaks inside a bracket are spaces, and a sign that is repeated after one counts once."""
    result: list[Token] = []
    before, is_broken = "", False
    for token in tokens:
        if token.text in ("\\\\", "&", "\\quad", "\\,"):
            result.append(token._replace(text="\\,"))
            is_broken |= token.text == "\\\\"
            continue
        if not (is_broken and token.text == before and before in words.OPERATORS):
            result.append(token)
        before, is_broken = token.text, False
    return result


def _pair_bars(tokens: list[Token]) -> tuple[Token, ...]:
    """Bars that do not say which side they are on. One that has no partner conditions, or evaluates."""
    left = {bar: sum(token.text == bar for token in tokens) for bar in ("|", "\\|")}
    if not any(left.values()):
        return tuple(tokens)
    levels: list[list[Token]] = [[]]
    for k, token in enumerate(tokens):
        if token.text not in left:
            levels[-1].append(token)
            continue
        left[token.text] -= 1
        is_open = len(levels) > 1 and levels[-1][0].text == token.text
        before = next((part.text for part in reversed(levels[-1]) if part.text != "\\,"), "")
        wants_operand = before in ("", "|", "\\|", ",", ";", "\\mid", *words.OPERATORS, *words.RELATIONS)
        wants_operand |= words.bare(before) in words.FUNCTIONS
        scripted = tokens[k + 1 : k + 2] and tokens[k + 1].text in ("_", "^")
        if is_open and not wants_operand:
            first, *inner = levels.pop()
            doubled = len(solid(inner)) == 1 and solid(inner)[0].text == "||"
            levels[-1].append(
                holding(first, NORM, solid(inner)[0].inner) if doubled else holding(first, token.text * 2, inner)
            )
        elif left[token.text] and not scripted and (wants_operand or left[token.text] % 2):
            levels.append([token])
        else:
            levels[-1].append(token)
    return tuple(token for level in levels for token in level)
