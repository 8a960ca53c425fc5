"""A derivation: chains of lines, each checked as it is added, with the words around them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

from derivant.derivation.inputs import understand
from derivant.derivation.pages import assembled, premises
from derivant.distributions.families import FAMILIES
from derivant.errors import DerivantError, NotationError, NotDerivedError, RefutedError
from derivant.notation.build import make
from derivant.notation.context import Context
from derivant.notation.declarations import define, read_declarations
from derivant.notation.shapes import fit
from derivant.notation.tree import RELATIONS, Expr, abbreviations
from derivant.proving.decide import check_consistent, decide, decide_proportional, prove_only
from derivant.proving.laws import decide_law
from derivant.proving.rewriting import decide_by_rewriting
from derivant.proving.verdict import Verdict
from derivant.render import page as pages
from derivant.render.page import Block, Chain, Page, Prose, Step
from derivant.tactics.moves import Move, Names

if TYPE_CHECKING:
    from derivant.distributions.law import Law
    from derivant.numeric.evaluator import Evaluator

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
        self._valid: dict[str, Context] = {}  # what each result rested on when it was named
        self.supports: dict[str, tuple[Expr, ...]] = {}  # for a density, the facts outside which it is 0
        self.accepts: set[str] = set()  # names that an evaluator takes though it may not need them
        self.symbols: dict[str, Any] = {}  # the user's own SymPy symbols, which results are given in
        self._blocks: list[Block] = []
        self._line: Expr | None = None
        self._given = frozenset[Expr]()  # the names that the present chain began with, which it seldom looks into
        self._in_chain = False
        understood = understand([] if start is None else [start], assume)
        self._adopt(understood.context, understood.symbols)
        self.title = self.prose(title)
        if stated := premises(self.context):
            self.say(stated)
        if start is not None:
            self.start(understood.exprs[0])

    def _adopt(self, context: Context, symbols: Mapping[str, Any]) -> None:
        known = self.context
        if context.facts != known.facts:
            check_consistent(context)
            self._in_chain = False
        self.context = context
        self.symbols |= symbols
        self.names.reserve(*(name for name in context.named if known.names.get(name.name) is not name), *context.facts)

    def formula(self, formula: object) -> Expr:
        """Text or SymPy as a tree, in which this derivation's names have their meanings."""
        (expr,), context, symbols = understand([formula], self.context)
        self._adopt(context, symbols)
        self.names.reserve(expr)
        return expr

    def prose(self, text: Text) -> Prose:
        if not isinstance(text, str):
            return text
        parts: list[str | Expr] = []
        for k, piece in enumerate(re.split("`([^`]+)`", text)):
            try:
                parts.append(understand([piece], self.context).exprs[0] if k % 2 else piece)
            except DerivantError:  # it was no formula, so it stays text
                parts.append(f"`{piece}`")
        return tuple(part for part in parts if part != "")

    def assume(self, *declarations: object) -> Self:
        """Further declarations, for the lines that follow."""
        texts = [line for line in declarations if isinstance(line, str)]
        context = read_declarations(texts, self.context, FAMILIES)
        others = understand([line for line in declarations if not isinstance(line, str)], context)
        self._adopt(others.context.assuming(*others.exprs), others.symbols)
        return self

    @contextmanager
    def supposing(self, *declarations: object) -> Iterator[Self]:
        """Declarations that hold only for the lines added inside a `with` block."""
        facts = self.context.facts
        try:
            yield self.assume(*declarations)
        finally:
            self.context, self._in_chain = Context(self.context.named, facts), False

    @contextmanager
    def attempt(self) -> Iterator[Self]:
        """If the `with` block raises, what it added is taken back."""
        before = list(self._blocks), self.context, self._line, self._in_chain
        try:
            yield self
        except DerivantError:
            self._blocks, self.context, self._line, self._in_chain = before
            raise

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
        self, formula: object, because: Text = "", label: Expr | None = None, varying: Sequence[Expr] = ()
    ) -> Self:
        """Begin a new chain. A `label` such as p(y) is defined by the formula, up to a constant if `varying`."""
        expr = self.formula(formula)
        if expr.op in RELATIONS:
            raise NotationError(f"a chain starts from a formula, not from the relation {expr}: use claim() for that")
        self._line, self._in_chain = label or expr, False
        self._given = frozenset(abbreviations(expr))
        if label is not None:
            self._append(Step(label, "propto" if varying else "==", expr, self.prose(because), None, tuple(varying)))
        return self

    def step(self, formula: object, because: Text = "", relation: str = "==") -> Self:
        """The next line. One that is refuted raises RefutedError, with the counterexample, and is not added."""
        if relation not in RELATIONS:
            raise NotationError(f"a step's relation is one of {' '.join(sorted(RELATIONS))}, not {relation!r}")
        right = self.formula(formula)
        right = fit(right, self.line.rows, self.line.cols)
        if right is self.line and relation == "==" and self._in_chain:
            return self
        verdict = decide(make(relation, self.line, right), self.context, self._given)
        return self._append(Step(self.line, relation, right, self.prose(because), verdict))

    def proportional(self, formula: object, varying: Sequence[object] | str, because: Text = "") -> Self:
        """The next line, up to a factor that is free of the `varying` symbols."""
        right = self.formula(formula)
        variables = tuple(map(self.formula, [varying] if isinstance(varying, str) else varying))
        if not variables or any(variable.op != "symbol" for variable in variables):
            raise NotationError("a proportion needs the symbols that vary, as in varying=['x']")
        verdict = decide_proportional(self.line, right, variables, self.context, self._given)
        return self._append(Step(self.line, "propto", right, self.prose(because), verdict, variables))

    def rewrite(self, formula: object, using: Sequence[Step], because: Text = "") -> Self:
        """The next line, got by applying these earlier equations in turn to the factors of the last."""
        right = self.formula(formula)
        equations = [(step.left, step.right, step.verdict) for step in using if step.relation == "==" and step.verdict]
        verdict = decide_by_rewriting(self.line, right, equations, self.context)
        return self._append(Step(self.line, "==", right, self.prose(because), verdict))

    def claim(self, claim: object, because: Text = "") -> Self:
        """A chain of one step."""
        relation = self.formula(claim)
        if relation.op not in RELATIONS:
            raise NotationError(f"`{relation}` is not a claim: it needs one of == != < <= > >=")
        return self.start(relation.args[0]).step(relation.args[1], because, relation.op)

    def distributed(
        self, law: object, noise: Mapping[Any, Any], because: Text = "", via: Sequence[object] = ()
    ) -> Self:
        """The last line follows this law, given independent normal symbols and their laws."""
        right, laws = self.formula(law), {self.formula(symbol): self.formula(own) for symbol, own in noise.items()}
        verdict = decide_law(self.line, right, laws, self.context, [self.formula(part) for part in via])
        return self._append(Step(self.line, "~", right, self.prose(because), verdict))

    def follow(self, moves: Iterable[Move]) -> Self:
        """Add the lines that a tactic proposes. Each must be proved."""
        for move in moves:
            if move.right is not self.line:
                if (verdict := prove_only(make("==", self.line, move.right), self.context, self._given)) is None:
                    verdict = decide(make("==", self.line, move.right), self.context)
                    raise NotDerivedError(
                        f"the step from {self.line} to {move.right} is {'only ' * verdict.accepted}{verdict}", self
                    )
                self._append(Step(self.line, "==", move.right, move.reason, verdict))
        return self

    def require_proof(self) -> Self:
        """Raise NotDerivedError unless the last step is proved."""
        step = self.last_step
        if step.verdict is not None and step.verdict.status != "proved":
            raise NotDerivedError(f"the step from {step.left} to {step.right} is {step.verdict}", self)
        return self

    def _append(self, step: Step) -> Self:
        if step.verdict is not None and step.verdict.status == "refuted":
            raise RefutedError(f"{step.left} {step.relation} {step.right} is {step.verdict}", step.verdict)
        self.names.reserve(step.right)
        for name in abbreviations(step.left, step.right):
            if name.name not in self.context.names:
                self.context = self.context.naming(name)
        before = self._chain() if self._in_chain else ()
        self._blocks[len(self._blocks) - bool(before) :] = [Chain((*before, step), self.context)]
        self._line, self._in_chain = step.right, True
        return self

    @property
    def last_step(self) -> Step:
        return self._chain()[-1]

    def _chain(self) -> tuple[Step, ...]:
        return next((block.steps for block in reversed(self._blocks) if isinstance(block, Chain)), ())

    def record(self, name: str, quantity: object = None) -> Self:
        """Name a result: by default the last line."""
        self.quantities.pop(name, None)
        self.quantities[name] = self.line if quantity is None else self.formula(quantity)
        self._valid[name] = self._with_provisos(self.quantities[name])
        return self

    def _with_provisos(self, quantity: Expr) -> Context:
        provisos = (proviso for verdict in self._verdicts for proviso in verdict.provisos)
        return self.context.assuming(*(proviso for proviso in provisos if proviso.free <= quantity.free))

    def conclude(self, *statements: object, lead: Text = "Hence") -> Self:
        """Box these claims, each of which must be proved; or, given none, what the last chain has shown."""
        claims = [self.formula(statement) for statement in statements]
        for claim in claims:
            if (verdict := decide(claim, self.context)).status != "proved":
                raise NotDerivedError(f"the conclusion {claim} is {verdict}", self)
        return self.say(lead).add(pages.Result(tuple(claims or [self.shown()]), self.context))

    def shown(self) -> Expr:
        """What the last chain shows of its first formula."""
        steps = self._chain()
        if not steps:
            raise DerivantError("there is no step yet to conclude from")
        first, last, relations = steps[0].left, steps[-1].right, {step.relation for step in steps} - {"=="}
        if relations == {"~"}:
            return make("follows", first, last)
        if first.op == "apply" and last.op == "density" and first.args[0] is last.args[0] and relations <= {"propto"}:
            return make("follows", *last.args, *first.args[1:])
        for strict, weak in (("<", "<="), (">", ">=")):
            if relations and relations <= {strict, weak}:
                return make(strict if strict in relations else weak, first, last)
        if relations:
            raise DerivantError(f"a chain with {' and '.join(sorted(relations))} in it has no single conclusion")
        return make("==", first, last)

    @property
    def page(self) -> Page:
        return Page(self.name, self.title, assembled(self._blocks))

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
        return [step.verdict for step in self.steps if step.verdict is not None]

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition for verdict in self._verdicts for condition in verdict.conditions))

    @property
    def axioms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(axiom for verdict in self._verdicts for axiom in verdict.axioms))

    def quantity(self, name: str | None = None) -> Expr:
        """A named result as a tree; by default the main one."""
        if name is None:
            return next(reversed(self.quantities.values())) if self.quantities else self.line
        if name not in self.quantities:
            raise DerivantError(f"there is no result called {name!r}; there are: {', '.join(self.quantities)}")
        return self.quantities[name]

    def sympy(self, expr: Expr) -> Any:
        from derivant.notation.bridge import to_sympy

        return to_sympy(expr, self.symbols)

    @property
    def result(self) -> Any:
        """The main result as plain SymPy, with abbreviations written out. For a law, it is the density."""
        return self.sympy(self.quantity())

    @property
    def results(self) -> dict[str, Any]:
        return {name: self.sympy(quantity) for name, quantity in self.quantities.items()}

    @property
    def law(self) -> Law | None:
        """The named distribution, if the result is its density."""
        from derivant.distributions.law import Law

        quantity = self.quantities.get("density") or self.quantity()
        return Law(quantity.args[1], self.context, self.symbols) if quantity.op == "density" else None

    def evaluator(self, name: str | None = None, *, log: bool = False, digits: int | None = None) -> Evaluator:
        """A function of the result's symbols, which checks the derivation's conditions on its arguments."""
        from derivant.numeric.evaluator import Evaluator

        quantity, name = self.quantity(name), name or next(reversed(self.quantities), "")
        context, support = self._valid.get(name) or self._with_provisos(quantity), self.supports.get(name, ())
        return Evaluator(quantity, context, log=log, digits=digits, support=support, accepts=self.accepts)

    def render(self, format: str = "text", standalone: bool | None = None) -> str:
        from derivant.render.formats import render

        return render(self.page, format, standalone)

    def latex(self, standalone: bool = False) -> str:
        """A fragment to \\input, or with `standalone` a whole document."""
        return self.render("tex", standalone)

    def markdown(self) -> str:
        return self.render("md")

    def html(self) -> str:
        return self.render("html")

    def _repr_html_(self) -> str:
        return self.render("html", standalone=False)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"<Derivation of {len(self.steps)} step{'s' * (len(self.steps) != 1)}, {self.status}>"
