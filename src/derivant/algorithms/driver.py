"""Running a scheme: starts and restarts, chains, progress, and the checks that make a failure loud."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from math import isfinite, prod
from typing import Any

import numpy as np

from derivant.algorithms.inputs import Inputs, Values
from derivant.algorithms.plans import Plans
from derivant.algorithms.runs import Fit, Named, Sample, entries
from derivant.algorithms.scheme import Method, Scheme, Update
from derivant.algorithms.starts import declared_domain, labels, size_of, start_of
from derivant.errors import DomainError, RunError
from derivant.notation import ZERO, ops
from derivant.notation.plates import array

_TRIAL_SWEEPS = 20  # for each restart, before the best one goes on
_ROUNDING = 1e-9  # the most, relatively, by which an objective may fall
_COLLAPSED = 1e-14  # the ratio of a variance to the largest that it or its neighbours have had
_EMPTY = 1e-3  # the expected number of a component's members
_KEPT_NUMBERS = 50_000_000  # of one variable's draws, by default
_INTERRUPTED = "The run was interrupted."


@contextmanager
def _numerically() -> Iterator[None]:
    """An infinity on the way may be harmless, as a weight's logarithm is. The results are checked instead."""
    with np.errstate(all="ignore"):
        try:
            yield
        except (np.linalg.LinAlgError, ValueError, ZeroDivisionError) as error:
            raise RunError(f"an update broke down ({error}): a component may have collapsed or emptied") from None


def _with_progress(sweeps: Iterable[Any], total: int) -> Iterable[Any]:
    if not (sys.stderr and sys.stderr.isatty()):
        return sweeps
    from tqdm import tqdm

    bar: Iterable[Any] = tqdm(sweeps, total=total, unit=" sweeps", delay=1, leave=False)
    return bar


def _require_count(least: int, **counts: object) -> None:
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < least:
            raise DomainError(f"{name} must be a whole number, at least {least}, not {count!r}")


@dataclass
class _Climb:
    """One start's sweeps."""

    sweeps: Iterator[tuple[float, Values]]
    objective: str
    trace: list[float] = field(default_factory=list)
    first: Values = field(default_factory=dict)
    state: Values = field(default_factory=dict)
    converged: bool = False

    def advance(self, until: int, tolerance: float) -> None:
        count = 0 if self.converged else max(until - len(self.trace), 0)
        with _numerically():
            for value, state in _with_progress(islice(self.sweeps, count), count):
                place = f"at sweep {len(self.trace) + 1}"
                if not isfinite(value):
                    raise RunError(
                        f"the {self.objective} is {value} {place}: a component may have collapsed or emptied"
                    )
                rise, scale = value - (self.trace[-1] if self.trace else -np.inf), abs(value)
                if rise < -_ROUNDING * max(scale, 1):
                    raise RunError(
                        f"the {self.objective} fell by {-rise:.3g} {place}, so rounding has swamped an update"
                    )
                self.state, self.first = state, self.first or state
                self.trace.append(float(value))
                if abs(rise) < tolerance * scale:
                    self.converged = True
                    break


