"""What assumed equations say of their symbols: which dimensions are the same, and which symbols are random."""

from __future__ import annotations

from derivant.errors import NotationError
from derivant.notation import ops
from derivant.notation.context import Context
from derivant.notation.ops import total_size
from derivant.notation.rewrite import transform
from derivant.notation.tree import Expr, symbols, walk

# The arguments of a node that are its dimensions.
_SIZES: dict[object, tuple[int, ...]] = {
    ops.Symbol: tuple(range(8)),
    ops.Zero: (0, 1),
    ops.Identity: (0,),
    ops.Ones: (0,),
    ops.Vector: (3,),
}


def _dimensions(*exprs: Expr) -> list[Expr]:
    return symbols(*(size for part in walk(*exprs) for size in part.axes))


def _equates_names(fact: Expr) -> bool:
    return isinstance(fact, ops.Equal) and all(isinstance(side, ops.Symbol) and not side.shape for side in fact.args)


def shared_size(size: Expr, context: Context) -> Expr:
    """A size in which names that are assumed equal are all written as the first dimension among them."""
    if isinstance(size, ops.Add):
        terms = [shared_size(term, context) for term in size.terms]
        return size if tuple(terms) == size.terms else total_size(terms)
    pairs, equal = [set(fact.args) for fact in context.facts if _equates_names(fact)], {size}
    while linked := [pair for pair in pairs if pair & equal and pair - equal]:
        equal.update(*linked)
    return next((name for name in _dimensions(*context.named) if name in equal), size) if len(equal) > 1 else size


def with_shared_sizes(op: object, args: tuple[Expr, ...], context: Context) -> tuple[Expr, ...]:
    """A node's arguments, with `shared_size` applied to those that are dimensions."""
    if op not in _SIZES:
        return args
    return tuple(shared_size(arg, context) if k in _SIZES[op] else arg for k, arg in enumerate(args))


def with_equal_dimensions(context: Context) -> Context:
    """Shapes fit when their sizes are the same node, so under `n == p` an n x p matrix is declared n x n."""
    if not context.named or not any(map(_equates_names, context.facts)):
        return context

    def resized(part: Expr) -> Expr:
        return part.with_args(with_shared_sizes(type(part), part.args, context))

    named, facts = (tuple(transform(expr, resized) for expr in exprs) for exprs in (context.named, context.facts))
    return Context(named, tuple(dict.fromkeys(facts)), context.settings)


def unused_ties(context: Context, *exprs: Expr) -> list[Expr]:
    """Assumptions that may make dimensions of these formulas equal, in a way that shapes do not take in."""
    names = {name.name for name in _dimensions(*exprs)}
    about: list[Expr] = [
        fact for fact in context.facts if fact.free & names and not any(part.shape for part in walk(fact))
    ]
    bounds = [fact for fact in about if isinstance(fact, (ops.AtMost, ops.AtLeast))]
    squeezing = [fact for fact in bounds if any(other is not fact and other.free == fact.free for other in bounds)]
    return [*(fact for fact in about if isinstance(fact, ops.Equal) and not _equates_names(fact)), *squeezing]


def with_tied_random(context: Context, claim: Expr) -> Context:
    """Declare random each symbol that an equation ties to a random one, as `Y == b*X + e` ties Y to X."""
    while random := frozenset(context.having(ops.IsRandom)):
        equations = (fact for fact in context.facts if fact.has(ops.Equal) and not _is_support(fact, context))
        tied = [name for fact in equations for name in _tied(fact, random, claim)]
        if not tied:
            break
        context = context.assuming(*(ops.IsRandom(name) for name in tied))
    return context


def _is_support(fact: Expr, context: Context) -> bool:
    """Multinomial counts add up to N by their law, which does not make N random."""
    lines = (part for part in walk(*context.facts, enter=lambda f: f.has(ops.Follows)) if isinstance(part, ops.Follows))
    own = {each for line in lines for each in line.law.family.membership(line.subject, line.law.parameters)}
    return (fact.opened()[0] if isinstance(fact, ops.Every) else fact) in own


def _outside_moments(expr: Expr) -> set[Expr]:
    return {
        part for part in walk(expr, enter=lambda part: not isinstance(part, ops.Moment)) if isinstance(part, ops.Symbol)
    }


def _tied(fact: Expr, random: frozenset[Expr], claim: Expr) -> list[Expr]:
    equation = fact
    while isinstance(equation, ops.Every):
        equation = equation.body
    sides = [_outside_moments(side) for side in equation.args]
    if not isinstance(equation, ops.Equal) or all(map(random.isdisjoint, sides)):
        return []
    fixed = {*random, *_dimensions(fact)}
    undeclared = [name for name in symbols(fact) if name not in fixed and any(name in side for side in sides)]
    # Nobody takes the moment of a constant: Cov[X, Y] shows that Y is the random one in `e == Y - b*X`.
    subjects = [_outside_moments(arg) for part in walk(claim) if isinstance(part, ops.Moment) for arg in part.args]
    if shown := [
        name for name in undeclared if any(subject - fixed == {name} and not subject & random for subject in subjects)
    ]:
        return shown
    # A side with nothing random in it equals one that varies.
    candidates = [name for name in undeclared if any(name in side and random.isdisjoint(side) for side in sides)]
    if len(candidates) > 1:
        raise NotationError(f"`{fact}` makes one of {', '.join(map(str, candidates))} random: declare which")
    return candidates
