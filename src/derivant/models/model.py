"""A model, and the questions that can be put to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from inspect import cleandoc
from weakref import WeakKeyDictionary

from derivant.derivation import tactics
from derivant.derivation.derivation import Derivation
from derivant.errors import DerivantError, NotationError, NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.models.elimination import Elimination, Proved
from derivant.models.parsing import parse
from derivant.models.rounds import tidy
from derivant.models.statement import stated
from derivant.notation.build import equal, make, probability
from derivant.notation.context import Context
from derivant.notation.tree import ONE, Expr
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
        upstream = self._ancestors(self.observed)
        return [name for name in self._model.variables if name in upstream and name not in self.observed]

    @property
    def future(self) -> list[str]:
        """The variables on which no data depend."""
        return [name for name in self._model.variables if name not in self._ancestors(self.observed)]

    @property
    def is_proper(self) -> bool:
        """Whether the data have a density: no `prior` line, known only up to a constant, lies behind them."""
        return all(self._model.variables[name].law is not None for name in self._ancestors(self.observed))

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
        run = self._elimination(derivation, self._ancestors(model.observed), model.observed)
        try:
            while run.pending:
                run.eliminate(run.next(), needed=False)
        except Unproved as failure:
            raise tactics.explained(failure, derivation) from None
        self._gather(derivation, run.factors, probability(data))
        return self._close(
            derivation, "evidence", [derivation.line], [equal(probability(data), derivation.line)], model.observed
        )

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

    def _ancestors(self, names: Iterable[str]) -> set[str]:
        """These variables and all that they depend on. Any other integrates to 1, and is left out."""
        found, stack = set(), list(names)
        while stack:
            if (name := stack.pop()) not in found:
                found.add(name)
                stack += self._model.parents(name)
        return found

    def _open(self, page: Derivation | None, title: Prose) -> Derivation:
        if page is None:
            return self.page(title)
        self._shared.setdefault(page, {})
        page.context = Context(page.context.named, self._model.context.facts)
        return page.section(title)

    def _factors(self, names: set[str]) -> list[Expr]:
        model = self._model
        priors = [kernel for covered, kernel in model.priors if names.intersection(covered) and kernel is not ONE]
        return priors + [v.density(v.law) for v in model.variables.values() if v.name in names and v.law]

    def _elimination(self, derivation: Derivation, relevant: set[str], known: Sequence[str]) -> Elimination:
        variables = self._model.variables
        pending = [variable for name, variable in variables.items() if name in relevant and name not in known]
        return Elimination(
            derivation,
            self._factors(relevant),
            pending,
            [variables[name].symbol for name in known],
            done=self._shared.get(derivation),
        )

    def _conditional(self, kind: str, targets: list[str], given: list[str], page: Derivation | None) -> Derivation:
        model = self._model
        if not targets or (clash := set(targets) & {*given, *model.observed}):
            raise DerivantError(
                f"{min(clash)} is known, so it has no {kind}"
                if targets
                else f"name the variable whose {kind} is wanted"
            )
        if kind == "posterior" and not model.observed and not given:
            raise DerivantError("there is no posterior without data: add a line such as `observe y`")
        symbols = [model.variables[name].symbol for name in targets]
        condition = prose(" given {}", listing(model.variables[name].symbol for name in given)) if given else ()
        derivation = self._open(page, prose(f"The {kind} of {{}}{{}}", listing(symbols), condition))
        densities, statements = [], []
        for k, target in enumerate(targets):
            known = list(dict.fromkeys([*targets[k + 1 :], *given, *model.observed]))
            try:
                density = self._density(derivation, target, known)
            except Unproved as failure:
                raise tactics.explained(failure, derivation) from None
            conditions = [model.variables[name].symbol for name in known]
            each = density.args[0] if density.op == "Product" else density
            statements.append(
                make("follows", *each.args, *conditions)
                if each.op == "density"
                else equal(probability([symbols[k]], conditions), density)
            )
            densities.append(density)
        name = "_".join([*targets, *["given"] * bool(given), *given])
        return self._close(derivation, name, densities, statements, targets)

    def _density(self, derivation: Derivation, target: str, known: list[str]) -> Expr:
        """First the latent variables' chain of conditionals given what is known; then forward from it to the target."""
        variables, upstream = self._model.variables, self._ancestors(known)
        ahead = self._ancestors([target]) - upstream
        if any(variables[name].law is None for name in ahead):
            upstream, ahead = upstream | ahead, set()
        run = self._elimination(derivation, upstream, known)
        wanted = {target}.union(*map(self._model.parents, ahead))
        conditionals: dict[str, Expr] = {}
        while any(variable.name in wanted for variable in run.pending):
            variable = run.next(last=sorted(wanted))
            is_last = len(run.pending) == 1 or run.stands_alone(variable)
            found = (
                run.last(variable)
                if is_last and variable.name in wanted
                else run.eliminate(variable, variable.name in wanted)
            )
            if variable.name in wanted:
                conditionals[variable.name] = found
                wanted |= found.free & variables.keys()
        while any(variable.law is None for variable in run.pending):  # the rest must be proper too
            run.eliminate(run.next(), needed=False)
        if list(conditionals) == [target]:
            if target in run.ranges:
                derivation.assume(*run.ranges[target].facts(variables[target].symbol))
                self._gather(derivation, [conditionals[target]], probability([variables[target].symbol], run.known))
                return derivation.line
            return conditionals[target]
        order = [
            name for name in (*reversed(conditionals), *(name for name in variables if name in ahead)) if name != target
        ]
        factors = [*reversed(self._factors(ahead)), *conditionals.values()]
        forward = Elimination(
            derivation,
            factors,
            [variables[name] for name in order],
            run.known,
            [variables[target]],
            ranges=dict(run.ranges),
        )
        if order:
            derivation.say(prose("Now average over {}.", listing(variables[name].symbol for name in reversed(order))))
        while forward.pending:
            forward.eliminate(forward.next(), needed=False)
        if len(forward.factors) > 1 or not order:
            self._gather(derivation, forward.factors, probability([variables[target].symbol], run.known))
            return derivation.line
        return forward.factors[0]

    def _gather(self, derivation: Derivation, factors: list[Expr], label: Expr) -> None:
        """The factors that are left make the answer."""
        derivation.start(side_by_side(*factors), prose("what is left is"), label)
        if not any("density" in factor.ops for factor in factors):
            collected = Product.of(*factors).tree(lambda k: tidy(k, derivation.context))
            derivation.follow([Move(shortest(tidy(collected, derivation.context), derivation.line), prose("collect"))])
        if not derivation.steps:
            derivation.step(written_out(derivation.line), "write out the density").require_proof()

    def _close(
        self, derivation: Derivation, name: str, densities: list[Expr], statements: list[Expr], own: Sequence[str]
    ) -> Derivation:
        if not derivation.steps:
            derivation.start(densities[0]).step(
                written_out(densities[0]), "the model gives it directly"
            ).require_proof()
        derivation.say("Hence").add(Result(tuple(statements), derivation.context))
        quantity = side_by_side(*densities)
        derivation.supports[name] = self._support(derivation.context, quantity, own)
        return derivation.record(name, quantity)

    def _support(self, context: Context, density: Expr, own: Sequence[str]) -> tuple[Expr, ...]:
        """The facts outside which a density in these variables is 0: their ranges, as the data have narrowed them."""
        model = self._model
        ranges = [fact for name in (*own, *self.observed) for fact in model.variables[name].support]
        ranges += [fact for fact in context.facts if fact not in model.context.facts]
        at_hand = {*own, *self.observed, *density.free}
        return tuple(f for f in ranges if not f.free.isdisjoint(own) and f.free & model.variables.keys() <= at_hand)
