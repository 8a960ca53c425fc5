"""What a run found, and what a user should know before trusting it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from derivant.errors import DomainError
from derivant.typesetting.cards import Card

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MIXED, ENOUGH = 1.05, 100  # the largest R-hat, and the least effective sample size, that pass without remark
SHORTEST = 8  # draws in a chain, below which neither means anything
_SHOWN = 60  # entries of one variable, beyond which it is left out of tables, plots and the check of mixing


class Named(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise DomainError(f"the run has no {name} here, but {', '.join(self) or 'nothing'}")


def entries(name: str, shape: tuple[int, ...], axes: Sequence[list[str]] = ()) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each entry's label and its place. It is counted from 1 along the `axes` that have no labels of their own."""
    for place in np.ndindex(shape):
        indices = (
            own[k] if k < len(own) else str(k + 1) for k, own in zip(place, chain(axes, repeat([])), strict=False)
        )
        yield f"{name}[{', '.join(indices)}]" if place else name, place


@dataclass(kw_only=True, repr=False)
class _Run(ABC):
    """It shows itself as a table, under the labels that were given as text."""

    levels: dict[str, list[str]] = field(default_factory=dict)  # of each such vector: its labels, as they are numbered
    axes: dict[str, list[list[str]]] = field(default_factory=dict)  # of each unknown: the labels along each axis

    @abstractmethod
    def _displayed(self) -> _Summary: ...

    def __repr__(self) -> str:
        return self._displayed().text()

    def _repr_html_(self) -> str:
        return self._displayed().html()


class _Summary(NamedTuple):
    """What a run shows of itself."""

    head: str
    columns: Mapping[str, Mapping[str, Any]]  # for each heading, the arrays by name
    hidden: list[str]
    remarks: list[str]
    axes: Mapping[str, list[list[str]]]

    @property
    def _rows(self) -> list[list[str]]:
        rows = [["", *self.columns]]
        for name, first in next(iter(self.columns.values())).items():
            for label, place in entries(name, np.shape(first), self.axes.get(name, ())):
                rows.append([label, *(f"{np.asarray(column[name])[place]:.5g}" for column in self.columns.values())])
        return rows

    @property
    def _notes(self) -> list[str]:
        return [f"Too long to show here: {', '.join(self.hidden)}."] * bool(self.hidden) + self.remarks

    def text(self) -> str:
        rows = self._rows
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for label, *cells in rows]
        return "\n".join([self.head, *lines, *self._notes])

    def html(self) -> str:
        header, *rows = self._rows
        return str(Card().say(self.head).table(header, rows).say("\n".join(self._notes)))


def _figure(panels: int) -> tuple[Figure, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 1.4 + 1.6 * panels), layout="constrained")
    return figure, figure.subplots(panels, sharex=True, squeeze=False)[:, 0]


@dataclass(repr=False)
class Fit(_Run):
    """A run of variational Bayes or EM."""

    objective: str  # its name
    trace: Any  # its value after each sweep
    converged: bool
    remarks: list[str]  # all that is amiss
    estimates: Named  # of EM
    latent: tuple[str, ...]
    _mean: Callable[[str], Any] = field(repr=False)
    _factor: Callable[[str], dict[str, Any]] = field(repr=False)

    def mean(self, name: str) -> Any:
        """Of a latent variable: under its factor, or in EM given the data and the estimates."""
        return self._mean(self._latent(name))

    def factor(self, name: str) -> dict[str, Any]:
        """The parameters of a latent variable's law, such as the probabilities `p` of labels."""
        return self._factor(self._latent(name))

    def _latent(self, name: str) -> str:
        if name not in self.latent:
            raise DomainError(f"{name} is not among the latent variables, which are {', '.join(self.latent)}")
        return name

    def summary(self) -> dict[str, dict[str, Any]]:
        """For each column of the table, the arrays by name."""
        return (
            {"estimate": self.estimates}
            if self.estimates
            else {"mean": {name: self.mean(name) for name in self.latent}}
        )

    def plot(self) -> Figure:
        figure, (axes,) = _figure(1)
        axes.plot(np.arange(1, len(self.trace) + 1), self.trace, marker=".")
        axes.set(xlabel="sweep", ylabel=self.objective)
        axes.locator_params("x", integer=True)
        return figure

    def _displayed(self) -> _Summary:
        ((heading, arrays),) = self.summary().items()
        shown = {name: array for name, array in arrays.items() if np.size(array) <= _SHOWN}
        state = "Converged" if self.converged else "Stopped"
        head = f"{state} after {len(self.trace)} sweeps. The {self.objective} is {self.trace[-1]:.10g}."
        return _Summary(head, {heading: shown}, [name for name in arrays if name not in shown], self.remarks, self.axes)