class Runner:
    def __init__(self, scheme: Scheme) -> None:
        self.scheme, self.inputs, self.plans = scheme, Inputs(scheme), Plans(scheme)

    def __reduce__(self) -> tuple[type[Runner], tuple[Scheme]]:
        return Runner, (self.scheme,)

    def _sweeps(self, known: Values, start: Values, rng: np.random.Generator) -> Iterator[tuple[float, Values]]:
        program = self.plans.program(frozenset(start))
        missing = [
            variable for name, variable in self.inputs.unknown.items() if name in program.inputs and name not in start
        ]
        guessed = {variable.name: start_of(self.scheme, variable, known, rng) for variable in missing}
        sweeps: Iterator[tuple[float, Values]] = program(known | guessed | start, rng)
        return sweeps

    def fit(
        self,
        values: Mapping[str, object],
        *,
        start: Mapping[str, object] | None = None,
        sweeps: int = 1000,
        tolerance: float = 1e-8,
        restarts: int | None = None,
        seed: int | None = 0,
    ) -> Fit:
        known, started = self.inputs.read(values, start or {})
        restarts = restarts if restarts is not None else 5 if labels(self.scheme) and not started else 1
        _require_count(1, sweeps=sweeps, restarts=restarts)
        if not 0 <= tolerance < 1:
            raise DomainError(f"tolerance must be at least 0 and below 1, not {tolerance!r}")
        is_em, rng = self.scheme.method is Method.EM, _generator(seed)
        objective = "log likelihood" if is_em else "evidence lower bound"
        climbs = [  # EM first yields the likelihood at its start
            _Climb(islice(self._sweeps(known, started, rng), is_em, None), objective) for _ in range(restarts)
        ]
        remarks: list[str] = []
        try:
            best = self._best(climbs, sweeps, tolerance)
        except KeyboardInterrupt:
            if not any(climb.trace for climb in climbs):
                raise
            best, remarks = max(climbs, key=_height), [_INTERRUPTED]
        if tolerance and not best.converged:
            remarks.append(f"The {objective} had not converged after {len(best.trace)} sweeps.")
        remarks += self._empty(best.state)
        for remark in remarks:
            warnings.warn(remark, stacklevel=3)
        return self._found(best, known, remarks)

    def _best(self, climbs: list[_Climb], sweeps: int, tolerance: float) -> _Climb:
        """Each start has a short trial. The highest goes on, or if it fails the next."""
        failures: list[RunError] = []

        def survives(climb: _Climb, until: int) -> bool:
            try:
                climb.advance(until, tolerance)
                self._require_spread(climb)
            except RunError as failure:
                failures.append(failure)
                climb.trace.clear()
            return bool(climb.trace)

        tried = (
            climbs if len(climbs) == 1 else [climb for climb in climbs if survives(climb, min(sweeps, _TRIAL_SWEEPS))]
        )
        for climb in sorted(tried, key=_height, reverse=True):
            if survives(climb, sweeps):
                return climb
        raise (
            failures[-1]
            if len(climbs) == 1
            else RunError(f"all {len(climbs)} starts failed; in the last, {failures[-1]}")
        )

    def _require_spread(self, climb: _Climb) -> None:
        """A variance that shrinks onto a point makes the likelihood infinite, though rounding may stop it short."""
        for variable in (part for block in self.scheme.blocks if block.is_estimate for part in block.variables):
            domain = declared_domain(self.scheme, variable)
            both = np.array([climb.first[variable.name], climb.state[variable.name]])
            if isinstance(domain, ops.Definite):
                scales = np.sqrt(np.diagonal(both, 0, -2, -1).reshape(-1, both.shape[-1]).max(axis=0))
                shares = np.linalg.eigvalsh(both[1] / np.outer(scales, scales)).min(axis=-1)
            elif domain == ops.Interval(ZERO):
                shares = both[1] / both.max()
            else:
                continue
            for label, place in entries(variable.name, shares.shape) if shares.min() < _COLLAPSED else ():
                if shares[place] < _COLLAPSED:
                    raise RunError(
                        f"{label} has collapsed to 0 after {len(climb.trace)} sweeps: try fewer components, or a prior"
                    )

    def _empty(self, state: Values) -> Iterator[str]:
        for block in self.scheme.blocks:
            for update in block.updates:
                if update.is_log_weight and len(update.plates) > 1 and update.target.name in state:
                    shares = state[update.target.name]
                    empty = np.flatnonzero(shares.sum(axis=tuple(range(shares.ndim - 1))) < _EMPTY) + 1
                    if len(empty):
                        yield f"A component is empty: no {block.variables[0]} is {' or '.join(map(str, empty))}."

    def _found(self, climb: _Climb, known: Values, remarks: list[str]) -> Fit:
        blocks, values = self.scheme.blocks, known | climb.state
        means = {name: update for block in blocks for name, update in block.means.items()}
        laws = {name: update for block in blocks for name, update in block.laws.items()}
        names = [variable.name for block in blocks if block.is_estimate for variable in block.variables]
        estimates = Named({name: np.array(climb.state[name])[()] for name in names})
        trace = np.array(climb.trace)
        return Fit(
            climb.objective,
            trace,
            climb.converged,
            remarks,
            estimates,
            tuple(means),
            partial(self._evaluated, values, means),
            partial(self._factor, values, laws),
        )

    def _evaluated(self, values: Values, updates: Mapping[str, Update], name: str) -> Any:
        update = updates[name]
        target = array("the result", update.value.rows, update.value.cols, update.plates)
        _, state = next(self.plans.formula(replace(update, target=target))(values))
        return np.array(state[target.name])[()]

    def _factor(self, values: Values, laws: Mapping[str, Update], name: str) -> dict[str, Any]:
        law: Any = laws[name].value
        pairs = zip(law.family.parameters, law.parameters, strict=True)
        parameters = {key: replace(laws[name], value=value) for key, value in pairs}
        return {key: self._evaluated(values, parameters, key) for key in parameters}

    def sample(
        self,
        values: Mapping[str, object],
        *,
        start: Mapping[str, object] | None = None,
        draws: int = 4000,
        warmup: int = 1000,
        chains: int = 4,
        keep: Collection[str] | None = None,
        seed: int | None = 0,
    ) -> Sample:
        known, started = self.inputs.read(values, start or {})
        _require_count(1, draws=draws, chains=chains)
        _require_count(0, warmup=warmup)
        shapes = {name: [size_of(size, known) for size in part.axes] for name, part in self.inputs.unknown.items()}
        if keep is None:
            kept = [name for name, shape in shapes.items() if draws * prod(shape) <= _KEPT_NUMBERS] or [
                min(shapes, key=lambda name: prod(shapes[name]))
            ]
        elif (kept := [keep] if isinstance(keep, str) else list(keep)) == [] or set(kept) - shapes.keys():
            raise DomainError(f"keep takes some of {', '.join(shapes)}, not {keep!r}")
        chains = min(chains, draws)
        # Sweep t of chain c is row t*chains + c, so that an interruption leaves chains of one length.
        stores = {name: np.empty((draws, *shapes[name])) for name in kept}
        samplers = [self._sweeps(known, started, rng) for rng in _generator(seed).spawn(chains)]
        left_out = [name for name in shapes if name not in kept] if keep is None else []
        remarks = [f"The draws of {name} are too many to keep, unless `keep` names it." for name in left_out]
        done = 0
        try:
            with _numerically():
                for row in _with_progress(range(-warmup * chains, draws), warmup * chains + draws):
                    _, state = next(samplers[row % chains])
                    if row >= 0:
                        for name, store in stores.items():
                            store[row] = state[name]
                        done += 1
        except KeyboardInterrupt:
            if done < chains:
                raise
            warnings.warn(_INTERRUPTED, stacklevel=3)
            remarks.append(_INTERRUPTED)
        for name, store in stores.items():
            if not np.isfinite(store[:done]).all():
                raise RunError(
                    f"some draws of {name} are not finite: its posterior may be improper, or a prior too vague"
                )
        by_chain = {
            name: store[: done - done % chains].reshape(-1, chains, *shapes[name]) for name, store in stores.items()
        }
        apart = Named({name: rows.swapaxes(0, 1) for name, rows in by_chain.items()})
        return Sample(apart, Named({name: store[:done] for name, store in stores.items()}), remarks)


def _height(climb: _Climb) -> float:
    return climb.trace[-1] if climb.trace else -np.inf


def _generator(seed: int | None) -> np.random.Generator:
    _require_count(0, seed=seed or 0)
    return np.random.default_rng(seed)
