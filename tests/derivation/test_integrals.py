"""Integrals and sums from the usual tables, each against mpmath's quadrature or summation at one point."""

from fractions import Fraction

import mpmath
import pytest
import sympy

import derivant as dv
from derivant.errors import NotDerivedError

NORMAL = "exp(-(x - m)**2/(2*s**2))/(s*sqrt(2*pi))"
GAMMA = "b**a*x**(a - 1)*exp(-b*x)/gamma(a)"
INVERSE_GAMMA = "b**a/gamma(a)/x**(a + 1)/exp(b/x)"
BETA = "x**(a - 1)*(1 - x)**(b - 1)/beta(a, b)"
STUDENT = "gamma((a + 1)/2)/(gamma(a/2)*sqrt(a*pi)*s)*(1 + (x - m)**2/(a*s**2))**(-(a + 1)/2)"
LOG_NORMAL = "exp(-(log(x) - m)**2/(2*s**2))/(x*s*sqrt(2*pi))"
POISSON = "exp(-b)*b**k/factorial(k)"
BINOMIAL = "binomial(n, k)*q**k*(1 - q)**(n - k)"
LINE, HALF, UNIT = ("x", "-oo", "oo"), ("x", "0", "oo"), ("x", "0", "1")
COUNTS, TRIALS = ("k", "0", "oo"), ("k", "0", "n")
ASSUME = ["positive a, b, c, s", "0 < q < 1", "positive integer n"]
POINT = {"a": "9/2", "b": "7/4", "c": "5/4", "s": "3/4", "m": "1/3", "t": "2/5", "q": "3/10", "n": "6"}

