"""Particular rules of the kernel against SciPy and NumPy. See test_random_models for the settings.

Each case asks the kernel alone, with no sampling. It may refuse, but what it proves must be so.
"""

import os
import random
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from scipy import integrate, special, stats

import derivant as dv
from derivant.derivation.inputs import understand
from derivant.proving.decide import prove_only

CASES = int(os.environ.get("DERIVANT_CASES", "10"))
SEED = int(os.environ.get("DERIVANT_SEED", "0"))
NUMPY = {name: getattr(special, name) for name in ("erf", "erfinv", "gammainc", "gammaincc", "betainc")}
NUMPY |= {"exp": np.exp, "tanh": np.tanh, "atan": np.arctan, "Abs": np.abs, "sqrt": np.sqrt, "log": np.log}
NUMPY |= {"sigmoid": special.expit, "Phi": special.ndtr, "probit": special.ndtri, "binomial": special.binom}


def value_of(formula, **values):
    with np.errstate(all="ignore"):
        return eval(formula, NUMPY | values)


def proof(claim, assume=()):
    (relation,), context, _ = understand([claim], list(assume))
    return prove_only(relation, context)


def check_some(case):
    """Runs each case, which returns whether the kernel answered. Some must be answered."""
    answered = 0
    for number in range(CASES):
        with suppress(dv.NotDerivedError):
            answered += bool(case(random.Random(f"{SEED} {case.__name__} {number}")))
    assert answered >= CASES / 10


def agrees_with_quadrature(body, lower, upper, kink):
    found = dv.work_out(f"Integral({body}, (x, {lower}, {upper}))").evaluator()()
    ends = [value_of(end, oo=np.inf) for end in (lower, kink, upper)]
    pieces = (integrate.quad(lambda x: value_of(body, x=np.float64(x)), *ends[k : k + 2])[0] for k in (0, 1))
    assert found == pytest.approx(sum(pieces), rel=1e-6, abs=1e-7), body
    return True


STEPS = ["sigmoid({})", "tanh({})", "erf({})", "sigmoid({0})*tanh({0})**2", "(3 + tanh(2*{}))", "tanh({})**3"]
WEIGHTS = ["exp(-{}**2)", "exp(-Abs({}))", "{0}**2*exp(-{0}**2/2)", "1/(1 + {}**2)", "{0}*exp(-{0}**2)"]
TOO_HEAVY = ["1", "1/(1 + Abs({}))", "{0}**2/(1 + {0}**2)", "exp(-{0}**2)/{0}**2", "1/sqrt(1 + {}**2)"]


def test_an_integral_by_a_mirror_image_or_by_parity():
    def integral(chance):
        centre = chance.choice(["0", "1", "-1/2"])
        gap, other = f"(x - ({centre}))", f"(x - ({chance.choice([centre, centre, centre, '2'])}))"
        odd = f"tanh({gap})*{chance.choice(TOO_HEAVY).format(gap)}"
        assert not proof(f"Integral({odd}, (x, -oo, oo)) == 0"), odd
        body = f"{chance.choice(STEPS).format(gap)}*{chance.choice(WEIGHTS).format(other)}"
        return agrees_with_quadrature(body, "-oo", "oo", centre)

    check_some(integral)


def test_an_integral_that_has_or_gives_an_incomplete_function():
    def integral(chance):
        a, b = (chance.choice(["1/2", "3/2", "2", "7/3"]) for _ in range(2))
        on_half_line = [f"x**({a} - 1)*exp(-{b}*x)", f"gammaincc({a}, {b}*x)", f"x*gammaincc({a}, x)"]
        on_half_line.append(f"gammainc({a}, x)*exp(-{b}*x)")
        on_unit = [f"x**({a} - 1)*(1 - x)**({b} - 1)", f"betainc({a}, {b}, x)", f"x*betainc({a}, {b}, 1 - x)"]
        bodies, last = chance.choice([(on_half_line, "oo"), (on_unit, "1")])
        lower, upper = chance.choice([("0", "2/3"), ("1/4", last), ("0", last), ("1/4", "2/3")])
        return agrees_with_quadrature(chance.choice(bodies), lower, upper, "1/2")

    check_some(integral)


BOUNDED = ["gammainc(3/2, {})", "gammaincc(1/2, {})", "betainc(2, 1/2, {})", "sigmoid({})", "tanh({})", "erf({})"]
UNDONE = ["erf(erfinv({}))", "erfinv(erf({}))", "Phi(probit({}))", "probit(Phi({}))", "erf(-erfinv({}))"]
UNDONE += ["erfinv(erf({})/2)", "erf(2*erfinv({}))", "erf(erf({}))"]
ARGUMENTS = ["x", "(1 - x)", "(-x)", "x**2", "(x/2)", "(2*x)"]
SPANS = {"0 <= x <= 1": [0, 0.1, 0.7, 1], "0 < x < 1": [0.1, 0.7], "-1 < x < 1": [-0.7, 0, 0.7], "x >= 0": [0, 0.5, 2]}


def holds_on(span, theorem, formula):
    """Its values at those of the span's points that the provisos leave in."""
    points = (np.float64(x) for x in SPANS[span])
    return [value_of(formula, x=x) for x in points if all(value_of(str(fact), x=x) for fact in theorem.provisos)]


