"""The last lines of an integral or a sum: by an antiderivative, by telescoping, or as one of the axioms."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from derivant.kernel.analysis.axioms import AXIOMS, instantiate, statement
from derivant.kernel.certificates import Instance, Known, Range
from derivant.kernel.outcome import Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, PI, ZERO, Expr, ops, rewrite, walk
from derivant.notation.build import exp, inverse
from derivant.notation.rewrite import substitute, transform
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics import gaussians
from derivant.tactics.collecting import Integrand
from derivant.tactics.factoring import determinant, quadratic_form, split_scale
from derivant.tactics.moves import Move, prose
from derivant.tactics.presenting import ordered_sum, scaled, shortest, size


def by_primitive(integrand: Integrand, primitive: Expr, over: Range) -> Iterator[Move]:
    present, x = integrand.present, over.variable
    tree = integrand.closed(integrand.normaliser.scalar(primitive))
    if over.discrete:
        difference = ops.Add(substitute(tree, {x.name: x + 1}, tidy=True), ops.Neg(tree))
        line, reason = integrand.binder(difference, over), prose("write each term as a difference")
    else:
        line = ops.Between(integrand.show(tree), integrand.shown[x.name], over.lower, over.upper)
        reason = prose("find an antiderivative")
    try:
        with integrand.normaliser.tentatively():
            value = integrand.normaliser.scalar(line)
        yield Move(line, reason)
        yield Move(integrand.closed(value), prose("the sum telescopes" if over.discrete else "evaluate at the limits"))
    except Unproved:  # it has only a limit at an end
        whole = integrand.binder(ops.Derivative(tree, x), over)
        yield Move(whole, prose("write the integrand as a derivative"))
        yield Move(present.of(whole), prose("take the limits at the ends"))


def by_axioms(integrand: Integrand, form: Form, over: Range, instances: tuple[Instance, ...]) -> Iterator[Move]:
    normaliser, present, x = integrand.normaliser, integrand.present, Variable(integrand.normaliser, over.variable)

    def at(expr: Expr, instance: Instance) -> Expr:
        return instantiate(expr, instance.axiom, instance.parameters, over.variable)

    if is_gaussian := instances[0].axiom in ("Gauss", "probit"):
        pieces = [c * part for part, c in x.parts(form).items()]
    else:
        pieces = [
            normaliser.scalar(i.coefficient * at(statement(i.axiom, i.derivatives)[0].body, i)) for i in instances
        ]
    terms = [
        (constant, integrand.binder(kernel, over)) for constant, kernel in (integrand.split(p, over) for p in pieces)
    ]
    if instances[0].axiom == "digamma" or any("wave" in i.axiom or i.axiom == "von Mises" for i in instances):
        terms = [(integrand.algebra.one, integrand.binder(form.tree(), over))]  # the pieces are no clearer, or diverge
    if len(terms) > 1:
        yield Move(ordered_sum([integrand.front(*term) for term in terms]), prose("expand, and go term by term"))
    value = ordered_sum(
        [integrand.front(constant, integrand.closed(normaliser.scalar(binder))) for constant, binder in terms]
    )
    last = instances[-1]
    if len(terms) == 1 and last.derivatives:  # the axiom's value, with its derivatives still to be taken
        _, right, _ = statement(last.axiom)
        given = dict(zip(AXIOMS[last.axiom].parameters, map(present.of, last.parameters), strict=True))
        if all(
            isinstance(given[key], ops.Symbol) and sum(given[key].name in p.free for p in given.values()) == 1
            for key in last.derivatives
        ):
            slope = instantiate(right, last.axiom, tuple(given.values()), over.variable)
            for key in last.derivatives:
                slope = ops.Derivative(slope, given[key])
            under = prose(f"differentiate {AXIOMS[last.axiom].title} under the sign")
            yield Move(integrand.front(present.of(last.coefficient), slope), under)
            yield Move(value, prose("take the derivative"))
            return
    if len(instances) == 1 and (right := statement(last.axiom)[1]).has(
        ops.Binomial
    ):  # normal forms would take it apart
        value = integrand.front(present.of(last.coefficient), transform(at(right, last), partial(_tidied, integrand)))
    if len(terms) == 1 and last.axiom == "Beta" and not last.derivatives:
        value = integrand.front(present.of(last.coefficient), ops.Beta(*map(present.of, last.parameters)))
    facts = [at(fact, last) for fact in statement(last.axiom)[2] if "n" not in fact.free]
    because = integrand.because(
        [type(fact)(present.of(fact.left), fact.right) for fact in facts if isinstance(fact, ops.Relation)]
    )
    titles = " and ".join(dict.fromkeys(AXIOMS[instance.axiom].title for instance in instances))
    if any(instance.derivatives for instance in instances):
        reason = f"differentiate {titles} in its parameters"
    elif (
        is_gaussian
        and last.axiom == "Gauss"
        and x.polynomial(x.ratio(form, integrand.algebra.exp(x.anatomy(form.summands()[0]).exponent)))
    ):
        reason = f"odd powers give 0, and by parts the even ones come down to {titles}"
    else:
        reason = f"use {titles}" if len(terms) > 1 else f"this is {titles}"
    yield Move(value, prose(reason + "{}", because))


def in_standard_form(integrand: Integrand) -> Iterator[Move]:
    """If the problem is one instance of an axiom, the line that shows it as one and says which."""
    body, over = integrand.open(integrand.problem)
    match SEARCH.evaluate(integrand.normaliser, body, over):
        case Known([Instance(coefficient, name, parameters, derivatives)]):
            t, present = integrand.names.variable("j" if over.discrete else "t", "u"), integrand.present
            stated = instantiate(statement(name, derivatives)[0].body, name, tuple(map(present.of, parameters)), t)
            kernel = transform(stated, partial(_tidied, integrand), tidy=True)
            line = integrand.front(present.of(coefficient), over.domain.total(kernel, t))
            yield Move(line, prose("write it in the standard form"))


def over_arrays(integrand: Integrand, body: Expr, over: Range) -> Iterator[Move]:
    """For a variable that is a vector or a matrix."""
    match SEARCH.evaluate(integrand.normaliser, body, over):
        case Known([Instance(axiom="Gauss in a vector") as instance]):
            yield from _gaussian_in_a_vector(integrand, instance, over)
        case Known([Instance(axiom="Gauss in a matrix") as instance]):
            yield from _gaussian_in_a_matrix(integrand, instance)
        case Known(instances):
            yield from _as_stated(integrand, instances)


def _as_stated(integrand: Integrand, instances: tuple[Instance, ...]) -> Iterator[Move]:
    """The integrand in the axiom's own form, and then the axiom's value."""
    present, x, name = integrand.present, integrand.problem.variable, instances[0].axiom

    def shown(value: Expr, letter: str) -> Expr:
        if isinstance(value, ops.Vector):
            return value
        if not value.shape:
            return shortest(value, present.of(value))
        terms = [split_scale(term) for term in ops.terms_of(shortest(value, present.of(value)))]
        scale = terms[0][0]
        matrix = ordered_sum([scaled(present.of(own / scale), rest) for own, rest in terms])
        return present.of(scale) * (integrand.names.abbreviate(matrix, letter, "Lambda") if terms[1:] else matrix)

    parameters = tuple(map(shown, instances[0].parameters, AXIOMS[name].parameters))

    def at(expr: Expr) -> Expr:
        return transform(instantiate(expr, name, parameters, x), partial(_tidied, integrand), tidy=True)

    sides = [(integrand.named(present.of(each.coefficient)), statement(name, each.derivatives)) for each in instances]
    line = ordered_sum(
        [integrand.front(constant, integrand.problem.with_body(at(left.body))) for constant, (left, _, _) in sides]
    )
    if line is not integrand.problem:
        yield Move(line, prose("collect what involves {}", x))
    because = integrand.because(
        [at(fact) for fact in statement(name)[2] if isinstance(fact, ops.Greater) and len(fact.free) > 1]
    )
    use = "differentiate {} in its parameters" if any(each.derivatives for each in instances) else "this is {}"
    value = ordered_sum([integrand.front(constant, at(right)) for constant, (_, right, _) in sides])
    yield Move(value, prose(use.format(AXIOMS[name].title) + "{}", because))


def _tidied(integrand: Integrand, part: Expr) -> Expr:
    """A part of an axiom's instance, with its sums of scalars worked out and its entries of known vectors put in."""
    match part:
        case ops.Cos(angle) | ops.Sin(angle) if angle is ZERO:
            return ONE if isinstance(part, ops.Cos) else ZERO
        case ops.Entry(ops.Vector() as vector, [index]):
            return rewrite.at(vector, index)
        case ops.Add() if not part.has(ops.Function, ops.Indexed, ops.OfMatrix) and not part.shape:
            return shortest(part, integrand.present.of(part))
        case ops.Pow(ops.Det(matrix), exponent):
            scale, rest = split_scale(matrix)
            return _raised(scale, matrix.rows * exponent) * _raised(determinant(rest), exponent)
        case ops.Trace(matrix):
            scale, rest = split_scale(matrix)
            return scale * ops.Trace(rest)
    return part.with_args(part.args, tidy=True) if isinstance(part, ops.Add | ops.Mul | ops.Pow) else part