INTEGRALS = [
    (f"x*{NORMAL}", LINE),
    (f"(x - m)**6*{NORMAL}", LINE),
    (f"exp(t*x)*{NORMAL}", LINE),
    (f"exp(-c*x**2)*{NORMAL}", LINE),
    (f"-{NORMAL}*log({NORMAL})", LINE),
    (f"({NORMAL})**2", LINE),
    (f"sqrt({NORMAL}*exp(-x**2/2)/sqrt(2*pi))", LINE),
    (f"Abs(x - m)*{NORMAL}", LINE),
    (f"Abs(x)*{NORMAL}", LINE),
    (f"Max(x - t, 0)*{NORMAL}", LINE),
    (f"x**2*{NORMAL}", ("x", "c", "oo")),
    (f"exp(x)*{NORMAL}", ("x", "-oo", "t")),
    (f"x*erf(x)*{NORMAL}", LINE),
    (f"erfc(t - c*x)*{NORMAL}", LINE),
    ("Abs(x)**a*exp(-x**2/2)", LINE),
    ("x**(2*n)*exp(-c*x**2)", LINE),
    ("x**a*exp(-b*x**2)", HALF),
    ("2**(-x**2)", LINE),
    ("exp(-x**4)", LINE),
    (f"x**2*{GAMMA}", HALF),
    (f"{GAMMA}/x", HALF, "a > 1"),
    (f"x**t*{GAMMA}", HALF, "t > 0"),
    (f"log(x)**2*{GAMMA}", HALF),
    (f"x*log(x)*{GAMMA}", HALF),
    (f"{GAMMA}*log({GAMMA}/(s**c*x**(c - 1)*exp(-s*x)/gamma(c)))", HALF),
    (f"x*{INVERSE_GAMMA}", HALF, "a > 1"),
    (f"(x - b/(a - 1))**2*{INVERSE_GAMMA}", HALF, "a > 2"),
    (f"log(x)*{INVERSE_GAMMA}", HALF),
    (f"-{INVERSE_GAMMA}*log({INVERSE_GAMMA})", HALF),
    ("x**(n/2 - 1)*exp(-x/2)*exp(t*x)/(2**(n/2)*gamma(n/2))", HALF, "t < 1/2"),
    ("x*c/s*(x/s)**(c - 1)*exp(-(x/s)**c)", HALF),
    ("x**2/s**2*exp(-x**2/(2*s**2))", HALF),
    ("x**(-a - 1)*exp(-b/x**2)", HALF),
    ("x*b*exp(-b*(x - m))", ("x", "m", "oo")),
    ("x*b*exp(-b*x)", ("x", "0", "c")),
    ("b*exp(-b*x)*log(b*exp(-b*x)/(c*exp(-c*x)))", HALF),
    ("exp(a*x - b*exp(x))", LINE),
    ("x*exp(-x - exp(-x))", LINE),
    ("x**2*exp(-Abs(x - m)/b)/(2*b)", LINE),
    ("exp(t*x - Abs(x)/b)/(2*b)", LINE, "t < 1/b", "t > -1/b"),
    ("-exp(-Abs(x)/b)/(2*b)*log(exp(-Abs(x)/b)/(2*b))", LINE),
    (f"x**3*{BETA}", UNIT),
    (f"log(x/(1 - x))*{BETA}", UNIT),
    (f"-{BETA}*log({BETA})", UNIT),
    (f"x/(1 - x)*{BETA}", UNIT, "b > 1"),
    ("(x - m)**(a - 1)*(m + c - x)**(b - 1)", ("x", "m", "m + c")),
    ("(1 - x**2)**a", ("x", "-1", "1")),
    ("x*a*b*x**(a - 1)*(1 - x**a)**(b - 1)", UNIT),
    ("1/sqrt(x*(1 - x))", UNIT),
    ("(-log(x))**a*x**b", UNIT),
    ("x**(a - 1)/(1 + x)**(a + b)", HALF),
    ("x**a*(c + s*x)**(-a - b)", HALF, "b > 1"),
    ("exp(a*x)/(1 + exp(x))**(a + b)", LINE),
    ("x**2*exp(-x)/(1 + exp(-x))**2", LINE),
    ("exp(-(x - m)/s)/(s*(1 + exp(-(x - m)/s))**2)", LINE),
    ("exp(-log(x/(1 - x))**2/2)/(x*(1 - x))", UNIT),
    (STUDENT, LINE),
    (f"x*{STUDENT}", LINE, "a > 1"),
    (f"(x - m)**4*{STUDENT}", LINE, "a > 4"),
    (f"Abs(x - m)*{STUDENT}", LINE, "a > 1"),
    (f"-{STUDENT}*log({STUDENT})", LINE),
    ("1/(pi*s*(1 + ((x - m)/s)**2))", LINE),
    ("1/(1 + x**2)", ("x", "-oo", "t")),
    ("x*a*c**a/x**(a + 1)", ("x", "c", "oo"), "a > 1"),
    ("log(x)*a*c**a/x**(a + 1)", ("x", "c", "oo")),
    ("a*c**a/x**(a + 1)", ("x", "c", "c + b")),
    ("x**2/(b + c)", ("x", "-b", "c")),
    ("exp(t*x)/c", ("x", "m", "m + c"), "t != 0"),
    ("log(x)/c", ("x", "0", "c")),
    ("1/(x*(x + 1))", ("x", "1", "oo")),
    (f"x**2*{LOG_NORMAL}", HALF),
    (f"-{LOG_NORMAL}*log({LOG_NORMAL})", HALF),
    (f"x*{LOG_NORMAL}", ("x", "c", "oo")),
    (f"{LOG_NORMAL}", ("x", "0", "c")),
    ("sqrt(b/(2*pi*x**3))*exp(-b*(x - c)**2/(2*c**2*x))", HALF),
    ("exp(-a*x**2 - b/x**2)", HALF),
    ("x*sin(x)", ("x", "0", "pi")),
]
SUMS = [
    (f"k**2*{POISSON}", COUNTS),
    (f"(k - b)**3*{POISSON}", COUNTS),
    (f"exp(t*k)*{POISSON}", COUNTS),
    (f"t**k*{POISSON}", COUNTS),
    (f"k*{POISSON}", ("k", "1", "oo")),
    (POISSON, ("k", "1", "oo")),
    (f"{POISSON}/(k + 1)", COUNTS),
    (f"{POISSON}*log({POISSON}/(exp(-c)*c**k/factorial(k)))", COUNTS),
    (f"k*{BINOMIAL}", TRIALS),
    (f"(k - n*q)**2*{BINOMIAL}", TRIALS),
    (f"exp(t*k)*{BINOMIAL}", TRIALS),
    (f"k*{BINOMIAL}", ("k", "1", "n")),
    (f"{BINOMIAL}/(k + 1)", TRIALS),
    ("binomial(n, k)", TRIALS),
    ("k*q*(1 - q)**(k - 1)", ("k", "1", "oo")),
    ("k**2*q*(1 - q)**k", COUNTS),
    ("exp(t*k)*q*(1 - q)**k", COUNTS, "(1 - q)*exp(t) < 1", "t < 0"),
    ("-q*(1 - q)**k*log(q*(1 - q)**k)", COUNTS),
    ("q**k", ("k", "n", "oo")),
    ("k*q**k", ("k", "1", "n")),
    ("k*binomial(k + n - 1, k)*q**n*(1 - q)**k", COUNTS),
    ("k*binomial(k - 1, n - 1)*q**n*(1 - q)**(k - n)", ("k", "n", "oo")),
    ("k*(k - 1)*gamma(a + k)/(gamma(a)*factorial(k))*q**a*(1 - q)**k", COUNTS),
    ("k*binomial(n, k)*beta(a + k, b + n - k)/beta(a, b)", TRIALS),
    ("exp(-b)*b**k/factorial(k)*exp(-c)*c**(n - k)/factorial(n - k)", TRIALS),
    ("k**3", ("k", "1", "n")),
    ("(2*k - 1)**2/n", ("k", "1", "n")),
    ("1/(k*(k + 1))", ("k", "1", "n")),
    ("1/(k*(k + 1))", ("k", "1", "oo")),
    ("1/k**2", ("k", "1", "oo")),
]


