"""The points that meet a context's facts.

Symbols get their values in turn. A proposal that breaks a fact is mended where the fact is linear or quadratic
in that symbol, and is otherwise drawn again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from flint import ctx, fmpq

from derivant.balls import NoValue, OutOfReach, Scalar, Scope, Value, entries, functions, is_exact
from derivant.balls.matrices import size
from derivant.balls.values import matrix
from derivant.notation.build import make
from derivant.notation.context import Context
from derivant.notation.tree import RELATIONS, Expr, walk
from derivant.sampling.constraints import Unknown, arrange, gaps, holds, relation_of, worlds
from derivant.sampling.dice import Dice, Style
from derivant.sampling.linear import Row, confine, degree, triangular
from derivant.sampling.point import Point

MAX_COORDINATES = 5000  # of one symbol
MAX_SOLVED = 150  # coordinates of a symbol for which constraints are solved
MAX_WORK = 400_000  # operations spent on finding points, for one question
SOLVING_PRECISION = 4096  # an irrational solution of an equation is kept as a ball of this many bits
_RETRIES: tuple[Style, ...] = ("generic", "wide", "special", "wide", "special") * 3


class Space:
    def __init__(self, context: Context, formulas: Sequence[Expr], seed: int = 0) -> None:
        self.facts, self._formulas = context.facts, formulas
        self.unknowns, closed = arrange(context, formulas)
        self.dice = Dice(seed)
        self.work_left = MAX_WORK
        for unknown in self.unknowns:
            if "index" in unknown.qualities:
                unknown.qualities |= {"integer", "count"}
        self.integers = [each.symbol.name for each in self.unknowns if "integer" in each.qualities]
        self.reals = [each.symbol.name for each in self.unknowns if "integer" not in each.qualities]
        self._random = [each.symbol for each in self.unknowns if "random" in each.qualities]
        equations = any(relation_of(fact) == "==" for unknown in self.unknowns for fact in unknown.facts)
        self._precision = SOLVING_PRECISION if equations else 256
        self.by_luck = False  # whether an equation in reals was met only because a special value happened to fit
        with ctx.workprec(SOLVING_PRECISION):
            if not all(holds(fact, Scope({})) for fact in closed):
                self.work_left = 0

    @cached_property
    def constants(self) -> dict[Expr, Scalar]:
        """The values of the scalar parts that have no symbol, in the formulas and the facts."""
        found, scope = {}, Scope({}, work=20_000)
        with ctx.workprec(64):
            for part in walk(*self._formulas, *self.facts):
                if not part.free and not part.shape and part.op not in RELATIONS:
                    try:
                        found[part] = scope.value(part)
                    except NoValue:
                        continue
        return {part: value for part, value in found.items() if not isinstance(value, bool)}

    def draw(self, style: Style, keeping: Mapping[str, list[Scalar]] | None = None, tries: int = 12) -> Point | None:
        """A point in this style, as far as the facts allow, with the given coordinates as first proposals."""
        for attempt in range(tries):
            if point := self._attempt(style if attempt < 4 else self.dice.pick(_RETRIES), keeping or {}, _RETRIES):
                return point
        return None

    def moved(self, point: Point, changes: Mapping[str, list[Scalar]]) -> Point | None:
        """The point with these coordinates changed, and others too if the facts then demand it."""
        return self._attempt("round", {**point.coordinates, **changes}, (), point.chances)

    def setting(self, point: Point) -> dict[str, list[Scalar]]:
        return {name: point.coordinates[name] for name in self.integers}

    def admits(self, point: Point) -> bool:
        """Whether every fact rigorously holds, for every value in the point's balls."""
        scope = point.scope()
        return all(holds(fact, scope) for fact in self.facts)

    def place(self, point: Point, unknown: Unknown, coordinates: list[Scalar]) -> None:
        name = unknown.symbol.name
        point.coordinates[name] = coordinates
        if "random" in unknown.qualities:
            each = len(coordinates) // len(point.chances)
            parts = [coordinates[start : start + each] for start in range(0, len(coordinates), each)]
            point.outcomes[name] = [_assemble(unknown, point, part) for part in parts]
            point.values[name] = point.outcomes[name][0]
        else:
            point.values[name] = _assemble(unknown, point, coordinates)

    def _attempt(
        self,
        style: Style,
        wanted: Mapping[str, list[Scalar]],
        retries: Sequence[Style],
        chances: tuple[Scalar, ...] = (),
    ) -> Point | None:
        point, scalars = Point(chances), dict[int, Scalar]()
        with ctx.workprec(self._precision):
            for k, unknown in enumerate(self.unknowns):
                for turn, manner in enumerate((style, style, style, *retries) if retries else (style,)):
                    if self.work_left <= 0:
                        return None
                    try:
                        if self._assign(point, k, manner, None if turn else wanted.get(unknown.symbol.name), scalars):
                            break
                    except NoValue:
                        pass
                    if not unknown.facts:
                        return None
                else:
                    return None
        return point if self.work_left > 0 else None

    def _assign(
        self, point: Point, k: int, style: Style, wanted: list[Scalar] | None, scalars: dict[int, Scalar]
    ) -> bool:
        """Give unknown number k a value that meets its facts. `scalars` holds the values by number, for the bounds."""
        unknown = self.unknowns[k]
        integer = "integer" in unknown.qualities
        if "random" in unknown.qualities and not point.chances:
            spanned = sum(_sides(each, point)[0] for each in self._random) + len(self.facts) // 3
            point.chances = self.dice.chances(style, 3 if style == "round" else spanned + self.dice.between(2, 4))
        fresh = None if wanted and len(wanted) == _count(unknown, point) else self._propose(unknown, point, style)
        coordinates = fresh or wanted or []
        if not all(map(is_exact, coordinates)):
            coordinates = [value if is_exact(value) else value.mid().fmpq() for value in coordinates]
        if unknown.bounds:
            coordinates = [confine(value, k, unknown.bounds, scalars, integer) for value in coordinates]
        self.work_left -= len(coordinates)
        if any(value is None for value in coordinates):
            return False
        self.place(point, unknown, coordinates)
        facts = unknown.facts
        if "spd" in unknown.qualities and coordinates is not fresh:
            facts = [*facts, make("spd", unknown.symbol)]
        if self._all_hold(facts, point):
            self.by_luck |= not integer and style in ("round", "special") and any(_is_hard(f, unknown) for f in facts)
        elif not self._mend(point, k, style, scalars):
            return False
        scalars[k] = point.coordinates[unknown.symbol.name][0]
        return True

    def _all_hold(self, facts: Sequence[Expr], point: Point) -> bool:
        if not facts:
            return True
        scope = point.scope(work=self.work_left)
        answer = all(holds(fact, scope) for fact in facts)
        self.work_left = scope.work_left
        return answer

    def _propose(self, unknown: Unknown, point: Point, style: Style) -> list[Scalar]:
        dice, qualities, count = self.dice, unknown.qualities, _count(unknown, point)
        if style == "special" and len(dice.anchors) == 2:
            dice.anchors += _anchors(list(self.constants.values()))
        if "dimension" in qualities:
            return [dice.count(style, 8)]
        if "integer" in qualities:
            if "count" in qualities:
                return [dice.count(style, 40) - dice.pick((0, 0, 0, 1, 3)) for _ in range(count)]
            return [dice.integer(style) for _ in range(count)]
        rows, cols = _sides(unknown.symbol, point)
        if "spd" in qualities:
            squares = [dice.positive_definite(style, rows) for _ in range(2 * count // (rows * (rows + 1)))]
            return [square[i, j] for square in squares for i in range(rows) for j in range(i + 1)]
        if count == rows * cols and any(_is_orthonormality(fact, unknown.symbol) for fact in unknown.facts):
            return entries(dice.orthonormal(rows, cols))
        if count > 1:
            return dice.reals(style, count)
        if style == "special" and point.coordinates and dice.between(0, 2) == 0:
            neighbour = dice.pick(list(point.coordinates.values()))[0]
            return [neighbour + dice.pick((0, 1)) * dice.real("wide")]
        return [dice.real(style)]

    def _mend(self, point: Point, k: int, style: Style, scalars: Mapping[int, Scalar]) -> bool:
        """Solve the facts that are linear in this unknown, then one quadratic equation along a line of solutions."""
        unknown = self.unknowns[k]
        name = frozenset([unknown.symbol.name])
        start = point.coordinates[unknown.symbol.name]
        solvable = [relation for fact in unknown.facts if (relation := _as_relation(fact))]
        linear = [fact for fact in solvable if degree(fact, name) == 1]
        quadratic = [fact for fact in unknown.facts if fact.op == "==" and not fact.args[0].shape]
        quadratic = [fact for fact in quadratic if degree(fact, name) == 2 and "integer" not in unknown.qualities][:1]
        if len(start) > MAX_SOLVED or not (linear or quadratic):
            return False
        levels = triangular(self._rows(point, k, linear, scalars), len(start))
        solution = _solve(levels, start, "integer" in unknown.qualities)
        if solution and quadratic:
            other = _solve(levels, self._propose(unknown, point, style), False)
            solution = other and self._on_quadric(point, unknown, quadratic[0], solution, other)
        if not solution:
            return False
        self.place(point, unknown, solution)
        if quadratic and any(confine(value, k, unknown.bounds, scalars, False) is not value for value in solution):
            return False
        # Balls cannot confirm an equation, so one that was solved need only be consistent with them.
        solved = [fact for fact in linear + quadratic if relation_of(fact) == "=="]
        if any(gap != 0 for _, gap in self._gaps(point, unknown, solved, solution)):
            return False
        rest = [fact for fact in unknown.facts if fact not in solved]
        return self._all_hold(rest + [make("spd", unknown.symbol)] * ("spd" in unknown.qualities), point)

    def _gaps(
        self, point: Point, unknown: Unknown, facts: Sequence[Expr], at: list[Scalar]
    ) -> list[tuple[str, Scalar]]:
        self.place(point, unknown, at)
        scope = point.scope(work=self.work_left)
        found = [
            (relation_of(fact), gap) for fact in facts for world in worlds(fact, scope) for gap in gaps(fact, world)
        ]
        self.work_left = scope.work_left - len(found)
        return found

    def _rows(self, point: Point, k: int, facts: Sequence[Expr], scalars: Mapping[int, Scalar]) -> list[Row]:
        """The linear facts, read off at the origin and the unit vectors, and the bounds on each coordinate."""
        unknown = self.unknowns[k]
        span = range(_count(unknown, point))
        origin, *units = (self._gaps(point, unknown, facts, [fmpq(int(i == j)) for i in span]) for j in (-1, *span))
        rows = [
            Row.of({j: units[j][r][1] - constant for j in span}, constant, relation)
            for r, (relation, constant) in enumerate(origin)
        ]
        for slopes, constant, relation in unknown.bounds:
            rest = constant + sum(slope * scalars[j] for j, slope in slopes.items() if j != k)
            rows += [Row({j: slopes[k]}, rest, relation) for j in span]
        return rows

    def _on_quadric(
        self, point: Point, unknown: Unknown, equation: Expr, start: list[Scalar], end: list[Scalar]
    ) -> list[Scalar]:
        def along(t: Scalar) -> list[Scalar]:
            return [a + t * (b - a) for a, b in zip(start, end, strict=True)]

        before, c, after = (self._gaps(point, unknown, [equation], along(t))[0][1] for t in (-1, 0, 1))
        a, b = (after + before) / 2 - c, (after - before) / 2
        root = functions.power(b * b - 4 * a * c, fmpq(1, 2))
        return along(functions.divide(self.dice.pick((1, -1)) * root - b, 2 * a))


def _sides(symbol: Expr, point: Point) -> tuple[int, int]:
    if symbol.shape is None:
        return 1, 1
    rows, cols = (
        size(point.values[side.name] if side.op == "symbol" else Scope(point.values).value(side))
        for side in symbol.shape
    )
    if rows * cols > MAX_COORDINATES:
        raise OutOfReach(f"{symbol} is too large to sample")
    return rows, cols


def _is_symmetric(unknown: Unknown) -> bool:
    return "symmetric" in unknown.qualities or "spd" in unknown.qualities


def _count(unknown: Unknown, point: Point) -> int:
    rows, cols = _sides(unknown.symbol, point)
    copies = len(point.chances) if "random" in unknown.qualities else 1
    return copies * (rows * (rows + 1) // 2 if _is_symmetric(unknown) else rows * cols)


def _assemble(unknown: Unknown, point: Point, coordinates: list[Scalar]) -> Value:
    if unknown.symbol.shape is None:
        return coordinates[0]
    rows, cols = _sides(unknown.symbol, point)
    if _is_symmetric(unknown):
        pairs = ((max(i, j), min(i, j)) for i in range(rows) for j in range(cols))
        coordinates = [coordinates[i * (i + 1) // 2 + j] for i, j in pairs]
    return matrix(rows, cols, coordinates)


def _solve(levels: Sequence[Sequence[Row]], proposal: Sequence[Scalar], integer: bool) -> list[Scalar] | None:
    chosen: dict[int, Scalar] = {}
    for j, level in enumerate(levels):
        chosen[j] = confine(proposal[j], j, level, chosen, integer)
        if chosen[j] is None:
            return None
    return list(chosen.values())


def _as_relation(fact: Expr) -> Expr | None:
    """What can be solved for in a fact."""
    if fact.op in ("symmetric", "spd"):
        return make("==", fact.args[0], make("T", fact.args[0]))
    return fact if relation_of(fact) in RELATIONS - {"!="} else None


def _is_orthonormality(fact: Expr, subject: Expr) -> bool:
    if fact.op != "==" or subject.shape is None:
        return False
    grams = ((subject.T, subject), (subject, subject.T))
    return {side.op for side in fact.args} == {"mul", "identity"} and any(side.args in grams for side in fact.args)


def _is_hard(fact: Expr, unknown: Unknown) -> bool:
    """An equation whose solutions cannot be drawn at random."""
    if relation_of(fact) != "==" or _is_orthonormality(fact, unknown.symbol):
        return False
    return degree(fact, frozenset([unknown.symbol.name])) > (1 if fact.args[0].shape else 2)


def _anchors(constants: Sequence[Scalar]) -> list[fmpq]:
    usable = (value for value in constants if fmpq(1, 2**2000) < abs(value) < 2**2000)
    rationals = [abs(value if is_exact(value) else value.mid().fmpq()) for value in usable]
    return list(dict.fromkeys([fmpq(2), *rationals, *(1 / value for value in rationals)]))
