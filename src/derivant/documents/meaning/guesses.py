"""From a claim to a problem for the prover: what the notation implies, and nobody declared, is filled in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from derivant.documents.meaning.claims import Claim
from derivant.documents.meaning.definitions import is_sequence, shown
from derivant.documents.meaning.knowledge import Knowledge
from derivant.documents.meaning.reading import PLACE
from derivant.documents.syntax.vocabulary import bare
from derivant.notation import ONE, ZERO, Expr, ops, rewrite, symbols, walk
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.declarations import entrywise
from derivant.notation.ops import rational

_CHANCE = symbol("\\omega_{\\Omega}")  # the outcome that an unknown random quantity depends on
_VARIATES = tuple("UVWXYZ")
_COEFFICIENTS = ("a", "b", "c")
Ranges = dict[str, tuple[Expr, Expr]]


@dataclass(frozen=True)
class Problem:
    sides: tuple[Expr, ...]  # its own two, then those of its premise if it has one
    context: Context
    doubts: tuple[str, ...] = ()
    must_converge: bool = False  # limits were supplied for an integral, so its divergence refutes nothing

    @property
    def left(self) -> Expr:
        return self.sides[0]

    @property
    def right(self) -> Expr:
        return self.sides[1]

    @property
    def free(self) -> frozenset[str]:
        return frozenset[str]().union(*(side.free for side in self.sides))

    def has(self, *kinds: type[Expr]) -> bool:
        return any(side.has(*kinds) for side in self.sides)

    def transformed(self, change: Callable[[Expr], Expr]) -> Problem:
        return replace(self, sides=tuple(rewrite.transform(side, change) for side in self.sides))

    def assuming(self, *facts: Expr) -> Problem:
        return replace(self, context=self.context.assuming(*facts))

    def doubting(self, *doubts: str) -> Problem:
        return replace(self, doubts=(*self.doubts, *doubts))

    def replacing(self, parts: dict[Expr, Expr]) -> Problem:
        if not parts:
            return self

        def change(expr: Expr) -> Expr:
            return rewrite.transform(expr, lambda part: parts.get(part, part))

        context = Context(tuple(map(change, self.context.named)), tuple(map(change, self.context.facts)))
        return replace(self, sides=tuple(map(change, self.sides)), context=context)


def pose(claim: Claim, known: Knowledge) -> Problem:
    unused = [
        f"the condition {fact} was not used"
        for fact in claim.facts
        if fact.has(ops.Apply) and not isinstance(fact, ops.IsInteger)
    ]
    problem = Problem(
        (*claim.sides, *claim.premise), known.lexicon.context.assuming(*claim.facts), (*claim.doubts, *unused)
    )
    problem = _with_randomness(_with_sequences(problem, known), known)
    scalars = {part.name for part in symbols(*problem.sides) if not part.shape}
    stated = (fact for name in sorted(scalars) for fact in known.stated.get(name, ()))
    problem = _with_counts(problem.assuming(*(fact for fact in stated if fact.free <= scalars)), known)
    # No point can be drawn for a fact about an unknown function.
    facts = tuple(fact for fact in problem.context.facts if not fact.has(ops.Apply))
    context = Context(problem.context.named, facts).with_dimensions_of(*problem.sides).about(*problem.sides)
    return replace(problem, context=context)


def _with_counts(problem: Problem, known: Knowledge) -> Problem:
    """The n_i that limits a sum is a count."""
    limits = [part.upper for part in walk(*problem.sides) if isinstance(part, (ops.Sum, ops.Product))]
    for whole in (limit.whole if isinstance(limit, ops.Entry) else limit for limit in limits):
        is_free = isinstance(whole, ops.Symbol) and whole.name in problem.free
        if is_free and not known.lexicon.knows(whole.name) and whole.cols is ONE:
            problem = problem.assuming(ops.IsInteger(whole), entrywise(">", whole, ZERO))
    # No fact can be stated of each n_{ij}, so it is written as a count: any count is 1 + floor(|u|) for some u.
    loose = [
        limit
        for limit in limits
        if isinstance(limit, ops.Apply) or (isinstance(limit, ops.Entry) and len(limit.args) == 3)
    ]
    return problem.replacing({limit: ops.Floor(ops.Abs(limit)) + 1 for limit in loose})


def stem_of(part: Expr) -> str:
    """x for x_1 and for x_i."""
    return str(part.function if isinstance(part, ops.Apply) else part.name).partition("_")[0].partition("^")[0]


def _uses(problem: Problem) -> dict[str, list[tuple[Expr, Ranges]]]:
    """Each member of each sequence, with the ranges of the indices around it."""
    found: dict[str, list[tuple[Expr, Ranges]]] = defaultdict(list)
    seen: set[tuple[Expr, int]] = set()
    top: Ranges = {}
    scopes, pending = [top], [(side, top) for side in problem.sides]
    while pending:
        part, ranges = pending.pop()
        if not part.has(ops.Apply) or (part, id(ranges)) in seen:
            continue
        seen.add((part, id(ranges)))
        if is_sequence(part):
            found[part.function].append((part, ranges))
        elif isinstance(part, ops.Binder):
            scopes.append(ranges | {part.variable.name: (part.lower, part.upper)})
            pending += [(part.body, scopes[-1]), *((limit, ranges) for limit in (part.lower, part.upper))]
        else:
            pending += [(arg, ranges) for arg in part.args]
    return found


def _with_sequences(problem: Problem, known: Knowledge) -> Problem:
    """An x_i that no sum runs over is a name. One that is summed from 1 to n is an entry of a vector of length n."""
    parts: dict[Expr, Expr] = {}
    transposed = {
        part.matrix.name
        for part in walk(*problem.sides)
        if isinstance(part, ops.Transpose) and isinstance(part.matrix, ops.Symbol)
    }
    for template, uses in _uses(problem).items():
        if all(member.free.isdisjoint(ranges) for member, ranges in uses):
            parts |= {member: symbol(shown(member)) for member, _ in uses}
            continue
        stem = stem_of(uses[0][0])
        if (sizes := _sizes(uses)) is None:
            continue
        others = [part for part in symbols(*problem.sides) if stem_of(part) == stem]
        is_plain = template.partition("_")[2] in (PLACE, f"{{{PLACE * 2}}}")
        if is_plain and others == [symbol(stem)] and stem in transposed:  # y^T y beside the sum of the y_i
            parts[others.pop()] = symbol(stem, *sizes)
        is_free = is_plain and not others
        whole = symbol(
            stem if is_free and stem not in known.lexicon.declared else template.replace(PLACE, "\\bullet "), *sizes
        )
        problem = problem.doubting(*(f"{other} may be one of the {shown(uses[0][0])}" for other in others))
        for member, ranges in uses:
            parts[member] = ops.Entry(whole, *member.args)
            problem = problem.assuming(*_inherited(problem.context, member, whole))
            for index, size in zip(member.args, sizes, strict=True):
                if index.name not in ranges:
                    problem = problem.assuming(ops.IsInteger(index), ops.Greater(index, 0), ops.AtMost(index, size))
                    problem = problem.doubting(f"the index {index} stands outside its sum")
    return problem.replacing(parts)


def _sizes(uses: list[tuple[Expr, Ranges]]) -> list[Expr] | None:
    sizes = []
    for place in range(len(uses[0][0].args)):
        indices = [(member.args[place], ranges) for member, ranges in uses]
        limits = {
            ranges[index.name] for index, ranges in indices if isinstance(index, ops.Symbol) and index.name in ranges
        }
        if len(limits) != 1 or any(not isinstance(index, ops.Symbol) for index, _ in indices):
            return None
        ((lower, upper),) = limits
        is_size = isinstance(upper, ops.Symbol) or (
            isinstance(upper, ops.Number) and (rational(upper) or 0) in range(2, 1000)
        )
        if lower is not ONE or not is_size or any(not upper.free.isdisjoint(ranges) for _, ranges in uses):
            return None
        sizes.append(upper)
    return sizes if len(sizes) <= 2 else None


def _inherited(context: Context, member: Expr, whole: Expr) -> list[Expr]:
    """What was declared of the name x_i holds of each entry."""
    name, facts = shown(member), list[Expr]()
    for fact in context.facts:
        if fact.free == {name} and isinstance(fact, ops.Property):
            facts.append(type(fact)(whole))
        elif fact.free == {name} and whole.is_vector:
            entry = rewrite.substitute(fact, {name: ops.Entry(whole, *member.args)})
            facts.append(ops.Every(entry, *member.args, ONE, whole.rows))
    return facts


def _with_randomness(problem: Problem, known: Knowledge) -> Problem:
    """Without `random`, what stands in a moment is random, but for coefficients and what also stands outside."""
    moments = [part for part in walk(*problem.sides) if isinstance(part, ops.Moment)]
    if not moments:
        return problem
    declared = {subject.name for subject in problem.context.having(ops.IsRandom)}
    outside = {
        part for side in problem.sides for part in walk(side, enter=lambda part: not isinstance(part, ops.Moment))
    }
    alone = {arg for moment in moments for arg in moment.args}
    counted = {name for fact in problem.context.having(ops.IsInteger) for name in fact.free}

    def is_random(part: Expr) -> bool:
        is_marked = stem_of(part) in known.random or (bare(stem_of(part)) in _VARIATES) or part in alone
        return is_marked or (part not in outside and stem_of(part) not in _COEFFICIENTS)

    inside = list(walk(*moments))
    if declared:
        forgotten = [part for part in inside if isinstance(part, ops.Symbol) and part.name in _VARIATES]
        for part in (part for part in forgotten if not known.lexicon.knows(part.name) and part.name not in declared):
            problem = problem.assuming(ops.IsRandom(part)).doubting(f"{part} is not declared random")
        unknowns = [
            part
            for part in inside
            if isinstance(part, ops.Apply) and (is_sequence(part) or part.free.isdisjoint(declared))
        ]
    else:
        free = problem.free
        guessed = [
            part for part in inside if isinstance(part, ops.Symbol) and part.name in free - counted and is_random(part)
        ]
        unknowns = [
            part for part in inside if isinstance(part, ops.Apply) and (is_random(part) or not is_sequence(part))
        ]
        problem = problem.assuming(*(ops.IsRandom(part) for part in guessed))
        problem = problem.doubting("nothing is declared random: add `derivant: random X`")
    if not unknowns:
        return problem
    names = {part.function for part in unknowns}

    def by_chance(part: Expr) -> Expr:
        return (
            ops.Apply(*part.args, _CHANCE, data=part.data)
            if isinstance(part, ops.Apply) and part.function in names
            else part
        )

    return problem.transformed(by_chance).assuming(ops.IsRandom(_CHANCE))