def reference(body, limits, point):
    """The value by SymPy's reading of the text and mpmath's numerics, neither of which derivant uses."""
    values = {sympy.Symbol(name): sympy.Rational(value) for name, value in point.items()}
    formula, variable, lower, upper = (sympy.sympify(text, rational=True).subs(values) for text in (body, *limits))
    function = sympy.lambdify(variable, formula, "mpmath")
    ends = [mpmath.inf * sympy.sign(end) if end.is_infinite else mpmath.mpf(sympy.N(end, 30)) for end in (lower, upper)]
    if variable.name == "k":
        return mpmath.nsum(function, ends)
    kinks = [mpmath.mpf(v.numerator) / v.denominator for v in map(Fraction, ("0", point["m"], point["t"], "1", "5"))]
    if "exp(x)" in body or "exp(-x))" in body:
        ends = [max(ends[0], -90), min(ends[1], 90)]  # a double exponential overflows far out
    return mpmath.quad(function, [ends[0], *sorted(k for k in set(kinks) if ends[0] < k < ends[1]), ends[1]])


@pytest.mark.parametrize("case", INTEGRALS + SUMS, ids=lambda case: case[0])
def test_closed_form_is_proved_and_right(case):
    body, limits, *assume = case
    point = POINT | ({"t": "-2/5"} if "t < 0" in assume else {})
    derivation = (dv.summation if limits[0] == "k" else dv.integrate)(body, limits, assume=ASSUME + assume)
    result = derivation.result
    assert derivation.status == "proved" and len(derivation.steps) >= 2
    assert not result.has(sympy.Integral, sympy.Sum, sympy.Piecewise)
    with mpmath.workdps(25):
        value = result.subs({symbol: sympy.Rational(point[symbol.name]) for symbol in result.free_symbols})
        assert float(value) == pytest.approx(float(mpmath.re(reference(body, limits, point))), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    ("body", "limits", "assume", "wanted"),
    [
        ("exp(-a*x**2)", LINE, [], "a > 0"),
        ("x**(a - 1)*exp(-x)", HALF, [], "a > 0"),
        ("exp((t - b)*x)", HALF, ["b > 0"], "b > t"),
        (f"x*{INVERSE_GAMMA}", HALF, ["positive a, b"], "a > 1"),
        (f"x**2*{STUDENT}", LINE, ["positive a, s"], "a > 2"),
        ("x**(-a)", ("x", "1", "oo"), [], "a > 1"),
        ("q**k", COUNTS, ["q > 0"], "q < 1"),
        ("1/x", UNIT, [], "diverges"),
        ("1/x**2", ("x", "-1", "1"), [], "diverges"),
        ("1/k", ("k", "1", "oo"), [], "diverges"),
        ("3*exp(-x**2)/(1 + exp(x)*x**2)", LINE, [], "no closed form"),
    ],
)
def test_refusal_names_its_cause(body, limits, assume, wanted):
    with pytest.raises(NotDerivedError) as caught:
        (dv.summation if limits[0] == "k" else dv.integrate)(body, limits, assume=assume)
    assert wanted in str(caught.value)


