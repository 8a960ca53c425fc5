"""A derivation: chains of lines, each checked as it is added, with the words around them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, cast

from derivant.derivation.authors import Restatements
from derivant.derivation.inputs import understand
from derivant.derivation.premises import premises
from derivant.derivation.results import Results, chain_theorem, conditions_on, is_given_by, result_name, stating
from derivant.derivation.statements import read_label, read_mention
from derivant.distributions.families import FAMILIES
from derivant.errors import DerivantError, NotationError, NotDerivedError, RefutedError, UnprovedStepError
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules import chains
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, abbreviations, ops, symbols
from derivant.notation.context import Context
from derivant.notation.declarations import define, read_declarations
from derivant.notation.ops import RELATIONS, fit
from derivant.notation.plates import opened_product
from derivant.notation.ties import with_tied_random
from derivant.proving.decide import check_consistent, decide, prove_only
from derivant.proving.inference import decide_by_rewriting, decide_law, decide_proportional
from derivant.proving.verdict import Verdict
from derivant.render import page as pages
from derivant.render.abridging import abridged
from derivant.render.assembling import assembled
from derivant.render.page import Block, Chain, Page, Prose, Step
from derivant.tactics.moves import Move, Names, listing, prose
from derivant.tactics.steps import one_sided_normal
from derivant.typesetting.appearance import Appearance

if TYPE_CHECKING:
    from derivant.numeric.evaluator import Evaluator
    from derivant.numeric.frozen.distribution import Law

Text = str | Prose


class Derivation:
    """Formulas are text or SymPy. In titles, reasons and remarks, a formula goes between backticks.

    Each method that adds something returns the derivation, so calls can be chained.
    """

    def __init__(
        self, start: object = None, assume: object = (), *, title: Text = "Derivation", name: str = "derivation"
    ) -> None:
        self.context, self.name, self.names = Context(), name, Names()
        self.quantities: dict[str, Expr] = {}  # the named results, as trees; the last is the main one
        self.theorems: dict[str, Theorem | None] = {}  # what each was read off, if it is proved
        self._valid: dict[str, Context] = {}  # what each result rested on when it was named
        self.supports: dict[str, tuple[Expr, ...]] = {}  # for a density, the facts outside which it is 0
        self.iterated: dict[str, Callable[[], Any]] = {}  # for a result with no formula, what makes its evaluator
        self.accepts: set[str] = set()  # names that an evaluator takes though it may not need them
        self.symbols: dict[str, Any] = {}  # the user's own SymPy symbols, which results are given in
        self.appearance, self.restatements = Appearance(), Restatements()
        self._blocks: list[Block] = []
        self._line: Expr | None = None
        self._given = frozenset[Expr]()  # the names that the present chain began with, which it seldom looks into
        self._in_chain = False
        self._samples = True  # whether a step that is not proved is tried at points
        self._grounds: tuple[Expr, ...] = ()  # what the steps from the last `start` to the last line assumed
        self._lapsed: tuple[Expr, ...] = ()  # suppositions that have ended, which the page has yet to say
        self._noise: dict[Expr, Expr] = {}  # the laws that the page last gave to normal symbols
        understood = understand([] if start is None else [start], assume)
        self._adopt(understood.context, understood.symbols)
        self.title = self.prose(self.appearance.title or title)
        if stated := premises(self.context):
            self.say(stated)
        if start is not None:
            self.start(understood.exprs[0])

    def _adopt(self, context: Context, symbols: Mapping[str, Any]) -> None:
        known, title = self.context, self.appearance.title
        if context.facts != known.facts:
            check_consistent(context)
            self._in_chain = False
        if context.settings:  # they are the page's from now on, whatever becomes of the context
            self.appearance = self.appearance.following(context.settings)
            self.names.taken |= self.appearance.stems
            self.names.are_of_variances = self.appearance.spread == "variance"
            context = Context(context.named, context.facts)
        self.context = context
        if self.appearance.title != title:
            self.title = self.prose(self.appearance.title)
        self.symbols |= symbols
        self.names.reserve(*(name for name in context.named if known.names.get(name.name) is not name), *context.facts)

    def _declare(self, context: Context, symbols: Mapping[str, Any], verb: str = "Assume") -> Self:
        """Adopt a context, and say on the page what is new in it."""
        stated = premises(context, self.context, verb)
        self._adopt(context, symbols)
        return self.say(stated) if stated else self

    def formula(self, formula: object) -> Expr:
        """Text or SymPy as a tree, in which this derivation's names have their meanings."""
        (expr,), context, symbols = understand([formula], self.context)
        (self._declare if symbols else self._adopt)(context, symbols)  # SymPy's symbols bring assumptions with them
        self.names.reserve(expr)
        return expr

    def prose(self, text: Text) -> Prose:
        if not isinstance(text, str):
            return text
        parts: list[str | Expr] = []
        for k, piece in enumerate(re.split("`([^`]+)`", text)):
            try:
                parts.append(read_mention(piece, self.context) if k % 2 else piece)
            except DerivantError:  # it was no formula, so it stays text
                parts.append(f"`{piece}`")
        return tuple(part for part in parts if part != "")

    def assume(self, *declarations: object) -> Self:
        """Further declarations, for the lines that follow. The page states them."""
        return self._declare(*self._read(declarations))

    def _read(self, declarations: Sequence[object]) -> tuple[Context, dict[str, Any]]:
        texts = [line for line in declarations if isinstance(line, str)]
        context = read_declarations(texts, self.context, FAMILIES)
        others = understand([line for line in declarations if not isinstance(line, str)], context)
        if wrong := [fact for fact in others.exprs if not isinstance(fact, (ops.Relation, ops.Property, ops.Every))]:
            raise NotationError(f"an assumption is text such as 'x > 0' or a SymPy relation, not {wrong[0]}")
        return others.context.assuming(*others.exprs), others.symbols

    @contextmanager
    def supposing(self, *declarations: object) -> Iterator[Self]:
        """Declarations that hold only for the lines added inside a `with` block, and for the results that they give."""
        facts = self.context.facts
        self._declare(*self._read(declarations), "Suppose instead that" if self._lapsed else "Suppose that")
        self._lapsed = ()
        try:
            yield self
        finally:
            outside = Context(self.context.named, facts).with_dimensions_of(*self.context.named)
            self._lapsed = tuple(fact for fact in self.context.facts if fact not in outside.facts)
            self.context, self._in_chain = outside, False

    def _end_suppositions(self) -> None:
        if self._lapsed:
            self.say(prose("We no longer suppose that {}.", listing(self._lapsed)))
            self._lapsed = ()

    @contextmanager
    def attempt(self) -> Iterator[Self]:
        """If the `with` block raises, what it added is taken back."""
        before = {name: copy(value) if isinstance(value, list | dict) else value for name, value in vars(self).items()}
        try:
            yield self
        except DerivantError:
            vars(self).update(before)
            raise

    @contextmanager
    def by_proof_alone(self) -> Iterator[Self]:
        """For a tactic's lines, which are of no use unless proved: no time goes on a counterexample."""
        samples, self._samples = self._samples, False
        try:
            yield self
        finally:
            self._samples = samples

    def let(self, name: str, definition: object) -> Expr:
        """An abbreviation. It is displayed before the first chain that uses it."""
        self._adopt(define(self.context, name, self.formula(definition)), {})
        return self.context.lookup(name)

    def add(self, block: Block) -> Self:
        self._blocks.append(block)
        self._in_chain = False
        return self

    def say(self, text: Text) -> Self:
        return self.add(pages.Paragraph(self.prose(text)))

    def section(self, title: Text) -> Self:
        self._lapsed = ()
        return self.add(pages.Heading(self.prose(title)))

    def display(self, *names: object) -> Self:
        """Show the definitions of these abbreviations here."""
        return self.add(pages.Definitions(tuple(map(self.formula, names)), self.context))

    def table(self, header: Sequence[Text], rows: Iterable[Sequence[Text | Expr]]) -> Self:
        cells = (tuple((cell,) if isinstance(cell, Expr) else self.prose(cell) for cell in row) for row in rows)
        return self.add(pages.Table(tuple(map(self.prose, header)), tuple(cells)))

    @property
    def line(self) -> Expr:
        """The last line, as a tree."""
        if self._line is None:
            raise DerivantError("the derivation has no first line yet: call start(formula)")
        return self._line

    def start(
        self, formula: object, because: Text = "", label: Expr | str | None = None, varying: Sequence[object] = ()
    ) -> Self:
        """Begin a new chain. A `label` such as p(y) is defined by the formula, up to a constant if `varying`."""
        expr = self.formula(formula)
        if isinstance(expr, ops.Relation):
            raise NotationError(f"a chain starts from a formula, not from the relation {expr}: use claim() for that")
        label = read_label(label, self.context) if isinstance(label, str) else label
        if label is not None and not label.has(ops.Apply):
            raise NotationError(f"a label names an unknown function, as p(y) does; {label} cannot be defined")
        self._line, self._in_chain, self._grounds = label or expr, False, ()
        self._given = frozenset(abbreviations(expr))
        if label is not None:
            variables = tuple(map(self.formula, varying))
            self._append(Step(label, "propto" if varying else "==", expr, self.prose(because), None, variables))
        return self

    def step(self, formula: object, because: Text = "", relation: str = "==") -> Self:
        """The next line. One that is refuted raises RefutedError, with the counterexample, and is not added."""
        if relation not in RELATIONS:
            raise NotationError(f"a step's relation is one of {' '.join(sorted(RELATIONS))}, not {relation!r}")
        right = self.formula(formula)
        right = fit(right, self.line.rows, self.line.cols)
        if right is self.line and relation == "==" and self._in_chain:
            return self
        verdict = decide(ops.operator(relation)(self.line, right), self.context, self._given, self._samples)
        return self._append(Step(self.line, relation, right, self.prose(because), verdict))

    def proportional(self, formula: object, varying: Sequence[object] | str, because: Text = "") -> Self:
        """The next line, up to a factor that is free of the `varying` symbols."""
        right = self.formula(formula)
        variables = tuple(map(self.formula, [varying] if isinstance(varying, str) else varying))
        if not variables or any(not isinstance(variable, ops.Symbol) for variable in variables):
            raise NotationError("a proportion needs the symbols that vary, as in varying=['x']")
        given = self._given.union(abbreviations(self.line))
        verdict = decide_proportional(self.line, right, variables, self.context, given, self._samples)
        reason, before = self.prose(because), self._chain().steps if self._in_chain else ()
        if not any(step.verdict is None or step.varying == variables for step in before):  # no label or line says so
            reason = prose("{}" + ", " * bool(reason) + "as a function of {}", reason, listing(variables))
        return self._append(Step(self.line, "propto", right, reason, verdict, variables))

    def rewrite(self, formula: object, using: Sequence[Step], because: Text = "") -> Self:
        """The next line, got by applying these earlier equations in turn to the factors of the last."""
        right = self.formula(formula)
        if not isinstance(using, list | tuple) or not all(isinstance(step, Step) for step in using):
            raise NotationError("rewrite() applies a list of earlier steps, as in [d.steps[0]]")
        equations = [step.verdict.theorem for step in using if step.verdict and step.verdict.theorem]
        verdict = decide_by_rewriting(self.line, right, equations, self.context)
        return self._append(Step(self.line, "==", right, self.prose(because), verdict))

    def claim(self, claim: object, because: Text = "") -> Self:
        """A chain of one step."""
        relation = self.formula(claim)
        if not isinstance(relation, ops.Relation):
            raise NotationError(f"`{relation}` is not a claim: it needs one of == != < <= > >=")
        with self.attempt():
            return self.start(relation.left).step(relation.right, because, relation.spelling)

    def distributed(
        self, law: object, noise: Mapping[Any, Any], because: Text = "", via: Sequence[object] = ()
    ) -> Self:
        """The last line follows this law, given independent normal symbols and their laws."""
        right, laws = self.formula(law), {self.formula(symbol): self.formula(own) for symbol, own in noise.items()}
        verdict = decide_law(self.line, right, laws, self.context, [self.formula(part) for part in via])
        reason = self.prose(because)
        if not laws.items() <= self._noise.items():
            given = listing(ops.Follows(*pair) for pair in laws.items())
            lead = prose("{}, where", reason) if reason else ("given that",)
            reason, self._noise = prose("{} {}" + " independently" * (len(laws) > 1), lead, given), laws
        return self._append(Step(self.line, "~", right, reason, verdict))

    def follow(self, moves: Iterable[Move]) -> Self:
        """Add the lines that a tactic proposes. Each must be proved."""
        for move in moves:
            if move.right is not self.line:
                claim = ops.Equal(self.line, move.right)
                if (verdict := prove_only(claim, self.context, self._given | move.held)) is None:
                    if not self._samples:
                        raise UnprovedStepError(f"the step from {self.line} to {move.right} is undecided", self)
                    verdict = decide(claim, self.context)
                    raise UnprovedStepError(
                        f"the step from {self.line} to {move.right} is {'only ' * verdict.accepted}{verdict}", self
                    )
                self._append(Step(self.line, "==", move.right, move.reason, verdict))
        return self

    def establish(self, problem: Expr, *moves: Move) -> Theorem:
        """A new chain of a tactic's lines, and what it proves."""
        if (theorem := self.start(problem).follow(moves).last_theorem) is None or not self._in_chain:
            raise NotDerivedError(f"nothing was shown of {problem}", self)
        return theorem

    def require_proof(self) -> Self:
        """Raise NotDerivedError unless the last step is proved."""
        step = self.last_step
        if step.verdict is not None and step.verdict.status != "proved":
            raise UnprovedStepError(f"the step from {step.left} to {step.right} is {step.verdict}", self)
        return self

    def _append(self, step: Step) -> Self:
        if step.verdict is not None and step.verdict.status == "refuted":
            raise RefutedError(f"{step.left} {step.relation} {step.right} is {step.verdict}", step.verdict)
        self._end_suppositions()
        if step.verdict is not None and step.relation != "~":
            self._grounds = tuple(dict.fromkeys(self._grounds + step.verdict.assumptions))
        self.names.reserve(step.right)
        for name in abbreviations(step.left, step.right):
            if name.name not in self.context.names:
                self.context = self.context.naming(name)
        before = self._chain().steps if self._in_chain else ()
        self._blocks[len(self._blocks) - bool(before) :] = [Chain((*before, step), self.context)]
        self._line, self._in_chain = step.right, True
        return self

    @property
    def last_step(self) -> Step:
        return self._chain().steps[-1]

    def _chain(self) -> Chain:
        for block in reversed(self._blocks):
            if isinstance(block, Chain):
                return block
        raise DerivantError("the derivation has no step yet")

    def record(self, name: str, quantity: object = None) -> Self:
        """Name the last line as a result. Given as text or SymPy, another form of it must be proved equal to it."""
        if quantity is not None and (formula := self.formula(quantity)) is not self.line:
            with self.attempt():
                self.step(formula).require_proof()
        return self._add_result(name, self.line, self.last_theorem if self._was_stepped_to else None, self._grounds)

    def keep(self, name: str, quantity: Expr, theorem: Theorem | None = None, facts: Sequence[Expr] = ()) -> Self:
        """Name a part of a theorem's statement as a result. Its evaluator checks these further facts too.

        By default the theorem is the latest on the page that has it, or else an abbreviation's definition.
        """
        if (theorem := theorem or stating(quantity, self._blocks, self.context)) is None:
            raise NotDerivedError(f"{quantity} is no part of anything that has been proved", self)
        return self._add_result(name, quantity, theorem, facts)

    def _add_result(self, name: str, quantity: Expr, theorem: Theorem | None, facts: Sequence[Expr]) -> Self:
        if theorem is not None and not is_given_by(theorem, quantity):
            raise NotDerivedError(f"{quantity} is no part of {theorem.statement}", self)
        self.quantities.pop(name, None)
        self.quantities[name] = quantity = self.formula(quantity)
        self.theorems[name] = theorem
        self._valid[name] = conditions_on(quantity, self.context, facts, self._verdicts)
        return self

    def conclude(self, *statements: object, lead: Text = "Hence") -> Self:
        """Box these claims, each of which must be proved; or, given none, what the last chain has shown."""
        if not statements:
            return self._conclude_chain(self.prose(lead))
        theorems = []
        for claim in map(self.formula, statements):
            if (theorem := (verdict := decide(claim, self.context)).theorem) is None:
                raise NotDerivedError(f"the conclusion {claim} is {verdict}", self)
            theorems.append(theorem)
        return self.box(theorems, lead)

    def box(self, theorems: Sequence[Theorem], lead: Text = "Hence") -> Self:
        self._end_suppositions()
        return self.say(lead).add(pages.Result(tuple(theorems), self.context))

    def _conclude_chain(self, lead: Prose) -> Self:
        """The box holds where the chain did, and no more firmly."""
        shown, chain = self.shown(), self._chain()
        present, past = (with_tied_random(context, shown) for context in (self.context, chain.context))
        for x in symbols(shown):
            is_reshaped = isinstance((now := self.context.lookup(x.name)), ops.Symbol) and now.shape and not x.shape
            if is_reshaped or (present.has(ops.IsRandom, x) and not past.has(ops.IsRandom, x)):
                raise DerivantError(f"{x} has been declared anew since the last chain: conclude before that")
        if isinstance(shown, ops.Proportional):
            raise DerivantError("a chain with propto in it has no single conclusion")
        used = dict.fromkeys(fact for step in chain.steps if step.verdict for fact in step.verdict.assumptions)
        if lapsed := [fact for fact in used if fact in chain.context.facts and fact not in self.context.facts]:
            lead = prose("{}, if {},", lead, listing(lapsed))
        theorem, context = chain_theorem(chain.steps), self.context.assuming(*lapsed)
        caveat = (
            "tested, not proved"
            if all(step.verdict is None or step.verdict for step in chain.steps)
            else "not established"
        )
        box = pages.Result((theorem,), context) if theorem else pages.Result((), context, (shown, caveat))
        return self.say(lead).add(box)

    def shown(self) -> Expr:
        """What the last chain shows of its first formula."""
        steps = self._chain().steps
        try:
            return chains.as_law(chains.assumed(chains.joined([step.statement for step in steps]))).statement
        except Unproved:
            relations = " and ".join(sorted({step.relation for step in steps} - {"=="}))
            raise DerivantError(f"a chain with {relations} in it has no single conclusion") from None

    @property
    def last_theorem(self) -> Theorem | None:
        """What the last chain proves of its first formula, if every step is proved and they have one conclusion."""
        return chain_theorem(self._chain().steps)

    @property
    def _was_stepped_to(self) -> bool:
        """Whether the last line was reached by a step, and is not just where a chain starts."""
        steps = next((block.steps for block in reversed(self._blocks) if isinstance(block, Chain)), ())
        return bool(steps) and steps[-1].right is self._line

    @property
    def theorem(self) -> Theorem | None:
        """The theorem that the main result was read off, if it is proved."""
        if self.theorems:
            return self.theorems[next(reversed(self.quantities))]
        return self.last_theorem if self._was_stepped_to else None

    @property
    def page(self) -> Page:
        return Page(self.name, self.title, assembled(self._blocks), self.appearance)

    @property
    def steps(self) -> list[Step]:
        """Each has `.left`, `.relation`, `.right`, `.reason` and `.verdict`."""
        return list(Page(self.name, self.title, self._blocks).steps())

    @property
    def status(self) -> str:
        """The weakest verdict of any step."""
        return Page(self.name, self.title, self._blocks).status if self.steps else "undecided"

    @property
    def _verdicts(self) -> list[Verdict]:
        return Page(self.name, self.title, self._blocks).verdicts()

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition for verdict in self._verdicts for condition in verdict.conditions))

    @property
    def axioms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(axiom for verdict in self._verdicts for axiom in verdict.axioms))

    def quantity(self, name: object = None) -> Expr:
        """A named result as a tree; by default the main one."""
        if name is None:
            return next(reversed(self.quantities.values())) if self.quantities else self.line
        if (name := result_name(name)) not in self.quantities:
            raise DerivantError(f"there is no result called {name!r}; there are: {', '.join(self.quantities)}")
        return self.quantities[name]

    def _conditions_of(self, name: str) -> Context:
        """What a named result rests on, or else the last line."""
        if name in self._valid:
            return self._valid[name]
        return conditions_on(self.quantities.get(name) or self.line, self.context, self._grounds, self._verdicts)

    def sympy(self, expr: Expr) -> Any:
        from derivant.derivation.printing import as_sympy

        return as_sympy(expr, self.symbols)

    @property
    def result(self) -> Any:
        """The main result as plain SymPy, with abbreviations written out. For a law, it is the density."""
        return self.sympy(self.quantity())

    @property
    def results(self) -> dict[str, Any]:
        return Results({name: self.sympy(quantity) for name, quantity in self.quantities.items()})

    @property
    def law(self) -> Law | None:
        """The named distribution, if the result is its density. For a plate it is the law of each entry."""
        from derivant.numeric.frozen.distribution import Law
        from derivant.numeric.frozen.plates import PlateLaw
        from derivant.numeric.frozen.sided import SidedLaw

        name = "density" if "density" in self.quantities else next(reversed(self.quantities), "")
        each, plates = opened_product(self.quantity(name or None))
        if not isinstance(each, ops.Density):
            match (theorem := self.theorems.get(name)) and theorem.statement:
                case ops.Equal(ops.Apply() as label, _) if len(label.subjects) == 1:
                    x, context = ops.indexed(label.subjects[0], *(p[0] for p in plates)), self._conditions_of(name)
                    return SidedLaw(parts, context, plates) if (parts := one_sided_normal(each, x, context)) else None
            return None
        valid = self._conditions_of(name)
        unused = (ops.Symbol(data=name) for name in sorted(self.accepts - valid.names.keys()))  # `at` ignores them
        context = Context((*valid.named, *unused), valid.facts, self.appearance.settings)
        if not plates:
            return Law(each.law, context, self.symbols)
        is_whole = isinstance(each.at, ops.Indexed) and each.at.path[1] == tuple(index for index, _, _ in plates)
        return PlateLaw(each.law, context, self.symbols, plates=plates) if is_whole else None

    def evaluator(self, name: object = None, *, log: bool = False, digits: int | None = None) -> Evaluator:
        """A function of the result's symbols, which checks the derivation's conditions on its arguments."""
        from derivant.numeric.evaluator import Evaluator

        if name is not None and (iteration := self.iterated.get(result_name(name))):
            if log or digits:
                raise DerivantError(f"{name} is found by iteration in floats, so it takes neither log nor digits")
            return cast("Evaluator", iteration())
        quantity, key = self.quantity(name), next(reversed(self.quantities), "") if name is None else result_name(name)
        context, support = self._conditions_of(key), self.supports.get(key, ())
        return Evaluator(quantity, context, log=log, digits=digits, support=support, accepts=self.accepts)

    def render(
        self,
        format: str = "text",
        standalone: bool | None = None,
        *,
        width: float | None = None,
        labels: str | None = None,
        short: bool = False,
    ) -> str:
        """`width` is a line's, in points; `labels` a prefix for the equations; and a `short` page skips the algebra."""
        from derivant.render.formats import render

        blocks = assembled(abridged(self._blocks) if short else self._blocks)
        appearance = replace(self.appearance, width=width, labels=labels)
        return render(Page(self.name, self.title, blocks, appearance), format, standalone)

    def latex(self, standalone: bool = False, **options: Any) -> str:
        """A fragment to \\input, or with `standalone` a whole document."""
        return self.render("tex", standalone, **options)

    def markdown(self, **options: Any) -> str:
        return self.render("md", **options)

    def html(self, **options: Any) -> str:
        return self.render("html", **options)

    def _repr_html_(self) -> str:
        return self.render("html", standalone=False)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"<Derivation of {len(self.steps)} step{'s' * (len(self.steps) != 1)}, {self.status}>"
