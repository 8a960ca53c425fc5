"""A scheme's updates in the order in which they run, which depends on what is started."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cache

from derivant.algorithms.code.program import Program, Report, Statement, unwritten
from derivant.algorithms.scheme import Block, Method, Scheme, Update
from derivant.algorithms.starts import labels
from derivant.notation import Expr, symbols


class Plans:
    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._long = {
            size for line in scheme.lines if line.target.name in scheme.observed for size in line.target.axes[:1]
        }
        self.program, self.formula = cache(self._program), cache(self._formula)

    def _program(self, started: frozenset[str]) -> Program:
        scheme = self._scheme
        first, sweep = self._em(started) if scheme.method is Method.EM else self._in_turn(started or labels(scheme))
        return Program(f"{scheme.method.value[0].upper()}{scheme.method.value[1:]}. {_USE}", first, sweep, self._long)

    def _in_turn(self, started: Collection[str]) -> tuple[list[Statement], list[Statement]]:
        """A started variable is updated last."""
        blocks = sorted(self._scheme.blocks, key=lambda block: any(part.name in started for part in block.variables))
        if self._scheme.method is Method.GIBBS:
            report = Report(None, tuple(variable for block in self._scheme.blocks for variable in block.variables))
        else:
            report = Report(self._scheme.objective, self._results())
        sweep = [*_statements(blocks), report]
        return _at_points(blocks, sweep), sweep

    def _em(self, started: Collection[str]) -> tuple[list[Statement], list[Statement]]:
        """With no estimate started, the first are made from a guess at the latent variables."""
        maximising = [block for block in self._scheme.blocks if block.is_estimate]
        expecting = [block for block in self._scheme.blocks if not block.is_estimate]
        estimates = tuple(variable for block in maximising for variable in block.variables)
        sweep = [*_statements(expecting), Report(self._scheme.objective, (*estimates, *self._results()))]
        steps = _statements(maximising)
        if any(variable.name in started for variable in estimates) or not all(block.at_point for block in expecting):
            return [], sweep + steps
        return _at_points(expecting, steps) + steps, sweep + steps

    def _results(self) -> tuple[Expr, ...]:
        """The updated symbols that the factors' laws and means are written in."""
        blocks = self._scheme.blocks
        used = symbols(*(update.value for block in blocks for update in (*block.laws.values(), *block.means.values())))
        targets = {update.target for block in blocks if not block.is_estimate for update in block.updates}
        return tuple(symbol for symbol in used if symbol in targets)

    def _formula(self, update: Update) -> Program:
        return Program("", [], [update, Report(None, (update.target,))], self._long)


_USE = "`sweeps` takes the known values and the starting ones, and yields the objective and the state at each sweep."


def _statements(blocks: Iterable[Block]) -> list[Statement]:
    statements: list[Statement] = []
    for block in blocks:
        statements += [f"Update {', '.join(map(str, block.variables))}", *block.updates]
    return statements


def _at_points(blocks: Iterable[Block], following: Iterable[Statement]) -> list[Statement]:
    """The point masses that these statements need before their first updates."""
    needed, kept = set(unwritten(following)), list[Statement]()
    for update in reversed([update for block in blocks for update in block.at_point]):
        if update.target.name in needed:
            kept.insert(0, update)
            needed |= update.value.free
    return kept