@pytest.mark.parametrize(
    ("body", "limits", "assume", "law"),
    [
        ("Normal(y | w, var=v)*Normal(w | m, var=u)", ("w", "-oo", "oo"), ["positive u, v"], "Normal"),
        ("Normal(y | 0, precision=w)*Gamma(w | a, rate=b)", ("w", 0, "oo"), ["positive a, b"], "StudentT"),
        ("Normal(y | 0, var=w)*Exponential(w | rate=r)", ("w", 0, "oo"), ["r > 0"], "Laplace"),
        ("Exponential(y | rate=w)*Gamma(w | a, rate=b)", ("w", 0, "oo"), ["positive a, b, y"], "Lomax"),
        (
            "Poisson(y | w)*Gamma(w | a, rate=b)",
            ("w", 0, "oo"),
            ["positive a, b", "nonnegative integer y"],
            "NegativeBinomial",
        ),
    ],
)
def test_a_result_that_is_a_density_is_named(body, limits, assume, law):
    assert dv.integrate(body, limits, assume=assume).law.name == law


def test_iterated_integral_with_a_moving_limit():
    assert dv.integrate("x*y", ("y", 0, "x"), ("x", 0, 1)).result == sympy.Rational(1, 8)
    memoryless = dv.integrate("a*b*exp(-a*x - b*y)", ("y", "x", "oo"), ("x", 0, "oo"), assume=["positive a, b"])
    assert memoryless.result == sympy.sympify("a/(a + b)")


def test_sympy_in_gives_the_same_symbols_out():
    u, rate = sympy.Symbol("u", positive=True), sympy.Symbol("kappa", positive=True)
    assert dv.integrate(u * sympy.exp(-rate * u), (u, 0, sympy.oo)).result == rate**-2


def test_gaussian_integral_in_a_vector():
    derivation = dv.integrate("exp(-x.T*A*x + b.T*x)", ("x", "-oo", "oo"), assume=["vector x, b : d", "spd A : d"])
    expected = mpmath.pi / mpmath.sqrt(5) * mpmath.exp(mpmath.mpf(3 + 4 + 8) / 5 / 4)  # inv(A) = [[3, -1], [-1, 2]]/5
    assert derivation.evaluator()(A=[[2, 1], [1, 3]], b=[1, -2]) == pytest.approx(float(expected), rel=1e-12)


def test_rewriting_that_goes_in_a_circle_ends_with_an_answer_or_a_refusal():
    try:
        found = dv.summation("z**k*binomial(n, k)", ("k", 0, "n"), assume="positive integer n")
    except NotDerivedError as refusal:
        assert "Sum(z**k*binomial(n, k), (k, 0, n))" in str(refusal)
    else:
        assert dv.evaluator(found.result)(z=-3, n=3) == -8


@pytest.mark.parametrize(
    "body",
    [
        "Normal(x | m, var=3)*Normal(z - x | a, var=1)",
        "Normal(x | m, var=3)*Normal(z - x - a | 0, var=1)",
        "exp(-(x - m)**2/6)*exp(-(z - x - a)**2/2)/(2*pi*sqrt(3))",
    ],
)
def test_a_convolution_is_a_law_in_the_sum(body):
    law = dv.integrate(body, ("x", "-oo", "oo")).law.at(m=1, a=2)
    assert (law.mean(), law.var()) == pytest.approx((3, 4))


def test_no_law_is_named_where_its_variable_is_in_doubt():
    assert dv.integrate("Normal(x | m, var=1)*Normal(x | a, var=1)", ("x", "-oo", "oo")).law is None


