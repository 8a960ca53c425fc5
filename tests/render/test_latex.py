import pytest

from derivant.distributions.families import ALL
from derivant.errors import LimitError
from derivant.notation import ops
from derivant.notation.build import let, probability, symbol
from derivant.render.latex import latex
from derivant.typesetting.names import spell

SHAPES = ("matrix X : n x p", "vector Y, v : n", "vector beta, m0 : p", "spd A : p", "random U, V")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("c + b*x + a*x**2", "c + bx + ax^2"),
        ("a - (b - c)", "a - (b - c)"),
        ("a*(-b)", "a(-b)"),
        ("-(-a)", "-(-a)"),
        ("(-a)**2 - a**2", "(-a)^2 - a^2"),
        ("(a**b)**c", "(a^b)^c"),
        ("1*a*1", "a"),
        ("2*3*x*2**k", r"2 \cdot 3x \cdot 2^k"),
        ("2*(1/3)", r"2 \cdot \frac{1}{3}"),
        ("x**2.5e-3 + .5", r"x^{2.5 \cdot 10^{-3}} + 0.5"),
        ("s*(1 + h*(a + b))", r"s\bigl(1 + h(a + b)\bigr)"),
        ("(Q/2)**(-(nu + 1)/2)", r"\biggl(\frac{Q}{2}\biggr)^{-(\nu + 1)/2}"),
        ("x**(a/(b*c))*y**((a/b)*c)", "x^{a/(bc)}y^{(a/b)c}"),
        ("1/sqrt(2*pi*s)", r"\frac{1}{\sqrt{2\pi s}}"),
        ("exp(-t)", "e^{-t}"),
        ("e*exp(-t)", r"e\exp(-t)"),
        ("exp(-(y - m)**2/(2*s))", r"\exp\biggl(-\frac{(y - m)^2}{2s}\biggr)"),
        ("exp(-beta.T*A*beta/2)", r"\exp\biggl(-\frac{1}{2}\beta^\top A\beta\biggr)"),
        ("a*log(x) + log(x)*a + log(x)**2 + log(x**2)", r"a\log x + \log(x)a + (\log x)^2 + \log(x^2)"),
        ("Gamma*(a + b) + gamma(a + b)", r"\Gamma \cdot (a + b) + \operatorname{\Gamma}(a + b)"),
        ("factorial(n - k)*factorial(k)**2", r"(n - k)!\,(k!)^2"),
        ("digamma(a) + polygamma(1, a) + beta(a, b)", r"\psi(a) + \psi^{(1)}(a) + \mathrm{B}(a, b)"),
        ("norm(Y - X*beta)**2", r"\lVert Y - X\beta\rVert^2"),
        ("inv(X.T*X)*X.T*Y", r"(X^\top X)^{-1}X^\top Y"),
        ("inv(A).T", r"(A^{-1})^\top"),
        ("X*(beta.T*beta)*beta", r"X(\beta^\top\beta)\beta"),
        ("log(det(A)) + trace(I + A)", r"\log \det(A) + \operatorname{tr}(I_p + A)"),
        ("[[A, 0], [0, 1]]", r"\begin{pmatrix} A & 0 \\ 0 & 1 \end{pmatrix}"),
        ("X[i, j]*X[1, 2]*m0[j]**2*(X*beta)[i]", r"X_{ij}X_{1,2}m_{0,j}^2 \cdot (X\beta)_i"),
        ("Y[1] + Y1", "(Y)_1 + Y_1"),
        ("Product(c*Y[i], (i, 1, n))", r"\prod_{i=1}^n cY_i"),
        ("Product(Y[i]*c, (i, 1, n))", r"\prod_{i=1}^n (Y_ic)"),
        ("Product(1*(v.T*v/Y[i]), (i, 1, n))", r"\prod_{i=1}^n \biggl(\frac{1}{Y_i}v^\top v\biggr)"),
        ("Sum(Y[i], (i, 1, n))*c", r"\biggl(\sum_{i=1}^n Y_i\biggr)c"),
        ("Integral(d + x, (x, 0, oo))", r"\int_0^\infty (d + x)\,\mathrm{d}x"),
        ("Integral(c, (beta, -oo, oo))", r"\int_{\mathbb{R}^p} c\,\mathrm{d}\beta"),
        ("diff(a*x, x)*c", r"\biggl(\frac{\partial}{\partial x}(ax)\biggr)c"),
        ("diff(f, beta, 2)", r"\frac{\partial^2f}{\partial\beta\,\partial\beta^\top}"),
        ("Cov[U, V]**2 - E[U]*Var[V]", r"\operatorname{Cov}(U, V)^2 - \mathbb{E}[U]\operatorname{Var}(V)"),
        ("Normal(x | m, sd=s)", r"\mathcal{N}(x; m, s^2)"),
        ("x ~ StudentT(nu)", r"x \sim t_\nu"),
        ("x | a, b ~ StudentT(nu, m, sigma)", r"x \mid a, b \sim t_\nu(m, \sigma)"),
        ("x ~ ChiSquared(n - p)", r"x \sim \chi_{n - p}^2"),
        ("x ~ Gamma(a, rate=b)", r"x \sim \operatorname{Gamma}(a, b)"),
    ],
)
def test_formula(author, text, expected):
    assert latex(author(*SHAPES)(text)) == expected


