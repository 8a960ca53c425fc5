"""Nothing that proposes is trusted: whatever it returns, a derivation fails or is right.

Every function and method of the proposing modules is found by inspection, so a new one is sabotaged too. Each is
corrupted in one way, in the cheapest job that calls it, and each entry of the catalogue meets every kind of corruption.
DERIVANT_SABOTAGE=all tries every proposer in every way in every job.
"""

import contextlib
import dataclasses
import functools
import importlib
import inspect
import itertools
import os
import pkgutil
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from random import Random

import numpy as np
import pytest

import derivant as dv
from derivant import catalog
from derivant.notation import INFINITE, ONE, Expr, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import replace

PROPOSING = tuple(
    f"derivant.{package}" for package in ("search.certificates", "tactics", "models", "estimation", "algorithms.derive")
)
# These read the problem itself, so to corrupt them is to ask another question.
READING = ("derivant.models.parsing", "derivant.models.opening")
# These copy a proved algorithm off its theorems, to be run. Like an evaluator, they are tested against other programs.
COPYING = tuple(f"derivant.algorithms.derive.{module}" for module in ("updates", "methods", "vocabulary"))
EVERYWHERE = os.environ.get("DERIVANT_SABOTAGE") == "all"


def asked(text, question, *arguments):
    return lambda: getattr(dv.Model(text.replace("; ", "\n")), question)(*arguments)


