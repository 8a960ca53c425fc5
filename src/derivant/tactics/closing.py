"""The last lines of an integral or a sum: by an antiderivative, by telescoping, or as one of the axioms."""

from __future__ import annotations

from collections.abc import Iterator

from derivant.kernel.analysis.axioms import AXIOMS, instantiate, statement
from derivant.kernel.certificates import Instance, Known, Range
from derivant.kernel.outcome import Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import Expr, ops, walk
from derivant.notation.build import exp
from derivant.notation.rewrite import substitute
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics import gaussians
from derivant.tactics.collecting import Integrand
from derivant.tactics.factoring import quadratic_form, split_scale
from derivant.tactics.moves import Move, prose
from derivant.tactics.presenting import ordered_sum, size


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
    if len(terms) > 1:
        yield Move(ordered_sum([integrand.front(*term) for term in terms]), prose("expand, and go term by term"))
    value = ordered_sum([integrand.front(constant, present.of(binder)) for constant, binder in terms])
    last = instances[-1]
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


def over_vectors(integrand: Integrand, body: Expr, over: Range) -> Iterator[Move]:
    certificate, x = SEARCH.evaluate(integrand.normaliser, body, over), integrand.problem.variable
    if not isinstance(certificate, Known) or certificate.instances[0].axiom == "Dirichlet":
        return
    [instance] = certificate.instances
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