@pytest.mark.parametrize(
    ("body", "is_necessary"),
    [("exp(-b*x)", True), ("exp(-b*x)/gamma(x)", False), ("x**(b - 1)*(exp(-x) - exp(-2*x))", False)],
)
def test_only_a_necessary_condition_is_called_one(body, is_necessary):
    with pytest.raises(dv.DerivantError, match="b > 0") as refusal:
        dv.integrate(body, ("x", 0, "oo"))
    assert ("only if" in str(refusal.value)) == is_necessary


@pytest.mark.parametrize(
    ("term", "point", "value", "left_out"),
    [
        ("z**k", {"z": -2}, 1 - 2 + 4 - 8, {"z": 1}),
        ("k*z**k", {"z": 3}, 3 + 18 + 81, {"z": 1}),
        ("binomial(n, k)*a**k*b**(n - k)", {"a": -5, "b": 2}, -27, {"a": 1, "b": -1}),
    ],
)
def test_a_finite_sum_states_the_points_that_its_closed_form_leaves_out(term, point, value, left_out):
    found = dv.summation(term, ("k", 0, "n"), assume="positive integer n")
    assert found.status == "proved" and "\\ne" in found.latex()
    assert found.evaluator()(n=3, **point) == pytest.approx(value)
    with pytest.raises(dv.DomainError):
        found.evaluator()(n=3, **left_out)


def test_an_exchange_that_leads_back_to_its_start_is_a_refusal():
    with pytest.raises(NotDerivedError, match="no closed form"):
        dv.integrate("atan(x)/x", ("x", 0, 1))  # Catalan's constant


@pytest.mark.parametrize(
    ("body", "lower", "upper"),
    [
        ("x**(a - 1)*exp(-b*x)", "0", "c"),
        ("(x - c)**2*x**(a - 1)*exp(-b*x)", "c", "oo"),
        ("x**a*exp(-b*x**3)", "1", "2"),
        ("x**(-a - 1)*exp(-b/x)", "0", "c"),
        ("x**(a - 1)*(1 - x)**(b - 1)", "1/4", "1"),
        ("x**(a - 1)*(3 - x**2)**b", "0", "1"),
        ("x**(a - 1)/(2 + x)**(a + b)", "c", "oo"),
        ("(1 + x**2/a)**(-(a + 1)/2)", "0", "c"),
        ("exp(x)/(1 + exp(x))**2", "0", "oo"),
        ("Abs(x - a)*x", "0", "c"),
        ("Max(x, a)*exp(-x)", "1", "2"),
    ],
)
def test_part_of_a_range_agrees_with_quadrature(body, lower, upper):
    found = dv.integrate(body, ("x", lower, upper), assume=["positive a, b, c"]).evaluator()
    for point in ({"a": 1.5, "b": 1.75, "c": 2.5}, {"a": 3.25, "b": 2.5, "c": 0.5}, {"a": 1.125, "b": 1.0, "c": 1.5}):
        f, start, end = (sympy.sympify(text).subs(point) for text in (body, lower, upper))
        cuts = [start, *([point["a"]] if start < point["a"] < end else []), end]
        expected = mpmath.quad(sympy.lambdify("x", f, "mpmath"), list(map(float, cuts)))
        assert found(**{name: point[name] for name in found.arguments}) == pytest.approx(float(expected), rel=1e-8)


@pytest.mark.parametrize(
    "claim",
    [
        "diff(gammainc(x, x), x) == x**(x - 1)*exp(-x)/gamma(x)",
        "diff(betainc(a, x, 1/2), x) == 0",
        "Integral(Gamma(t | a, rate=b), (t, 0, x)) == gammainc(a, x)",
        "Integral(Gamma(t | a, rate=1), (t, x, oo)) == gammainc(a, x)",
        "gammainc(a, 1) == 1",
        "betainc(a, b, Min(x, 1)) < 1",
        "gammainc(a, Abs(x - 1)) > 0",
    ],
)
def test_a_near_miss_with_an_incomplete_function_is_not_proved(claim):
    assert dv.prove(claim, assume="positive a, b, x").status != "proved"