SAMPLE = "positive v; y[i] ~ Normal(m, var=v) for i in 1..n; observe y"
VECTORS = "spd S : d; vector m0 : d; m ~ Normal(m0, cov=S); x[i] ~ Normal(m, cov=S) for i in 1..n; observe x"
GROUPS = (
    "g[i] in 1..K for i in 1..n; "
    "r[k] ~ Gamma(2, rate=1) for k in 1..K; y[i] ~ Poisson(r[g[i]]) for i in 1..n; observe y"
)
DATA = {"y": [0.3, -1.2, 2.5, 1.9, 3.1, -0.4], "alpha": [1.0, 2.0], "a": 2.0, "b": 1.5, "v0": 4.0}
START = {"w": [0.4, 0.6], "mu": [-1.0, 2.0], "tau": [1.0, 2.0]}
COUNTS = "positive a, b; r ~ Gamma(a, rate=b); k[i] ~ Poisson(r) for i in 1..n; k_new ~ Poisson(r); observe k"
PAIR = "positive u, v; m ~ Normal(0, var=u); y ~ Normal(2*m, var=v); z ~ Normal(m, var=1); observe y"
# The cheapest come first.
JOBS = {
    "polynomial": lambda: dv.integrate("x**2 + a*x", ("x", 0, 2)),
    "by parts": lambda: dv.integrate("x*sin(x)", ("x", 0, "a"), assume=["a > 0"]),
    "partial fractions": lambda: dv.integrate("1/((x + 1)*(x**2 + 1))", ("x", 0, 1)),
    "substitution": lambda: dv.integrate("x**a*exp(-b*x**2)", ("x", 0, "oo"), assume=["positive a, b"]),
    "kink": lambda: dv.integrate("exp(-Abs(x - a))", ("x", "-oo", "oo")),
    "tail": lambda: dv.integrate("x**a*exp(-b*x)", ("x", "c", "oo"), assume=["positive a, b, c"]),
    "cases": lambda: dv.integrate("Abs(x - a)", ("x", 0, 1), assume=["a > 0"]),
    "mirror": lambda: dv.integrate("sigmoid(x)*exp(-a*x**2)", ("x", "-oo", "oo"), assume=["a > 0"]),
    "open range": lambda: dv.integrate("x*exp(x)", ("x", "a", "b")),
    "SymPy's primitive": lambda: dv.integrate("1/sqrt(1 + x**2)", ("x", 0, "a"), assume=["a > 0"]),
    "Gosper": lambda: dv.summation("k*factorial(k)", ("k", 1, "n"), assume=["positive integer n"]),
    "roots": lambda: dv.maximize("a*log(x) - x**2 + x", "x", assume=["positive a, x"]),
    "series": lambda: dv.summation("k*a**k/factorial(k)", ("k", 1, "oo"), assume=["a > 0"]),
    "telescoping": lambda: dv.summation("1/(k*(k + 1))", ("k", 1, "n"), assume=["positive integer n"]),
    "optimum": lambda: dv.maximize("n*log(p) - p*t", "p", assume=["positive n, p, t"]),
    "counts": asked(COUNTS, "posterior", "r"),
    "bounded": asked("positive a, b; t ~ Pareto(a, scale=b); y ~ Uniform(0, t); observe y", "posterior", "t"),
    "nested": asked("a ~ Beta(2, 1); b ~ Uniform(0, a); c ~ Uniform(0, b)", "predictive", "c"),
    "discrete": asked("z ~ Bernoulli(1/3); x ~ Normal(z, var=1); observe x", "posterior", "z"),
    "pair": asked(PAIR, "predictive", "z"),
    "evidence": asked(PAIR, "evidence"),
    "new count": asked(COUNTS, "predictive", "k_new"),
    "moment": lambda: dv.work_out("Var[X*Y]", assume=["positive a", "X ~ Gamma(a, rate=2)", "Y ~ Normal(X, var=1)"]),
    "gradient": lambda: dv.work_out(
        "diff(norm(y - A*w)**2, w)", assume=["matrix A : n x p", "vector y : n", "vector w : p"]
    ),
    "law": lambda: dv.law_of("X**2", "u", assume=["positive a", "X ~ Exponential(rate=a)"]),
    "ratio": lambda: dv.law_of("X/(X + Y)", "u", assume=["positive a", "X ~ Gamma(a, rate=1)", "Y ~ Gamma(2, rate=1)"]),
    "convolution": lambda: dv.law_of("X + Y", "u", assume=["X ~ Uniform(0, 1)", "Y ~ Uniform(0, 1)"]),
    "thinning": lambda: dv.law_of("X + Y", "u", assume=["positive a", "X ~ Poisson(a)", "Y ~ Poisson(2)"]),
    "part": lambda: dv.work_out("E[Abs(X + Y)]", assume=["positive a", "X ~ Normal(0, var=a)", "Y ~ Normal(0, var=1)"]),
    "quadratic form": lambda: dv.work_out(
        "E[x.T*A*x]", assume=["spd A, S : p", "vector m : p", "x ~ Normal(m, cov=S)"]
    ),
    "shown": asked(f"{PAIR}; show m ~ Normal(2*u*y/(4*u + v), var=u*v/(4*u + v))", "posterior", "m"),
    "edge": asked("positive t; y[i] ~ Uniform(0, t) for i in 1..n; observe y", "estimate", ["t"]),
    "Newton": asked("positive a; y[i] ~ Gamma(a, rate=1) for i in 1..n; observe y", "estimate", ["a"]),
    "covariance": asked(
        "spd S : d; vector m : d; x[i] ~ Normal(m, cov=S) for i in 1..n; observe x", "estimate", ["m", "S"]
    ),
    "estimate": asked(SAMPLE, "estimate", ["m", "v"]),
    "information": asked(SAMPLE, "information", ["m", "v"]),
    "vectors": asked(VECTORS, "posterior", "m"),
    "groups": asked(GROUPS, "posterior", "r"),
    **{name: functools.partial(catalog.derive, name) for name in catalog.ENTRIES},
}


def _first_limit_moved(expr):
    for part in walk(expr):
        if isinstance(part, ops.Binder) and not part.variable.shape and not isinstance(part, ops.Vector):
            lower = ONE if part.lower in INFINITE else part.lower + 1
            return replace(expr, {part: type(part)(part.body, part.variable, lower, part.upper)})
    return expr + 1 if expr.shape is None else expr


