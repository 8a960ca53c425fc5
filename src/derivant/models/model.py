"""A model, and the questions that can be put to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from inspect import cleandoc
from operator import mul
from weakref import WeakKeyDictionary

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.errors import DerivantError, NotationError, NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.models.elimination import Elimination, Proved
from derivant.models.joint import Joint
from derivant.models.parsing import parse
from derivant.models.ranges import not_implied
from derivant.models.rounds import tidy
from derivant.models.statement import stated
from derivant.notation import Expr, ops
from derivant.notation.build import probability
from derivant.notation.context import Context
from derivant.render.page import Result
from derivant.tactics.factoring import Product, side_by_side, written_out
from derivant.tactics.moves import Move, Prose, listing, prose
from derivant.tactics.presenting import shortest

Names = str | Sequence[str]


class Model:
    """Each question gives a Derivation. Several can share one page: make one with `page()` and pass it to each."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise NotationError(f"a model is given as its text, not as {type(text).__name__}")
        self._model, self._text = parse(text), text
        self._network = self._model.network
        self.unanswered: list[DerivantError] = []  # why `everything` last left questions out
        self._shared: WeakKeyDictionary[Derivation, Proved] = WeakKeyDictionary()

    def __repr__(self) -> str:
        return cleandoc(self._text)

    @property
    def observed(self) -> list[str]:
        return list(self._model.observed)

    @property
    def latent(self) -> list[str]:
        """The unobserved variables on which the data depend."""
        upstream = self._network.ancestors(self.observed)
        return [name for name in self._model.variables if name in upstream and name not in self.observed]

    @property
    def future(self) -> list[str]:
        """The variables on which no data depend."""
        return [name for name in self._model.variables if name not in self._network.ancestors(self.observed)]

    @property
    def is_proper(self) -> bool:
        """Whether the data have a density: no `prior` line, known only up to a constant, lies behind them."""
        return all(self._model.variables[name].law is not None for name in self._network.ancestors(self.observed))

    def posterior(self, target: Names, given: Names = (), *, page: Derivation | None = None) -> Derivation:
        """The law of `target` given the data and `given`. For several, each is conditional on those after it."""
        return self._conditional("posterior", self._names(target), self._names(given), page)

    def predictive(self, target: Names, given: Names = (), *, page: Derivation | None = None) -> Derivation:
        """The law of a new observation given the data and `given`."""
        return self._conditional("predictive distribution", self._names(target), self._names(given), page)

    def evidence(self, *, page: Derivation | None = None) -> Derivation:
        """The density of the data, with every latent variable integrated out."""
        model = self._model
        if not model.observed:
            raise DerivantError("there is no evidence without data: add a line such as `observe y`")
        if not self.is_proper:
            raise NotDerivedError(
                "the evidence is not defined under a `prior` line, which is improper or known only up to a constant"
            )
        data = [model.variables[name].symbol for name in model.observed]
        derivation = self._open(page, prose("The evidence"))
        run = self._elimination(derivation, self._network.ancestors(model.observed), model.observed)
        try:
            while run.pending:
                run.eliminate(run.next(), needed=False)
        except Unproved as failure:
            raise applying.explained(failure, derivation) from None
        self._gather(derivation, run.joint.factors, probability(data))
        statement = ops.Equal(probability(data), derivation.line)
        return self._close(derivation, "evidence", [derivation.line], [statement], model.observed, ())

    def everything(self, page: Derivation | None = None) -> Derivation:
        """Every posterior and predictive, and the evidence, on one page. What has no closed form is said there."""
        page = page or self.page()
        questions: list[Callable[..., Derivation]] = [partial(self.posterior, name) for name in reversed(self.latent)]
        questions += [partial(self.predictive, name) for name in self.future]
        questions += [self.evidence] * (self.is_proper and bool(self.observed))
        subjects, failures = [*reversed(self.latent), *self.future], list[DerivantError]()
        for k, question in enumerate(questions):
            try:
                with page.attempt():
                    question(page=page)
            except NotDerivedError as error:
                failures.append(error)
                self._shared.pop(page, None)
                subject = self._model.variables[subjects[k]].symbol if k < len(subjects) else None
                what = prose("The law of {} given the data", subject) if subject else prose("The evidence")
                page.section(what).say("No closed form was derived for it.")
                if k < len(self.latent) and len(self.latent) > 1:  # a Gibbs sampler can still use its full conditional
                    name = self.latent[-1 - k]
                    with suppress(NotDerivedError), page.attempt():
                        self.posterior(name, [other for other in self.latent if other != name], page=page)
        self.unanswered = failures
        if not page.quantities:
            raise (
                failures[0]
                if failures
                else DerivantError("the model has nothing to derive: every variable is observed")
            )
        return page

    def page(self, title: str | Prose = "A model", name: str = "model") -> Derivation:
        """A derivation that states the model, for answers to be added to."""
        return stated(self._model, title, name)

    def _names(self, names: Names) -> list[str]:
        listed = (
            [name.strip() for name in names.split(",")] if isinstance(names, str) else [str(name) for name in names]
        )
        for name in listed:
            if name not in self._model.variables:
                raise DerivantError(
                    f"{name!r} is not a variable of the model, which has {', '.join(self._model.variables)}"
                )
        return list(dict.fromkeys(listed))

    def _open(self, page: Derivation | None, title: Prose) -> Derivation:
        if page is None:
            return self.page(title)
        self._shared.setdefault(page, {})
        page.context = Context(page.context.named, self._model.context.facts)
        return page.section(title)

    def _elimination(self, derivation: Derivation, relevant: set[str], known: Sequence[str]) -> Elimination:
        variables = self._model.variables
        pending = [variable for name, variable in variables.items() if name in relevant and name not in known]
        return Elimination(
            derivation,
            self._network.joint(relevant, known),
            pending,
            [variables[name].symbol for name in known],
            self._model.declared,
            done=self._shared.get(derivation),
            may_diverge=any(variable.law is None for variable in pending),
        )

    def _conditional(self, kind: str, targets: list[str], given: list[str], page: Derivation | None) -> Derivation:
        model = self._model
        if not targets:
            raise DerivantError(f"name the variable whose {kind} is wanted")
        fixed = [*given, *model.observed]
        lengths = self._network.lengths(fixed)
        if clash := set(targets) & {*fixed, *lengths}:
            how = " as the length of a vector that is given or observed" * (min(clash) in lengths)
            raise DerivantError(f"{min(clash)} is known{how}, so it has no {kind}")
        if kind == "posterior" and not model.observed and not given:
            raise DerivantError("there is no posterior without data: add a line such as `observe y`")
        symbols = [model.variables[name].symbol for name in targets]
        condition = prose(" given {}", listing(model.variables[name].symbol for name in given)) if given else ()
        derivation = self._open(page, prose(f"The {kind} of {{}}{{}}", listing(symbols), condition))
        densities, statements = [], []
        for k, target in enumerate(targets):
            known = list(dict.fromkeys([*targets[k + 1 :], *fixed, *lengths]))
            try:
                density = self._density(derivation, target, known)
            except Unproved as failure:
                raise applying.explained(failure, derivation) from None
            conditions = [model.variables[name].symbol for name in known]
            each = density.body if isinstance(density, ops.Product) else density
            statements.append(
                ops.Follows(*each.args, *conditions)
                if isinstance(each, ops.Density)
                else ops.Equal(probability([symbols[k]], conditions), density)
            )
            densities.append(density)
        name = "_".join([*targets, *["given"] * bool(given), *given])
        return self._close(derivation, name, densities, statements, targets, [*fixed, *lengths])

    def _density(self, derivation: Derivation, target: str, known: list[str]) -> Expr:
        """First the latent variables' chain of conditionals given what is known; then forward from it to the target."""
        variables, upstream = self._model.variables, self._network.ancestors(known)
        ahead = self._network.ancestors([target]) - upstream
        if any(variables[name].law is None for name in ahead):
            upstream, ahead = upstream | ahead, set()
        run = self._elimination(derivation, upstream, known)
        wanted = {target}.union(*map(self._network.parents, ahead))
        pending = [variable.name for variable in run.pending]
        may_diverge = run.joint.linked((name for name in pending if variables[name].law is None), pending)
        conditionals: dict[str, Joint] = {}
        while any(variable.name in wanted for variable in run.pending):
            variable = run.next(last=sorted(wanted))
            if variable.name not in wanted:
                run.eliminate(variable, needed=False)
                continue
            found = run.last(variable) if run.stands_alone(variable) else run.eliminate(variable, needed=True)
            conditionals[variable.name] = found
            wanted |= found.free & variables.keys()
        run.pending = [variable for variable in run.pending if variable.name in may_diverge]
        while run.pending:  # whatever is tied to a `prior` must have a finite integral too
            run.eliminate(run.next(), needed=False)
        label = probability([variables[target].symbol], run.known)
        if list(conditionals) == [target]:
            [density] = conditionals[target].factors
            return (
                density
                if isinstance(density, (ops.Density, ops.Product))
                else self._gather(derivation, [density], label)
            )
        order = [
            name for name in (*reversed(conditionals), *(name for name in variables if name in ahead)) if name != target
        ]
        future = self._network.joint(ahead, known)
        joint = reduce(mul, conditionals.values(), Joint(future.factors[::-1], future.conditions))
        forward = Elimination(
            derivation, joint, [variables[name] for name in order], run.known, self._model.declared, [variables[target]]
        )
        if order:
            derivation.say(prose("Now average over {}.", listing(variables[name].symbol for name in reversed(order))))
        while forward.pending:
            forward.eliminate(forward.next(), needed=False)
        factors = forward.joint.factors
        return factors[0] if len(factors) == 1 and order else self._gather(derivation, factors, label)

    def _gather(self, derivation: Derivation, factors: Sequence[Expr], label: Expr) -> Expr:
        """The factors that are left make the answer."""
        derivation.start(side_by_side(*factors), prose("what is left is"), label)
        if not any(factor.has(ops.Density, ops.Floor) for factor in factors):
            collected = Product.of(*factors).tree(lambda k: tidy(k, derivation.context))
            line = shortest(tidy(collected, derivation.context), derivation.line)
            with suppress(NotDerivedError):  # the answer stands without it
                derivation.follow([Move(line, prose("collect"))])
        if not derivation.steps:
            derivation.step(written_out(derivation.line), "write out the density").require_proof()
        return derivation.line

    def _close(
        self,
        derivation: Derivation,
        name: str,
        densities: list[Expr],
        statements: list[Expr],
        own: Sequence[str],
        known: Sequence[str],
    ) -> Derivation:
        if not derivation.steps:
            derivation.start(densities[0]).step(
                written_out(densities[0]), "the model gives it directly"
            ).require_proof()
        # Each condition that elimination has left is among the facts, and each fact holds all over the support.
        hidden = self._model.variables.keys() - {*own, *known}
        support = tuple(f for f in derivation.context.facts if not f.free.isdisjoint(own) and f.free.isdisjoint(hidden))
        derivation.say(self._lead(derivation.context, statements, support))
        derivation.add(
            Result((), derivation.context, (statements[0] if len(statements) == 1 else ops.And(*statements), ""))
        )
        derivation.supports[name] = support
        return derivation.keep(name, side_by_side(*densities))

    def _lead(self, context: Context, statements: list[Expr], support: tuple[Expr, ...]) -> Prose:
        """The words before the box. They give the support where neither a named law nor the model's lines do."""
        if all(isinstance(s, ops.Follows) for s in statements) or set(support) <= set(self._model.context.facts):
            return prose("Hence")
        bounds = [fact for fact in support if not isinstance(fact, ops.IsInteger)]
        rest = Context(context.named, tuple(f for f in support if f not in bounds)).assuming(
            *self._model.declared.facts
        )
        return prose("Hence the density is 0 unless {}, and there", listing(not_implied(bounds, rest)))
