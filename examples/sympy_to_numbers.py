"""State three results in SymPy, derive them, lambdify each, and check it against the closed form in mpmath."""

import mpmath
import sympy

import derivant as dv

x, y, m, m1, m2, b, c = sympy.symbols("x y m m1 m2 b c", real=True)
a, v, v1, v2, alpha, beta = sympy.symbols("a v v1 v2 alpha beta", positive=True)


def normal(at, mean, variance):
    return sympy.exp(-((at - mean) ** 2) / (2 * variance)) / sympy.sqrt(2 * sympy.pi * variance)


def check(derivation, arguments, closed_form, points):
    print(derivation)
    derived = sympy.lambdify(arguments, derivation.result, "mpmath")
    with mpmath.workdps(40):
        for point in points:
            values = [mpmath.mpf(text) for text in point.split()]
            found, expected = derived(*values), closed_form(*values)
            assert mpmath.almosteq(found, expected, rel_eps=1e-30, abs_eps=0), (point, found, expected)
            print(f"at {point}: {mpmath.nstr(found, 30)}")
    print()


def vertex_form(x, a, b, c):
    return a * (x + b / (2 * a)) ** 2 + c - b**2 / (4 * a)


def gaussian_product(x, m1, v1, m2, v2):
    """A normal in x, whose precision is the sum of the two, times a normal in the distance between the means."""
    variance = 1 / (1 / v1 + 1 / v2)
    mean = variance * (m1 / v1 + m2 / v2)
    return mpmath.npdf(x, mean, mpmath.sqrt(variance)) * mpmath.npdf(m1, m2, mpmath.sqrt(v1 + v2))


def student(y, m, alpha, beta):
    """Student's t with 2*alpha degrees of freedom, centred on m, with the squared scale beta/alpha."""
    freedom, scale = 2 * alpha, mpmath.sqrt(beta / alpha)
    kernel = (1 + ((y - m) / scale) ** 2 / freedom) ** (-(freedom + 1) / 2)
    return kernel / (scale * mpmath.sqrt(freedom) * mpmath.beta(freedom / 2, 0.5))


square = dv.complete_square(a * x**2 + b * x + c, x)
check(square, [x, a, b, c], vertex_form, ["0.3 2 -1.5 4", "-7 0.1 3 -2"])

product = dv.complete_square(normal(x, m1, v1) * normal(x, m2, v2), x)
check(product, [x, m1, v1, m2, v2], gaussian_product, ["0.5 0 1 2 4", "-3 1.5 0.2 -1 0.7"])

inverse_gamma = beta**alpha / sympy.gamma(alpha) * v ** (-alpha - 1) * sympy.exp(-beta / v)
predictive = dv.integrate(normal(y, m, v) * inverse_gamma, (v, 0, sympy.oo))
check(predictive, [y, m, alpha, beta], student, ["1 0 3 2", "-40 2.5 0.75 0.1"])