PLATES = (
    *("vector x[i] : p for i in 1..n", "spd S[k], Lambda_n[k] : p for k in 1..K", "z[i] in 1..K for i in 1..n"),
    *("matrix theta : D x K", "vector d : n", "spd W : p"),
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sigmoid(a) + asin(a)", r"\operatorname{sigmoid}(a) + \arcsin a"),
        ("x[i].T*inv(S[z[i]])*x[i + 1]", r"x_i^\top S_{z_i}^{-1}x_{i + 1}"),
        ("theta[d[i], k] + theta[d[i]][k] + x[i][j]", r"\theta_{d_i,k} + \theta_{d_i,k} + x_{ij}"),
        ("S[k][i, j]", "(S_k)_{ij}"),
        ("Lambda_n[k]", r"\Lambda_{n,k}"),
        ("Lambda*Lambda_n[k]", r"\Lambda \cdot (\Lambda_n)_k"),
        ("x[2*i]", "x_{(2i)}"),
        ("Vector(x[i]*x[i].T, (i, 1, n))[j]", r"\bigl((x_ix_i^\top)_{i=1}^n\bigr)_j"),
        ("c*indicator(z[i] == k)*x[i]", r"c\,\mathbf{1}[z_i = k]\,x_i"),
        ("a > 0 and (b > 0 or c > 0)", r"a > 0 \text{ and } (b > 0 \text{ or } c > 0)"),
        ("not a == b", r"\text{not } (a = b)"),
        ("Integral(c, (W, 0, oo))", r"\int_{W \succ 0} c\,\mathrm{d}W"),
        ("Integral(c, (theta, -oo, oo))", r"\int_{\mathbb{R}^{D \times K}} c\,\mathrm{d}\theta"),
    ],
)
def test_plates_and_conditions(author, text, expected):
    assert latex(author(*PLATES)(text)) == expected


def test_a_fact_on_two_plates(author):
    fact = author("positive y[i, j] for i in 1..m, j in 1..n").context.facts[-1]
    assert latex(fact) == r"y_{ij} > 0 \text{ for } i = 1, \dots, m \text{ and } j = 1, \dots, n"


def test_proportionality_is_not_printed_as_a_condition(author):
    a = author()
    assert latex(ops.Proportional(a("c*x"), a("x"), a("x"))) == r"cx \propto x"


def test_inline_fractions_are_slashed(author):
    assert latex(author()("(a + b)/(2*c) - a/b*c + 1/2*x"), inline=True) == r"(a + b)/(2c) - (a/b)c + \tfrac{1}{2}x"


def test_a_product_is_kept_apart_from_a_label_of_the_same_name(author):
    a = author()
    assert latex(ops.Equal(probability([a("y")], [a("x")]), a("p*(1 - p)"))) == r"p(y \mid x) = p \cdot (1 - p)"


def test_the_identity_is_kept_apart_from_a_symbol_called_I(author):
    assert latex(author("matrix I : n x n")("I + eye(n)")) == r"I + \operatorname{Id}_n"


def test_facts_are_in_prose(author):
    *_, entries, definite = author("positive vector t : n", "spd A : n").context.facts
    assert latex(entries) == r"t_i > 0 \text{ for } i = 1, \dots, n"
    assert latex(definite) == r"A \text{ is positive definite}"


def test_no_two_families_print_alike():
    laws = [family.of(*family.generic()[1]) for family in ALL]
    assert len(set(map(latex, laws))) == len(ALL)


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "Lambda_n": r"\Lambda_n",
        "s1": "s_1",
        "y_new": r"y_{\mathrm{new}}",
        "S_xy": "S_{xy}",
        "bhat": r"\hat{b}",
        "beta_hat": r"\hat{\beta}",
        "beta0_hat": r"\hat{\beta}_0",
        "xbar": r"\bar{x}",
        "lam": r"\lambda",
        "σ_β": r"\sigma_\beta",
        "slope": r"\mathit{slope}",
        "pi": r"\mathit{pi}",
        r"\hat{\theta}_{12}": r"\hat{\theta}_{12}",
        "50% $": r"\mathit{50u0025\_u0024}",
        "é": r"\mathit{u00e9}",
    }.items(),
)
def test_name(name, expected):
    assert latex(symbol(name)) == expected


def test_the_longer_of_two_like_names_is_set_letter_for_letter(author):
    assert latex(author()("s_1 + s1")) == r"\mathit{s\_1} + s_1"


def test_distinct_names_never_print_alike():
    names = ["s1", "s_1", "s_{1}", "beta", "β", r"\beta", "lam", "lambda", "xbar", "x_bar", "a b", "a_b", "π", "varpi"]
    boxes = spell(names, {}).values()
    assert len({box.tex for box in boxes}) == len({box.text for box in boxes}) == len(names)


def test_deep_nesting_is_refused_unless_its_parts_are_named():
    deep = symbol("x")
    for _ in range(300):
        deep = ops.Log(deep)
    with pytest.raises(LimitError, match="name its parts"):
        latex(deep)
    assert latex(let("L", deep)) == "L"