def test_the_bounds_and_the_slope_of_a_bounded_function():
    def bounds(chance):
        span, call = chance.choice([*SPANS]), chance.choice(BOUNDED).format(chance.choice(ARGUMENTS))
        claims = [f"{call} {relation} {end}" for relation, end in product(["<", "<=", ">", ">="], [0, 1])]
        proved = {claim: verdict for claim in claims if (verdict := proof(claim, [span]))}
        for claim, verdict in proved.items():
            assert all(holds_on(span, verdict.theorem, claim)), (claim, span)
        slope = dv.work_out(f"diff({call}, x)", assume=["0 < x < 1/2"]).evaluator()(x=0.3)
        assert slope == pytest.approx((value_of(call, x=0.30001) - value_of(call, x=0.29999)) / 2e-5, rel=1e-6), call
        return proved

    check_some(bounds)


def test_a_function_undoes_only_its_inverse_and_only_where_that_has_a_value():
    def undone(chance):
        span, argument = chance.choice([*SPANS]), chance.choice(ARGUMENTS)
        gaps = [f"{call.format(argument)} {sign} {argument}" for call, sign in product(UNDONE, "+-")]
        proved = {gap: verdict for gap in gaps if (verdict := proof(f"{gap} == 0", [span]))}
        for gap, verdict in proved.items():
            assert holds_on(span, verdict.theorem, gap) == pytest.approx([0] * len(SPANS[span]), abs=1e-7), (gap, span)
        return proved

    check_some(undone)


SUMS = {
    "x**k": "(x**{0} - x**({1} + 1))/(1 - x)",
    "(-x)**k": "((-x)**{0} - (-x)**({1} + 1))/(1 + x)",
    "x**(2*k)": "(x**(2*{0}) - x**(2*{1} + 2))/(1 - x**2)",
    "1/((x + k)*(x + k + 1))": "1/(x + {0}) - 1/(x + {1} + 1)",
    "binomial(n, k)*x**k": "(1 + x)**{1} - {0}",
}


def test_a_finite_sum_has_its_closed_form_wherever_the_provisos_hold():
    def closed(chance):
        term, first, least = chance.choice([*SUMS]), chance.choice([0, 1]), chance.choice([-2, 0, 1])
        right = SUMS[term].format(first, chance.choice(["n", "n", "n", "(n + 1)"]))
        verdict = proof(f"Sum({term}, (k, {first}, n)) == {right}", ["integer n", f"n >= {least}"])
        for x, n in product(np.array([-2, -1, -0.5, 0, 1, 3]), range(least, 4)) if verdict else ():
            if all(value_of(str(fact), x=x, n=n) for fact in verdict.theorem.provisos):
                total = sum(value_of(term, x=x, n=n, k=k) for k in range(first, n + 1))
                assert value_of(right, x=x, n=n) == pytest.approx(total), (term, right, x, n)
        return verdict

    check_some(closed)


def test_a_literal_matrix_is_definite_just_when_its_eigenvalues_are_positive():
    def definite(chance):
        size = chance.choice([3, 4])
        root = np.array([[chance.randint(-2, 2) for _ in range(size)] for _ in range(size + chance.choice([-1, 1]))])
        matrix = root.T @ root
        matrix[chance.randrange(size), chance.randrange(size)] += chance.choice([-1, 0, 0, 1])
        least = np.linalg.eigvalsh(matrix + matrix.T)[0]
        square, assume = f"u.T*{matrix.tolist()}*u", [f"vector u : {size}", "u != 0"]
        is_positive, has_root = proof(f"{square} > 0", assume), proof(f"det(sqrt({matrix.tolist()})) >= 0")
        assert least > 1e-9 or not is_positive, matrix
        assert least > -1e-9 or not proof(f"{square} >= 0", assume), matrix
        assert (least > -1e-9 and (matrix == matrix.T).all()) or not has_root, matrix
        return is_positive

    check_some(definite)


def test_a_prediction_within_one_group():
    def predictive(chance):
        shape, rate = chance.choice(["2", "j", "j + 1/2"]), chance.choice(["r[h]", "2*r[h]", "r[1]"])
        lines = ["g[i] in 1..m for i in 1..n", "h in 1..m", f"r[j] ~ Gamma({shape}, rate=1) for j in 1..m"]
        lines += ["y[i] ~ Poisson(r[g[i]]) for i in 1..n", f"z ~ Poisson({rate})", "observe y"]
        g, y = (np.array([chance.randint(1, 3) for _ in range(4)]) for _ in range(2))
        h = chance.randint(1, 3)
        j, scale = h if "h" in rate else 1, 2 if "2" in rate else 1
        a, b = value_of(shape, j=j) + y[g == j].sum(), 1 + (g == j).sum()
        density = dv.Model("\n".join(lines)).predictive("z").evaluator()
        found = density(z=2, y=y, g=g, m=3, **({"h": h} if "h" in rate else {}))
        assert found == pytest.approx(stats.nbinom.pmf(2, a, b / (b + scale))), lines
        return True

    check_some(predictive)
