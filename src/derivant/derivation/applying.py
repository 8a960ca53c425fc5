"""Tactics applied to the last line of a derivation."""

from __future__ import annotations

from collections.abc import Container, Sequence
from contextlib import suppress

from derivant.derivation.derivation import Derivation
from derivant.distributions.families import STUDENT_T
from derivant.errors import LimitError, NotDerivedError
from derivant.kernel.outcome import Contradiction, Unproved
from derivant.kernel.ranges import has_bound_variable, without_marks
from derivant.notation import INFINITE, Expr, abbreviations, ops, symbols, walk
from derivant.notation.build import plus
from derivant.notation.context import Context
from derivant.notation.ops import factors_of
from derivant.notation.rewrite import replace
from derivant.proving.decide import decide
from derivant.search.certificates.proposer import workspace
from derivant.tactics import gaussians
from derivant.tactics.factoring import Product, terms, written_out
from derivant.tactics.gaussians import law_of_kernel
from derivant.tactics.mean_field import with_logs_taken
from derivant.tactics.moves import Move, naming, prose
from derivant.tactics.presenting import present_fact, simplify, size
from derivant.tactics.recognition import recognise, recognise_t, support_of
from derivant.tactics.stationary import presented
from derivant.tactics.to_value import SIMPLIFY, furthest, integration

LONG = 7  # the size from which a law's parameter gets a name


def complete_square(derivation: Derivation, x: Expr, within: Expr | None = None) -> Derivation:
    """In the last line, or in one part of it. In a product of exponentials, that part is their whole exponent."""
    within = within or _one_exponent(derivation, x)
    line, target = derivation.line, within or derivation.line
    try:
        moves = list(gaussians.complete_square(target, x, derivation.context, derivation.names))
    except Unproved as failure:
        raise explained(failure, derivation) from None
    return derivation.follow(Move(replace(line, {target: move.right}), move.reason) for move in moves)


def _one_exponent(derivation: Derivation, x: Expr) -> Expr | None:
    """If x stands only in the exponents of the last line, add them up, and give their sum."""
    line = derivation.line
    if line.shape or not line.has(ops.Exp, ops.Density):
        return None
    whole = Product.of(written_out(line))
    front, exponent = Product(whole.powers).tree(), plus(*whole.exponents)
    if x.name in front.free or x.name not in exponent.free:
        return None
    derivation.follow([Move(front * ops.Exp(exponent), prose("write this with one exponential"))])
    return exponent


def integrate(derivation: Derivation, variable: Expr | None = None) -> Derivation:
    """Evaluate the integrals and sums of the last line, innermost first. Name the law, if it is one in `variable`."""
    met: dict[Expr, Expr] = {}  # each line, with the problem taken from it
    values: set[Expr] = set()  # with the sums in them, such as the multivariate digamma function
    origin: Expr | None = None  # the problem as it was before it was rewritten
    while found := _innermost(derivation.line, derivation.context, values):
        line, (problem, context) = derivation.line, found
        if line in met:  # rewriting has gone round in a circle
            raise NotDerivedError(f"no closed form is in reach for {next(iter(met.values()))}", derivation)
        met[line], origin = problem, origin or problem
        try:
            with derivation.names.hiding_none_of(problem.free - line.free):
                moves = integration(problem, context, derivation.names)
                *early, last = (Move(replace(line, {problem: move.right}, tidy=True), move.reason) for move in moves)
                # The value can stand without the way there.
                with suppress(NotDerivedError), derivation.attempt(), derivation.by_proof_alone():
                    derivation.follow(early)
                if last.reason == SIMPLIFY and variable and problem is line and name_the_law(derivation, variable):
                    return derivation
                derivation.follow([last])
        except Unproved as failure:
            raise explained(failure, derivation, problem, context) from None
        if problem.variable.shape:
            values.update(walk(moves[-1].right))
        if _innermost(derivation.line, derivation.context, values) == found:
            raise NotDerivedError(f"no closed form is in reach for {origin}", derivation)
        origin = origin if moves[-1].right.has(*_TOTALS) else None
    if variable:
        name_the_law(derivation, variable)
    return derivation