@dataclass(repr=False)
class Sample(_Run):
    """A run of a Gibbs sampler. `arviz.from_dict(posterior=run.chains)` takes its draws."""

    chains: Named  # by name, arrays of shape (chain, draw, ...)
    draws: Named  # the same, with all the chains' draws along the first axis
    _remarks: list[str]

    def mean(self, name: str) -> Any:
        return self.draws[name].mean(axis=0)

    def r_hat(self, name: str) -> Any:
        from derivant.algorithms.diagnostics import r_hat

        return r_hat(self.chains[name]) if self._length >= SHORTEST else self.mean(name) * np.nan

    def effective_size(self, name: str) -> Any:
        from derivant.algorithms.diagnostics import effective_size

        return effective_size(self.chains[name]) if self._length >= SHORTEST else self.mean(name) * np.nan

    @property
    def _length(self) -> int:
        return min((draws.shape[1] for draws in self.chains.values()), default=0)

    @property
    def _short(self) -> list[str]:
        return [name for name, draws in self.draws.items() if draws[0].size <= _SHOWN]

    def summary(self, names: list[str] | None = None) -> dict[str, dict[str, Any]]:
        """For each column of the table, the arrays by name."""
        columns: dict[str, Callable[[str], Any]] = {
            "mean": self.mean,
            "sd": lambda name: self.draws[name].std(axis=0),
            "2.5%": lambda name: np.quantile(self.draws[name], 0.025, axis=0),
            "97.5%": lambda name: np.quantile(self.draws[name], 0.975, axis=0),
            "ess": lambda name: np.round(self.effective_size(name)),
            "r_hat": lambda name: np.round(self.r_hat(name), 3),
        }
        return {heading: {name: of(name) for name in names or self._short} for heading, of in columns.items()}

    @cached_property
    def _faults(self) -> list[str]:
        if self._length < SHORTEST:
            return ["The chains are too short to show whether they have mixed."]
        unmixed = [name for name in self._short if np.any(self.r_hat(name) > MIXED)]
        few = [name for name in self._short if np.any(self.effective_size(name) < ENOUGH)]
        return [
            *[f"The chains disagree on {', '.join(unmixed)}: R-hat is above {MIXED}."] * bool(unmixed),
            *[f"There are fewer than {ENOUGH} effective draws of {', '.join(few)}."] * bool(few),
        ]

    @property
    def converged(self) -> bool:
        return not self._faults

    @property
    def remarks(self) -> list[str]:
        """All that is amiss."""
        return self._remarks + self._faults

    def plot(self) -> Figure:
        """Each chain's path, for the first entries of each variable."""
        firsts = {
            name: islice(entries(name, self.draws[name].shape[1:], self.axes.get(name, ())), 3) for name in self._short
        }
        paths = [(label, (..., *place), name) for name, first in firsts.items() for label, place in first][:12]
        figure, panels = _figure(max(len(paths), 1))
        for axes, (label, place, name) in zip(panels, paths, strict=False):
            axes.plot(self.chains[name][place].T, linewidth=0.5)
            axes.set_ylabel(label, parse_math=False)
        panels[-1].set_xlabel("draw")
        return figure

    def _displayed(self) -> _Summary:
        count, total = len(next(iter(self.chains.values()))), len(next(iter(self.draws.values())))
        hidden = [name for name in self.draws if name not in self._short]
        return _Summary(f"{total} draws in {count} chains.", self.summary(), hidden, self.remarks, self.axes)
