"""Which family a kernel belongs to, from the families' own declarations.

Two densities on one support are proportional just when their scores agree: d log f/dx, or f(k + 1)/f(k) for counts.
Equating the kernel's score with a family's gives polynomial equations in the parameters, which are solved in turn.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derivant.distributions.families import ALL, MULTIVARIATE_T
from derivant.distributions.family import Family
from derivant.errors import LimitError
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, abbreviations, ops, walk
from derivant.notation.build import inverse, symbol
from derivant.notation.context import Context
from derivant.notation.rewrite import replace, substitute, transform
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import workspace
from derivant.tactics.factoring import as_square
from derivant.tactics.holding import Held
from derivant.tactics.presenting import Presenter, scaled


def recognise(
    kernel: Expr,
    x: Expr,
    support: ops.Domain,
    context: Context,
    folded: frozenset[Expr] = frozenset(),
    among: Sequence[Family] = ALL,
) -> ops.Law | None:
    """The law, if any, whose density in the scalar x is a multiple of the kernel. Its parameters may be invalid."""
    inside = support.facts(x)
    if support.discrete and support.upper is not INFINITY:  # so that k + 1 is in the support too
        inside += (ops.Less(x, support.upper),)
    try:
        normaliser = workspace(context.assuming(*inside), folded)
        if len(normaliser.scalar(kernel).terms) != 1:
            return None
        score = _score(normaliser, kernel, x, support.discrete)
    except Unproved:
        return None
    present = Presenter(normaliser, kernel)
    for number, family in enumerate(among):
        if family.discrete == support.discrete and not any(
            part.shape for part in (family.generic()[0], *family.generic()[1])
        ):
            unknowns = [symbol(f"{name} of family {number}") for name in family.parameters]
            try:
                values = _fit(Variable(normaliser, x), family, unknowns, support, kernel, score)
            except (Unproved, LimitError):
                continue
            if values is not None:
                return family.of(*(value if value in INFINITE else present.of(value) for value in values))
    return None


def by_score(kernel: Expr, x: Expr, domain: ops.Domain, context: Context) -> ops.Law | None:
    """Of a scalar or an entry. The statistics are held whole, so that the parameters are written in them."""
    one = x if isinstance(x, ops.Symbol) else symbol("one entry")
    held = Held(kernel := replace(kernel, {x: one}), one)
    folded = held.folded.union(abbreviations(domain.lower, domain.upper))
    law = recognise(held.expr, one, domain, context.about(kernel), folded)
    return None if law is None else law.family.of(*map(held.released, law.parameters))


def _score(normaliser: Normaliser, density: Expr, x: Expr, discrete: bool) -> Form:
    algebra, form = normaliser.algebra, normaliser.scalar(density)
    if discrete:
        return normaliser.scalar(substitute(density, {x.name: x + 1})) * algebra.inverse(form)
    logarithm = Variable(normaliser, x).varying(algebra.log(form))
    kinks = [atom for atom in logarithm.atoms() if x.name in atom.tree.free]
    if any(base.kind == "abs" and kinks for powers in logarithm.terms for base, _ in powers):
        return logarithm  # it has no derivative at the kink, and is compared as it stands
    return Variable(normaliser, x).derivative(logarithm)


def _fit(
    x: Variable, family: Family, unknowns: list[Expr], support: ops.Domain, kernel: Expr, score: Form
) -> list[Expr] | None:
    normaliser = x.normaliser
    values: dict[str, Expr] = {}
    for own, given in zip(family.limits(x.symbol, unknowns), (support.lower, support.upper), strict=True):
        if own in unknowns and (given not in INFINITE or family.parameters[unknowns.index(own)] in family.at_infinity):
            values[own.name] = given
        elif own is not given and (own in INFINITE or given in INFINITE or not normaliser.is_zero(own - given)):
            return None
    for part in walk(family.density(x.symbol, unknowns)):  # a kink is where the kernel has one
        if isinstance(part, ops.Abs):
            kinks = [
                x.root(Form.of(base.polynomial)) for powers in score.terms for base, _ in powers if base.kind == "abs"
            ]
            if not kinks or kinks[0] is None:
                return None
            values[next(unknown.name for unknown in unknowns if unknown.name in part.free)] = kinks[0].tree()
    parameters = [values.get(unknown.name, unknown) for unknown in unknowns]
    for fact in family.constraints(x.symbol, parameters):
        if not fact.free.isdisjoint(unknown.name for unknown in unknowns):
            normaliser.assume(fact)
    gap = _score(normaliser, family.density(x.symbol, parameters), x.symbol, family.discrete) - score
    if support == ops.Integers(ZERO, ONE):  # two points give one ratio
        gap = x.at(gap, x.algebra.zero)
    equations = list(x.parts(x.algebra.cleared(gap)[0]).values())
    open_ = [unknown for unknown in unknowns if unknown.name not in values]
    while equations:
        solved = next(_solutions(normaliser, equations, open_), None)
        if solved is None:
            return None
        unknown, value = solved
        open_.remove(unknown)
        values = {name: substitute(old, {unknown.name: value}) for name, old in values.items()} | {unknown.name: value}
        changed = (Variable(normaliser, unknown).at(equation, normaliser.scalar(value)) for equation in equations)
        equations = [top for equation in changed if (top := x.algebra.cleared(equation)[0])]
    return None if open_ else [values[unknown.name] for unknown in unknowns]


def _solutions(normaliser: Normaliser, equations: list[Form], unknowns: list[Expr]) -> Iterator[tuple[Expr, Expr]]:
    """An unknown and its value, from an equation that is linear in it or in its square; the simplest first."""
    involved = [([u for u in unknowns if equation.mentions(u.name)], equation) for equation in equations]
    if not all(present for present, _ in involved):
        return
    for present, equation in sorted(involved, key=lambda pair: len(pair[0])):
        for unknown in present:
            variable = Variable(normaliser, unknown)
            terms = variable.monomials(equation, variable.form) or {}
            if len(terms) == 1 and len(present) == 1 and (1,) in terms and not variable.is_nonzero(variable.form):
                yield unknown, ZERO
            if len(terms) == 2:
                ((low,), constant), ((high,), slope) = sorted(terms.items(), key=lambda term: term[0])
                value = -variable.ratio(constant, slope)
                others = any(
                    value.terms and Form.of(r.denominator).mentions(u.name)
                    for r in value.terms.values()
                    for u in present
                )
                if high - low <= 2 and not others and (high - low == 1 or len(present) == 1):
                    yield unknown, value.tree() if high - low == 1 else ops.Sqrt(value.tree())


def recognise_t(kernel: Expr, x: Expr, context: Context) -> ops.Law | None:
    """The multivariate t law of a kernel (c + q)**-e, in which q = (x - m).T*W*(x - m) is written out as such."""
    square = next(filter(None, (as_square(part) for part in walk(kernel) if x.name in part.free)), None)
    if square is None or not x.is_vector or square[0].shape != x.shape:
        return None
    r, (residual, weight) = symbol("squared distance"), square
    plain = transform(kernel, lambda part: r if x.name in part.free and as_square(part) == square else part)
    normaliser = workspace(
        context.assuming(ops.Greater(r, 0)), frozenset(a for a in abbreviations(plain) if r.name not in a.free)
    )
    variable, form = Variable(normaliser, r), normaliser.scalar(plain)
    bases = variable.anatomy(form).bases if len(form.terms) == 1 else {}
    if len(bases) != 1 or (root := variable.root(next(iter(bases)))) is None:
        return None
    present, dof = Presenter(normaliser, plain), next(iter(bases.values())) * -2 - normaliser.scalar(x.rows)
    shape = scaled(present(variable.ratio(-root, dof)), inverse(weight))
    return MULTIVARIATE_T.of(present(dof), -substitute(residual, {x.name: ops.Zero(x.rows, 1)}, tidy=True), shape)


def support_of(x: Expr, context: Context) -> ops.Domain:
    """The range that the facts give to a free variable."""
    lower, upper, discrete = MINUS_INFINITY, INFINITY, context.has(ops.IsInteger, x)
    for fact in context.facts:
        if isinstance(fact, ops.Order) and x in fact.args:
            bound = fact if fact.left is x else fact.mirrored()
            step = int(discrete and 0 not in bound.signs)
            if 1 in bound.signs:
                lower = bound.right + step
            else:
                upper = bound.right - step
    return (ops.Integers if discrete else ops.Interval)(lower, upper)