_TOTALS = (ops.Integral, ops.Sum, ops.SumOverCounts)


def _innermost(expr: Expr, context: Context, done: Container[Expr] = ()) -> tuple[ops.Binder, Context] | None:
    """An integral or a sum that can be worked on first, and the facts that hold where it stands."""
    if not expr.has(*_TOTALS) or isinstance(expr, ops.Let) or expr in done:
        return None
    inner = context
    if isinstance(expr, _TOTALS):
        inner = context.assuming(*expr.domain.facts(expr.variable))
    for k, arg in enumerate(expr.args):
        if found := _innermost(arg, context if k else inner, done):
            return found
    is_of_data = isinstance(expr, ops.Sum) and _is_of_data(expr)
    return (expr, context) if isinstance(expr, _TOTALS) and not is_of_data else None


def _is_of_data(total: Expr) -> bool:
    return total.has(ops.Entry) and not any(end in INFINITE for end in total.args[2:])


def explained(
    failure: Unproved, derivation: Derivation, problem: ops.Binder | None = None, context: Context | None = None
) -> NotDerivedError:
    """The kernel's reason in the user's terms, with the assumption that is missing if there is one."""
    reason, needs, context = without_marks(str(failure)), failure.needs, context or derivation.context
    if problem is not None and not (needs is not None and _diverges_unless(needs, problem, context)):
        reason = reason.replace("converges only if", "is the method at hand, and it needs")
    if problem is not None and _diverges(problem, context):
        reason = f"{problem} diverges"
    elif needs is not None and not isinstance(failure, Contradiction) and not has_bound_variable(needs):
        wanted = present_fact(needs, context)
        if wanted.free and (problem is None or _would_help(needs, problem, context)):
            reason = (
                f"{reason.replace(str(needs), str(wanted))}; that was not assumed, so add `{wanted}` to the assumptions"
            )
    if (
        problem is not None
        and (reached := replace(derivation.line, {problem: furthest(problem, context)})) is not problem
    ):
        reason += f"; it got as far as {reached}"
    return NotDerivedError(reason, derivation)


def _diverges(problem: ops.Binder, context: Context) -> bool:
    with suppress(Unproved, LimitError), (normaliser := workspace(context)).tentatively():
        return normaliser.integrals.diverges(problem)
    return False


def _diverges_unless(fact: Expr, problem: ops.Binder, context: Context) -> bool:
    """Whether a condition of the method is one of the integral too: it is shown to diverge where that fails."""
    if not isinstance(fact, (ops.Less, ops.Greater)) or has_bound_variable(fact):
        return False
    for opposite in (type(fact)(fact.right, fact.left), ops.Equal(fact.left, fact.right)):
        try:
            if not workspace(context.assuming(opposite)).integrals.diverges(problem):
                return False
        except Contradiction:
            continue
        except (Unproved, LimitError):
            return False
    return True


def _would_help(fact: Expr, problem: Expr, context: Context) -> bool:
    """Whether, with this assumed, the integral has a value or stops only at another condition."""
    try:
        workspace(context.assuming(fact)).matrix(problem)
    except Unproved as failure:
        return failure.needs is not None
    except LimitError:
        return False
    return True


def density_in(expr: Expr, variables: Sequence[Expr], context: Context) -> ops.Density | None:
    """The `density` node that equals the formula, in the first of these variables in which it is one."""
    for x in variables:
        folded = frozenset(name for name in abbreviations(expr) if x.name not in name.free)
        support = support_of(x, Context((), tuple(fact for fact in context.facts if fact.free <= expr.free)))
        law = recognise_t(expr, x, context) if x.shape else recognise(expr, x, support, context, folded)
        if law is not None and decide(ops.Equal(expr, ops.Density(x, law)), context).status == "proved":
            return ops.Density(x, law)
    return None