def _quantity(change):
    """The change, made to a formula, to a law's first parameter, or to the right side of a condition."""

    def changed(expr):
        match expr:
            case ops.Law() | ops.Density() | ops.Relation():
                at = 0 if isinstance(expr, ops.Law) else 1
                return expr.with_args([changed(arg) if k == at else arg for k, arg in enumerate(expr.args)])
            case ops.Condition() | ops.Symbol():
                return expr
        return change(expr)

    return changed


CORRUPTIONS = {
    "a factor": _quantity(lambda expr: 2 * expr),
    "a sign": _quantity(lambda expr: -expr),
    "a limit": _quantity(_first_limit_moved),
    "a dropped condition": None,
}


def corrupted(value, change):
    """With every formula in it changed; or, with no change, with the last item of each collection dropped."""
    match value:
        case Expr():
            try:
                return change(value) if change else value
            except dv.DerivantError:
                return value
        case Context():
            return value if change else Context(value.named, value.facts[:-1])
        case Iterator():
            return iter(corrupted(list(value), change))
        case tuple() if hasattr(value, "_fields"):
            return type(value)(*(corrupted(item, change) for item in value))
        case list() | tuple():
            return type(value)(corrupted(item, change) for item in (value if change else value[:-1]))
        case dict():
            return {key: corrupted(item, change) for key, item in value.items()}
    if hasattr(value, "terms") and hasattr(value, "ring") and change:  # a normal form
        return value * 2 if change is CORRUPTIONS["a factor"] else -value
    if dataclasses.is_dataclass(value) and not type(value).__module__.endswith(("family", "kernel.probability.bayes")):
        fields = (field.name for field in dataclasses.fields(value) if field.init)
        return dataclasses.replace(value, **{name: corrupted(getattr(value, name), change) for name in fields})
    return value


@functools.cache
def proposers():
    """By name, each function with every place that holds it."""
    modules = [
        importlib.import_module(found.name)
        for package in map(importlib.import_module, PROPOSING)
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if found.name not in READING + COPYING
    ]
    for found in pkgutil.walk_packages(catalog.__path__, "derivant.catalog."):
        importlib.import_module(found.name)
    importlib.import_module("derivant.derivation.verbs")
    ours = [module for name, module in sys.modules.items() if name.startswith("derivant.")]
    places = {}
    for module in modules:
        classes = [
            each for each in vars(module).values() if inspect.isclass(each) and each.__module__ == module.__name__
        ]
        for owner in (module, *classes):
            for name, function in vars(owner).items():
                if inspect.isfunction(function) and function.__module__ == module.__name__ and name[0] != "_":
                    others = [other for other in ours if owner is module and vars(other).get(name) is function]
                    places[f"{module.__name__}.{function.__qualname__}"] = (function, name, others or [owner])
    return places


def forget():
    """What was proposed must not outlive the run, or the next would not ask again."""
    for name, module in list(sys.modules.items()):
        if name.startswith((*PROPOSING, "derivant.catalog", "derivant.kernel.normaliser")):
            owners = [module, *(each for each in vars(module).values() if inspect.isclass(each))]
            for each in (each for owner in owners for each in vars(owner).values()):
                if isinstance(each, functools._lru_cache_wrapper):
                    each.cache_clear()


def run(job, names, wrap):
    forget()
    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            function, attribute, owners = proposers()[name]
            for owner in owners:
                patch.setattr(owner, attribute, functools.wraps(function)(wrap(name, function)))
        try:
            return JOBS[job]()
        finally:
            forget()


@functools.cache
def honest(job):
    """The derivation, and the proposers that it calls."""
    called = Counter()

    def wrap(name, function):
        def noted(*args, **named):
            called[name] += 1
            return function(*args, **named)

        return noted

    return run(job, proposers(), wrap), called


