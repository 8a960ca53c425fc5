"""What the sentences around a display may have said of its symbols, as in "H is idempotent".

The checker understands no such fact. It notices that one may have been stated: a word that is not known to be neutral
stands in a sentence with the symbol, or in the reason given for the display. The hint is direct if the grammar ties
the word to the symbol or to the reason.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from derivant.documents.meaning.neutral_words import is_neutral
from derivant.documents.syntax.brackets import split
from derivant.documents.syntax.passages import Passage
from derivant.documents.syntax.tokens import PARAGRAPH, Stream, Token, joined
from derivant.documents.syntax.vocabulary import GREEK, SYNONYMS

_END_OF_SENTENCE = re.compile(r"(?<!\b[a-z]\.[a-z])(?<!\b[Ee]q)[.!?](?=\s|$)|\n\s*\n")
_MARKUP = re.compile(
    r"\\(?:\w*ref|cite\w*|label|(?:sub)*section|chapter|paragraph|title|begin|end|[hv]space|index) ?\*? ?\{[^}]*\}"
    r"|^ *#.*|\{[#.][^}]*\}|</?\w[^<>]*>|\]\([^)]*\)|\[[\^@][^]]*\]|\([\w.:-]*\d[\w.:-]*\)|^ *\d+[.)]|\\[a-zA-Z]+"
    r"|\\?\$\d[\d,.]*\b",  # a price is the value of no symbol
    re.MULTILINE,
)
_CAUSES = {"as", "because", "by", "given", "recall", "since", "using"}
_OPENING_CAUSES = {"for", "in", "under", "with"}
_CONCLUSIONS = {"consequently", "hence", "so", "then", "therefore", "thus", "implies", "means", "follows"}
_ENDS_OF_PHRASE = {",", "a", "an", "the", "of", "to", "for", "in", "on", "with", "by", "from", "we", "that", "and"}
_PRONOUNS = {"it", "its", "they", "their", "them", "these", "this", "both", "each", "all"}
_VERBS = {
    "is",
    "are",
    "be",
    "being",
    "has",
    "have",
    "can",
    "take",
    "takes",
    "add",
    "adds",
    "denote",
    "denotes",
    "which",
}
_FORMULA = "$"  # stands for an inline formula among the words
_FREE_RANGE = re.compile(r"(?:>|\\geq?) ?0$|\\in ?\\\w+ ?\{? ?R\b.*")
_CONSTRAINT = re.compile(r"[<>]|\\(?:in|[lg]eq?|perp|sim)\b|^[-+\d. /]+$|\\pm")
_REMARKS = ("\\text", "\\intertext", "\\tag", "\\footnote")
_LONGEST = 100  # words of one sentence
_NEAR = 3  # sentences before a display


class Word(NamedTuple):
    text: str
    letters: frozenset[str] = frozenset()  # of the symbols that it mentions
    place: str = ""
    line: int = 0
    formula: Passage | None = None

    @property
    def is_telling(self) -> bool:
        return self.text not in (_FORMULA, ",") and not is_neutral(self.text)


Sentence = list[Word]


class Hint(NamedTuple):
    word: Word
    letters: frozenset[str] | None  # None if it may be about any symbol
    is_direct: bool
    least: int = 1  # how many of these symbols a link must have


def letters_of(formula: Passage) -> frozenset[str]:
    """The symbols that an inline formula is about: not a subscript, an argument or the letters of a word."""
    text = "".join(
        f"{SYNONYMS.get(t.text, t.text)} " if t.text.startswith("\\") else SYNONYMS.get(t.text, t.text)
        for t in formula.tokens
    )
    text = re.sub(r"\\(?:text|mathrm|mathbb) \{[^}]*\}|_(?:\{[^}]*\}|\\\w+|\w)", "?", text)
    names = re.findall(r"\\[a-zA-Z]+|[a-zA-Z]", re.sub(r"(?<=[\w}?])\([^()]*\)", "", text))
    return frozenset(name for name in names if name in GREEK or len(name) == 1)


class Hearsay:
    def __init__(self) -> None:
        self._heard: list[Passage] = []  # since the last display
        self._near: list[Hint] = []
        self.letters: set[str] = set()  # of every symbol that the prose has spoken of
        self._earlier: dict[str, Hint] = {}  # "y is binary" may hold for the rest of the document

    def hear(self, passage: Passage) -> None:
        """Take in prose or an inline formula."""
        self._heard.append(passage)

    def take_sentences(self) -> list[Sentence]:
        """Those since the last time."""
        found, self._heard = sentences(self._heard), []
        return found

    def surround(self, display: Passage, before: list[Sentence], after: Sequence[Passage]) -> None:
        """Turn to this display: the sentences before it, the remarks in it, and the words that follow it."""
        following = sentences(after)[:2]
        self.letters.update(*map(_mentioned, (*before, *following)))
        for hint in (hint for sentence in before for hint in _descriptions(sentence)):
            self._earlier |= dict.fromkeys(hint.letters or (), hint._replace(is_direct=False))
        reasons = [*remarks_in(display), *_reasons(before)]
        if following and re.match(r"[\s,.]*(?:[a-z(]|This\b|Here\b)", after[0].start.text):
            reasons += _causes(following[0])
        near = (*before[-_NEAR:], *following)
        self._near = [hint for sentence in near for hint in (*_descriptions(sentence), *_allusions(sentence))]
        self._near += [Hint(word, _mentioned(reason) or None, True) for reason in reasons for word in _telling(reason)]

    def about(self, letters: Iterable[str]) -> list[Hint]:
        """What may have been said of these symbols: one hint for each set of them, and a direct one if there is any."""
        present, found = frozenset(letters), dict[frozenset[str], Hint]()
        earlier = (self._earlier[letter] for letter in sorted(present & self._earlier.keys()))
        for hint in sorted((*self._near, *earlier), key=lambda hint: not hint.is_direct):
            spoken = present if hint.letters is None else present & hint.letters
            if len(spoken) >= hint.least:
                found.setdefault(spoken, hint._replace(letters=spoken))
        return list(found.values())


def sentences(passages: Iterable[Passage]) -> list[Sentence]:
    found: list[Sentence] = [[]]
    for passage in passages:
        place = passage.start.place
        if passage.kind == "inline":
            text = _FREE_RANGE.sub("", joined(passage.tokens))
            text = f"${text[:40]}$" if _CONSTRAINT.search(text) else _FORMULA
            found[-1].append(Word(text, letters_of(passage), place, passage.start.line, passage))
            continue
        for k, part in enumerate(_END_OF_SENTENCE.split(_MARKUP.sub(" ", passage.start.text))):
            if k and found[-1]:
                found.append([])
            for text in re.findall(r"[^\W_]+(?:'\w+)?|,", part):
                if len(text) == 1 and text.isalpha() and text not in "aAI":
                    found[-1].append(Word(_FORMULA, frozenset([SYNONYMS.get(text, text)]), place))
                elif text.lower() in _PRONOUNS and not found[-1] and len(found) > 1:
                    found[-1].append(Word(text.lower(), _mentioned(found[-2]), place))
                else:
                    found[-1].append(Word(text.lower().partition("'")[0], place=place))
    return [sentence[-_LONGEST:] for sentence in found if sentence]


def _mentioned(words: Sentence) -> frozenset[str]:
    return frozenset(letter for word in words for letter in word.letters)


def _telling(words: Sentence) -> list[Word]:
    """The first word that may state a fact, if there is one."""
    return [word for word in words if word.is_telling][:1]


def _clause(words: Sentence) -> Sentence:
    return list(takewhile(lambda word: word.text != "," and word.text not in _CONCLUSIONS, words))


def _is_attribute(word: Word) -> bool:
    return word.text not in _ENDS_OF_PHRASE and not word.text.endswith("ing")


def _descriptions(sentence: Sentence) -> Iterator[Hint]:
    """As in "the binary label y", "y is 0 or 1" and "p and q sum to one"."""
    for k, word in enumerate(sentence):
        if not word.letters or word.text in _PRONOUNS:
            continue
        subject = list(takewhile(lambda word: word.letters or word.text in (",", "and"), sentence[k:]))
        predicate = [] if subject[-1].text == "and" else _clause(sentence[k + len(subject) :])
        attributes = list(takewhile(_is_attribute, sentence[:k][:-3:-1]))
        if predicate and predicate[0].text not in _VERBS:  # its verb, if it has one, must itself be telling
            predicate = predicate if predicate[0].is_telling and subject[-1].text != "," else []
        letters, opening = _mentioned([*subject, *predicate]), [part.text for part in predicate[:2]]
        # "a is the width", like "the width a", seldom says more than a name. "i is the imaginary unit" does.
        is_naming = opening[1:] == ["the"] and not _telling(predicate[3:4])
        yield from (Hint(telling, letters, not is_naming) for telling in _telling([word, *predicate]))
        yield from (Hint(telling, letters, sentence[max(0, k - 2)].text != "the") for telling in _telling(attributes))
        for before, after in pairwise(predicate) if is_naming else ():
            if before.text == "of" and after.letters:  # "a is the square of b" ties the two together
                yield Hint(predicate[2], letters, True, least=2)


def _allusions(sentence: Sentence) -> Iterator[Hint]:
    """Any telling word beside a symbol, or in a statement that names none, such as "The outcome is binary"."""
    letters = _mentioned(sentence)
    if letters or any(word.text in _VERBS for word in sentence):
        yield from (Hint(word, letters or None, False) for word in _telling(sentence))


def _causes(sentence: Sentence) -> list[Sentence]:
    """Such as "since the labels are binary", "by symmetry" and "For a fair coin"."""
    return [
        _clause(sentence[k + 1 :])
        for k, word in enumerate(sentence)
        if word.text in _CAUSES or (k == 0 and word.text in _OPENING_CAUSES)
    ]


def _reasons(before: list[Sentence]) -> list[Sentence]:
    """The grounds that the sentence leading to a display gives for it. Those of "Hence" are the sentence before."""
    if not before:
        return []
    lead = before[-1]
    turn = next((k for k, word in enumerate(lead) if word.text in _CONCLUSIONS), None)
    if turn is None:
        return _causes(lead)
    return [*_causes(lead), lead[:turn], *(before[-2:-1] if turn < 3 else [])]


def remarks_in(display: Passage) -> list[Sentence]:
    return sentences(_remarks(display.tokens))


def _remarks(tokens: Sequence[Token]) -> Iterator[Passage]:
    """The words inside a display. One word alone is a name, as in \\text{Var}."""
    stream = Stream(tokens)
    while stream:
        command = stream.take()
        if SYNONYMS.get(command.text, command.text) in _REMARKS:
            stream.accept("*")
            text = joined(content := stream.argument())
            if re.search(r"[a-z]{3}", text) and not re.fullmatch(r"[\w.-]+", text):
                for k, part in enumerate(split(content, "$")):
                    yield (
                        Passage("inline", command, tuple(part))
                        if k % 2
                        else Passage("prose", command._replace(text=f" {joined(part)} "))
                    )
                yield Passage("prose", command._replace(text=PARAGRAPH))