def test_divergence_is_named_whatever_the_parameters():
    with pytest.raises(NotDerivedError, match="diverges"):
        dv.integrate("x**2*exp(-b/x)", ("x", 0, "oo"), assume="b > 0")


def test_a_far_tail_keeps_its_digits_in_sympy():
    tail = dv.integrate("x**(1/3)*exp(-x)", ("x", "c", "oo"), assume="c > 0").result
    value = sympy.lambdify(list(tail.free_symbols), tail, "mpmath")(80)
    assert value == pytest.approx(mpmath.gammainc(mpmath.mpf(4) / 3, 80), rel=1e-10, abs=0)


def test_the_probability_integral_transform_goes_both_ways():
    assert str(dv.law_of("Phi(X)", "u", assume="X ~ Normal(0, sd=1)").line) == "Uniform(u | 0, 1)"
    assert str(dv.law_of("probit(X)", "u", assume="X ~ Uniform(0, 1)").line) == "Normal(u | 0, var=1)"
    assert dv.prove("erfinv(-erf(x)) == -x").status == "proved"
    for false in ("erf(erfinv(x)) == x", "erfinv(erf(x)/2) == x/2", "erf(erf(x)) == x"):
        assert dv.prove(false).status == "refuted"


def test_a_gamma_variable_falls_below_an_exponential_one_with_the_chance_of_its_laplace_transform():
    laws = ["positive a, b", "X ~ Gamma(a, rate=1)", "Y ~ Exponential(rate=b)"]
    assert dv.work_out("E[indicator(X < Y)]", assume=laws).evaluator()(a=2.5, b=3) == pytest.approx(4**-2.5)


def test_a_finite_sum_is_proved_where_its_closed_form_is_defined():
    for claim in (
        "Sum(z**k, (k, 0, n)) == (1 - z**(n + 1))/(1 - z)",
        "Sum(binomial(n, k)*z**k, (k, 0, n)) == (1 + z)**n",
    ):
        assert dv.prove(claim, assume="positive integer n").status == "proved"
        assert dv.prove(claim.replace("(k, 0", "(k, 1"), assume="positive integer n").status == "refuted"


def test_quadrature_refutes_before_sympy_is_asked(monkeypatch):
    from derivant.search.certificates import sympy_search

    monkeypatch.setattr(sympy_search, "antiderivatives", lambda *_: pytest.fail("SymPy was asked"))
    assert dv.prove("Integral(exp(-x**2)*log(2 + x**2), (x, 0, 1)) == 1/6").status == "refuted"


@pytest.mark.parametrize("weight", ["exp(-a*(x - 1)**2)", "1/(a + (x - 1)**2)", "(x - 1)**2*exp(-a*Abs(x - 1))"])
def test_a_sigmoid_about_the_axis_of_a_weight_takes_half_of_it(weight):
    found = dv.integrate(f"sigmoid(3*x - 3)*{weight}", ("x", "-oo", "oo"), assume="a > 0").evaluator()(a=2)
    f = sympy.lambdify("x", sympy.sympify(f"{weight}/(1 + exp(3 - 3*x))").subs("a", 2), "mpmath")
    assert found == pytest.approx(float(mpmath.quad(f, [-mpmath.inf, 1, mpmath.inf])))


@pytest.mark.parametrize(
    "body", ["tanh(x)", "atan(x)/sqrt(1 + x**2)", "tanh(x)/x**2", "tanh(x)*exp(-(x - 1)**2)", "tanh(x)*x*exp(-x**2)"]
)
def test_symmetry_proves_no_integral_0_that_diverges_or_is_lopsided(body):
    assert dv.prove(f"Integral({body}, (x, -oo, oo)) == 0").status != "proved"


def test_a_sum_of_binomial_coefficients_is_given_as_one():
    sizes = ["positive integer a, b, n", "n <= a", "n <= b"]
    assert (
        str(dv.summation("binomial(a, k)*binomial(b, n - k)", ("k", 0, "n"), assume=sizes).line) == "binomial(a + b, n)"
    )
    assert str(dv.summation("binomial(n, k)**2", ("k", 0, "n"), assume=sizes).line) == "binomial(2*n, n)"