def values(derivation, name):
    """A result at a few points, inside and outside its support. None where the point is refused."""
    function, found = derivation.evaluator(name), []
    shapes = {part.name: part for part in walk(derivation.quantity(name)) if isinstance(part, ops.Symbol)}
    for seed in range(8):
        at = {}
        for x in function.arguments:
            draw = np.random.default_rng([seed, *x.encode()])
            axes = [3] * len(shapes[x].axes) if x in shapes else []
            at[x] = draw.integers(1, 5, axes).astype(float) if seed % 2 else draw.uniform(-0.2 * (seed > 5), 1, axes)
            if len(axes) == 2:
                at[x] = at[x] @ at[x].T + np.eye(3)
        try:
            found.append(np.asarray(function(**{x: at[x] for x in at if not _is_size(x, shapes)}), dtype=float))
        except dv.DerivantError:
            found.append(None)
    return found


def _is_size(name, shapes):
    return any(name in size.free for part in shapes.values() for size in part.axes)


def outcome(algorithm):
    """Of a short run, in numbers."""
    inputs = {name: value for name, value in DATA.items() if name == "y" or "The EM" not in str(algorithm.title)}
    if "Gibbs" in str(algorithm.title):
        return algorithm.run(inputs, start=START, draws=8, warmup=0, chains=1, seed=1).draws["mu"]
    return algorithm.run(inputs, start=START, sweeps=3, tolerance=0, seed=1).trace


def require_right(derivation, expected):
    if hasattr(expected, "run"):
        with contextlib.suppress(dv.DerivantError, KeyError):  # an update that was dropped stops the run
            assert np.allclose(outcome(derivation), outcome(expected), rtol=1e-9), "of the run"
    for name in derivation.quantities.keys() & expected.quantities.keys():
        if derivation.quantity(name) is expected.quantity(name) and derivation.theorem is expected.theorem:
            continue
        try:
            pairs = list(zip(values(derivation, name), values(expected, name), strict=True))
        except dv.NotationError:  # it holds an expectation, which has no numerical value
            claim = ops.Equal(derivation.quantity(name), expected.quantity(name))
            assert dv.prove(claim, expected.context), name
            continue
        for got, want in pairs:
            assert got is None or want is None or np.allclose(got, want, rtol=1e-9, equal_nan=True), name


def saboteur(change, _, function):
    return lambda *args, **named: corrupted(function(*args, **named), change)


class GaveUp(BaseException):
    pass


@contextlib.contextmanager
def patience(seconds):
    """A search that is lied to may go round in circles, which is a failure to derive."""

    def give_up(*_):
        raise GaveUp

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer of CPU time")
@pytest.mark.parametrize("job", JOBS)
def test_a_corrupted_proposal_gives_a_failure_or_the_right_result(job):
    expected, called = honest(job)
    assert expected.status == "proved" and called
    earlier = () if EVERYWHERE else {name for other in list(JOBS)[: list(JOBS).index(job)] for name in honest(other)[1]}
    names = [name for name in called if name not in earlier]
    names += Random(job).sample(sorted(called), len(CORRUPTIONS)) if job in catalog.ENTRIES and not EVERYWHERE else []
    for name, one in zip(names, itertools.cycle(CORRUPTIONS)):
        for kind in CORRUPTIONS if EVERYWHERE else [one]:
            try:
                with patience(10 if EVERYWHERE or job in catalog.ENTRIES else 2):
                    derivation = run(job, [name], functools.partial(saboteur, CORRUPTIONS[kind]))
            except (Exception, GaveUp):  # a crash is a failure to derive too
                continue
            if derivation.status == "proved":
                try:
                    require_right(derivation, expected)
                except AssertionError as error:
                    pytest.fail(f"with {kind} from {name}, the proved result {error} is wrong")


def test_the_check_sees_a_wrong_result():
    wrong = dv.integrate("x**2 + 2*a*x", ("x", 0, 2))
    with pytest.raises(AssertionError):
        require_right(wrong, honest("polynomial")[0])
    assert len(outcome(honest("mixture-em")[0])) == len(outcome(honest("mixture-variational")[0])) == 3
    assert outcome(honest("mixture-gibbs")[0]).shape == (8, 2)
    wider = asked("positive a, b; t ~ Pareto(a + 1, scale=b); y ~ Uniform(0, t); observe y", "posterior", "t")()
    with pytest.raises(AssertionError):
        require_right(wider, honest("bounded")[0])