def _subjects(problem: Expr) -> list[Expr]:
    """The symbols that an integral may be a density in, as its author wrote it.

    A named density tells its variable from its parameters. After that, y is the variable of y - m, and m its centre.
    """
    found = symbols(problem)
    if densities := [part for part in walk(problem) if isinstance(part, ops.Density)]:
        before = {name for density in densities for name in density.at.free}
        after = {name for density in densities for name in density.law.free}
        found = [x for x in found if x.name in before] or [x for x in found if x.name not in after]
    differences = (
        term for part in walk(problem) if isinstance(part, ops.Add) for term in part.terms if isinstance(term, ops.Neg)
    )
    centres = {factor for term in differences for factor in factors_of(term.operand)}
    return [x for x in found if x not in centres] or found


def name_the_law(derivation: Derivation, variable: Expr | None = None) -> bool:
    """If the last line is a density, go on to its standard form and its name.

    With no `variable` it is taken from the first line, and no law is named if that leaves a choice.
    """
    line = derivation.line
    subjects = [variable] if variable else _subjects(derivation.steps[0].left if derivation.steps else line)
    found = [each for x in subjects if x.name in line.free and (each := density_in(line, [x], derivation.context))]
    if len(found) != 1:
        return False
    [density] = found
    x, law = density.at, derivation.names.in_law(density.law)
    names = {"scale": ("sigma", "tau"), "var": ("v", "tau"), "mean": ("mu", "m"), "loc": ("mu", "m")}
    parameters = [
        derivation.names.abbreviate(value, *names[name]) if name in names and size(value) > LONG else value
        for name, value in zip(law.family.parameters, law.parameters, strict=True)
    ]
    density = ops.Density(x, law.family.of(*parameters))
    moves = [Move(density.formula, prose("put this in standard form"))] * (law.family is STUDENT_T)
    derivation.follow([*moves, Move(density, naming(law, "density", x))])
    return True


def simplified(derivation: Derivation, because: str = "simplify") -> Derivation:
    """The last line worked out, and written in the names that the page has given."""
    line = derivation.names.used(presented(derivation.line, derivation.context))
    return derivation.follow([Move(line, derivation.prose(because))])


def write_out(derivation: Derivation) -> Derivation:
    """Put each density's formula for its name."""
    return derivation.follow([Move(written_out(derivation.line), prose("write out the densities"))])


def take_logs(derivation: Derivation) -> Derivation:
    """The logarithm of a product of densities, as a sum."""
    line = with_logs_taken(derivation.line, derivation.context)
    return derivation.follow([Move(line, prose("write out the density, and take logarithms"))])


def keep_kernel(
    derivation: Derivation, variables: Sequence[Expr], because: str = "drop the constant factors"
) -> Derivation:
    """Only the factors of the last line that involve these variables."""
    names = {variable.name for variable in variables}

    def varies(part: Expr) -> bool:
        return bool(part.free & names)

    whole = Product.of(written_out(derivation.line))
    split = [term.tree() for exponent in whole.exponents for term in terms(exponent, varies)]
    kernel = Product(whole.powers, whole.exponents if all(map(varies, split)) else split).partition(varies)[0]
    line = kernel.tree(lambda k: simplify(k, derivation.context, frozenset(abbreviations(k))), bar=False)
    return derivation.proportional(line, variables, because).require_proof()


def recognise_kernel(derivation: Derivation, x: Expr) -> Expr:
    """Go on to the density that the last line is proportional to, and give its law."""
    line, context = derivation.line, derivation.context
    folded = frozenset(name for name in abbreviations(line) if x.name not in name.free)
    law = law_of_kernel(line, x, context) if x.shape else recognise(line, x, support_of(x, context), context, folded)
    if law is None:
        raise NotDerivedError(f"{line} is the kernel of no known family in {x}", derivation)
    law = derivation.names.in_law(law)
    derivation.proportional(ops.Density(x, law), [x], naming(law, "kernel", x)).require_proof()
    return law