def _raised(base: Expr, exponent: Expr) -> Expr:
    return base.bottom**-exponent if isinstance(base, ops.Div) and base.top is ONE else base**exponent


def _gaussian_in_a_matrix(integrand: Integrand, instance: Instance) -> Iterator[Move]:
    present, names, x = integrand.present, integrand.names, integrand.problem.variable
    u, v, b = map(present.of, instance.parameters)
    front = integrand.named(present.of(instance.coefficient * exp(ops.Trace(inverse(v) * b.T * inverse(u) * b) / 2)))
    rows, cols = (
        names.abbreviate(each, letter, "Lambda") if size(each) > 3 else each for each, letter in ((u, "U"), (v, "V"))
    )
    centre = shortest(present.of(inverse(u) * b * inverse(v)), inverse(rows) * present.of(b * inverse(v)))
    residual = x - (names.abbreviate(centre, "M", "mu") if size(centre) > 2 else centre)
    inner = integrand.problem.with_body(exp(-ops.Trace(cols * residual.T * rows * residual) / 2))
    yield Move(integrand.front(front, inner), prose("complete the square in {}", x))
    volume = (
        (2 * PI) ** (x.rows * x.cols / 2)
        * _raised(determinant(rows), -x.cols / 2)
        * _raised(determinant(cols), -x.rows / 2)
    )
    reason = prose("this is the matrix Gaussian integral, since {} and {} are positive definite", rows, cols)
    yield Move(integrand.front(front, volume), reason)


def _gaussian_in_a_vector(integrand: Integrand, instance: Instance, over: Range) -> Iterator[Move]:
    x = integrand.problem.variable
    a, b = map(integrand.present.of, instance.parameters)
    scale, matrix = split_scale(a)
    matrix = integrand.names.abbreviate(matrix, "Lambda", "A") if size(matrix) > 3 else matrix
    centre = gaussians.centre(integrand.present, a, b, matrix)
    front = integrand.named(integrand.present.of(instance.coefficient * exp(centre.T * a * centre / 2)))
    centre = integrand.names.abbreviate(centre, "mu", "m") if size(centre) > 2 else centre
    inner = ops.Integral(exp(-quadratic_form(x - centre, scale * matrix) / 2), x, over.lower, over.upper)
    reason = "take out what is free of {}" if x - centre in walk(integrand.problem) else "complete the square in {}"
    yield Move(integrand.front(front, inner), prose(reason, x))
    volume = gaussians.volume(x, scale, matrix)
    yield Move(
        integrand.front(front, volume), prose("this is the Gaussian integral, since {} is positive definite", matrix)
    )
