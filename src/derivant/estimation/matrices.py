"""The maximum of a quadratic in a vector or a matrix, and of a Wishart kernel in a positive definite matrix."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce

from derivant.estimation.stage import NoClosedFormError, Stage
from derivant.estimation.terms import Term, merged, total, transposed
from derivant.kernel.rules import maxima, stages
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, TWO, Expr, build, ops
from derivant.notation.ops import rational
from derivant.notation.plates import Plate
from derivant.tactics.factoring import Product
from derivant.tactics.moves import Move, prose
from derivant.tactics.presenting import ordered_sum, scaled, shortest
from derivant.tactics.stationary import presented

Word = tuple[Expr, ...]


@dataclass(frozen=True)
class Piece:
    """scale * word, summed over the plates."""

    scale: Expr
    word: Word
    plates: tuple[Plate, ...]

    @property
    def indices(self) -> set[str]:
        return {index.name for index, _, _ in self.plates}


def _sum(pieces: list[Piece], size: Expr) -> Expr:
    """Of pieces that are all matrices, or for size 1 all scalars. The empty word is the identity of that size."""
    like = merged(Term(p.scale, build.times(*p.word) if p.word else ops.Identity(size), p.plates) for p in pieces)
    parts = [(scaled if t.core.shape else build.times)(t.coefficient, t.core) for t in like]
    return ordered_sum([total(part, term.plates) for part, term in zip(parts, like, strict=True)])


def _word(stage: Stage, core: Expr) -> Word:
    """The letters of a trace. (x'a)(x'b) is x'ab'x."""
    x, words = stage.x, []
    for base, power in Product.of(core).powers.items():
        if not isinstance(base, ops.Trace) or power not in (ONE, TWO):
            raise NoClosedFormError(f"{core} is of no standard form in {x}")
        words += [ops.factors_of(base.matrix)] * (1 if power is ONE else 2)
    if len(words) == 2 and x.is_vector:
        first, second = (_from(x.T, word) for word in words)
        return first + transposed(second)
    if len(words) != 1:
        raise NoClosedFormError(f"{core} is of no standard form in {x}")
    return words[0]


def _from(letter: Expr, word: Word) -> Word:
    """A word with the same trace that begins with this letter."""
    for choice in (word, transposed(word)):
        if letter in choice:
            return choice[choice.index(letter) :] + choice[: choice.index(letter)]
    raise NoClosedFormError(f"{build.times(*word)} is of no standard form in {letter}")


def _piece(stage: Stage, term: Term, factor: int, word: Word) -> Piece:
    if any(stage.x.name in letter.free for letter in word):
        raise NoClosedFormError(f"{term.core} is of no standard form in {stage.x}")

    def plain(letter: Expr) -> Expr:
        is_turned = isinstance(letter, ops.Transpose) and letter.rows is letter.cols
        return letter.T if is_turned and stage.prover.follows(ops.IsSymmetric(letter.T)) else letter

    return Piece(Product.of(factor * term.coefficient, distribute=False).tree(), tuple(map(plain, word)), term.plates)


def _common_scale(pieces: list[Piece]) -> Expr:
    """The factors, other than numerals, that all the pieces share and that no sum runs over."""
    indices = set[str]().union(*(piece.indices for piece in pieces))
    shared = reduce(
        lambda a, b: {base: k for base, k in a.items() if b.get(base) is k},
        (Product.of(piece.scale, distribute=False).powers for piece in pieces),
    )
    return Product({b: k for b, k in shared.items() if rational(b) is None and b.free.isdisjoint(indices)}).tree()


def quadratic(stage: Stage, terms: list[Term]) -> Theorem:
    """As tr(x'B) - tr(x'PxA)/2, with what B and P have in common kept in front of both."""
    page, x = stage.page, stage.x
    linear, lefts, rights = list[Piece](), list[Piece](), list[Piece]()
    for term in terms:
        word = _from(x.T, _word(stage, term.core))[1:]
        if x in word:
            lefts.append(_piece(stage, term, -2, word[: word.index(x)]))
            rights.append(_piece(stage, term, -2, word[word.index(x) + 1 :]))
        else:
            linear.append(_piece(stage, term, 1, word))
    if not lefts or not linear:
        raise NoClosedFormError(f"the objective is not a quadratic in {x} with a term of each degree")
    scale = _common_scale(linear + lefts)
    linear, lefts, rights = (
        [replace(p, scale=Product.of(p.scale, 1 / scale, distribute=False).tree()) for p in pieces]
        for pieces in (linear, lefts, rights)
    )
    shared = lefts[0].word
    if all(p.word == shared and not any(letter.free & p.indices for letter in shared) for p in lefts):
        weight = build.times(*shared) if shared else ops.Identity(x.rows)
        is_factor = all(p.word[: len(shared)] == shared and p.word[len(shared) :] for p in linear)
        linear = [replace(p, word=p.word[len(shared) :]) for p in linear] if is_factor else linear
        gram, moment = _sum(rights, x.cols), _sum(linear, x.rows)
        gram = gram if gram.shape else stage.with_statistics_named(gram)
        if gram.shape:
            gram, moment = stage.name(gram, "A", "G", "M"), stage.name(moment, "B", "C", "D")
        formula = moment * build.inverse(gram) if gram.shape else scaled(1 / gram, moment)
        left, right = scaled(scale, weight), gram
        whole = scaled(scale, weight * moment if is_factor else moment)
        formula, needed = formula if is_factor else build.inverse(weight) * formula, [gram] + [weight] * bool(shared)
    elif not any(piece.word for piece in rights):
        gram, moment = _sum(lefts, x.rows), _sum(linear, x.rows)
        gram = stage.name(gram, "A", "G", "M") if isinstance(gram, ops.Add | ops.Sum) else gram
        left, right, whole = scaled(scale, gram), ops.Identity(x.cols), scaled(scale, moment)
        formula, needed = build.inverse(gram) * moment, [gram]
    else:
        raise NoClosedFormError(f"{x} is multiplied on both sides, in several ways")
    for part in (scale, *needed):
        stage.require(ops.IsDefinite(part) if part.shape else ops.Greater(part, 0))
    value = stage.value(formula)
    optimum = maxima.quadratic(x, left, right, whole, value, stage.prover)
    gradient = ops.Derivative(stage.show_terms(stages.statement_of(optimum).objective), x)
    slope = whole - left * x * right if right.shape else whole - scaled(right, left * x)
    page.start(gradient).follow([Move(slope, prose("differentiate in {}", x))])
    page.say("It vanishes at").display(value)
    page.say(prose("The quadratic is concave, so this is the global maximum in {}.", x))
    return optimum


def definite(stage: Stage, terms: list[Term]) -> Theorem:
    """As a covariance, -(n log|x| + tr(inv(x) B))/2; or as a precision, (n log|x| - tr(x B))/2."""
    page, x = stage.page, stage.x
    logs = [term for term in terms if term.core is ops.Log(ops.Det(x))]
    words = [(term, _word(stage, term.core)) for term in terms if term not in logs]
    letter = x if any(x in word or x.T in word for _, word in words) else ops.Inverse(x)
    if not logs or not words:
        raise NoClosedFormError(f"the objective is of no standard form in {x}")
    count = _sum([Piece((2 if letter is x else -2) * term.coefficient, (), ()) for term in logs], ONE)
    count = stage.with_statistics_named(count)
    count = shortest(count, presented(count, page.context, x))
    pieces = [_piece(stage, term, -2, _from(letter, word)[1:]) for term, word in words]
    scatter = stage.name(_sum(pieces, x.rows), "B", "C", "D")
    formula = scaled(count, build.inverse(scatter)) if letter is x else scaled(1 / count, scatter)
    stage.require(ops.Greater(count, 0))
    rule = maxima.precision if letter is x else maxima.covariance
    assumed = stage.prover.assuming(ops.IsDefinite(scatter))
    value = stage.value(formula)
    named = stage.show_terms(stages.statement_of(rule(x, count, scatter, value, assumed)).objective)
    stage.require(ops.IsDefinite(scatter))
    ratio = stage.name(letter * (build.inverse(value) if letter is x else value), "M", "H")
    page.say("Write").display(value, ratio)
    gap = count / 2 * (ops.Trace(ratio) - x.rows - ops.Log(ops.Det(ratio)))
    stage.show_gap(named, value, gap)
    bound = ops.AtMost(ops.Log(ops.Det(ratio)), ops.Trace(ratio) - x.rows)
    page.say(prose("The eigenvalues of {} are positive, so {}, and the global maximum is at {}.", ratio, bound, value))
    return rule(x, count, scatter, value, stage.prover)
