"""A derivation that can be run."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from inspect import signature
from typing import TYPE_CHECKING, Any

from derivant.algorithms.scheme import Method, Scheme
from derivant.derivation.derivation import Derivation
from derivant.errors import DomainError

if TYPE_CHECKING:  # NumPy is not imported for a page alone
    from derivant.algorithms.driver import Runner


class Algorithm(Derivation):
    """The page of a Gibbs sampler, variational Bayes or EM, with the code for exactly its updates."""

    scheme: Scheme

    @cached_property
    def runner(self) -> Runner:
        from derivant.algorithms.driver import Runner

        return Runner(self.scheme)

    def run(self, values: Mapping[str, object], **options: Any) -> Any:
        """`values` has the data, the known parameters, and any size that no array gives.

        Each method takes `start` and `seed`. Gibbs takes `draws`, `warmup`, `chains` and `keep`, and gives a `Sample`.
        The others take `sweeps`, `tolerance` and `restarts`, and give a `Fit`.
        """
        method = self.runner.sample if self.scheme.method is Method.GIBBS else self.runner.fit
        allowed = list(signature(method).parameters)[1:]
        for name in options.keys() - allowed:
            raise DomainError(f"{self.scheme.method.value} takes {', '.join(allowed)}, and not {name}")
        inputs = self.runner.inputs
        coded, levels = inputs.with_labels_numbered(values)
        found = method(coded, **options)
        found.levels = {name: levels[size] for name, size in inputs.labels.items() if size in levels}
        found.axes = {name: [levels.get(axis, []) for axis in x.axes] for name, x in inputs.unknown.items() if levels}
        return found

    def code(self, start: Collection[str] = ()) -> str:
        """The module that `run` executes when these variables are started. It needs only NumPy and SciPy."""
        started = frozenset([start] if isinstance(start, str) else start)
        self.runner.inputs.require_startable(started)
        return self.runner.plans.program(started).source
