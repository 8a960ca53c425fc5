"""Pages built by hand, so that output is tested apart from the tactics. Their theorems are sealed unproved."""

import math
import os
from dataclasses import replace

import pytest

from derivant.distributions.families import FAMILIES
from derivant.kernel.seal import sealed
from derivant.notation import ops
from derivant.notation.build import probability
from derivant.notation.declarations import read_declarations
from derivant.notation.reader import read
from derivant.proving.verdict import Verdict
from derivant.render.book import find_engine
from derivant.render.page import Chain, Curve, Definitions, Figure, Heading, Page, Paragraph, Result, Step, Table


class Author:
    """Shorthand for blocks: formulas are text, and stand between dollars in prose."""

    def __init__(self, *declarations):
        self.context = read_declarations(declarations, families=FAMILIES)

    def __call__(self, text):
        if not isinstance(text, str):
            return text
        if "~" in text:
            subject, law = text.split("~")
            x, *given = subject.replace("|", ",").split(",")
            return ops.Follows(self(x), self(law), *map(self, given))
        return read(text, self.context, FAMILIES)

    def prose(self, text):
        return tuple(self(part) if k % 2 else part for k, part in enumerate(text.split("$")))

    def say(self, text):
        return Paragraph(self.prose(text))

    def define(self, *names):
        return Definitions(tuple(map(self, names)), self.context)

    def result(self, *statements):
        return Result(tuple(sealed(self(statement), (), (), ()) for statement in statements), self.context)

    def chain(self, left, *lines, relation="==", varying=()):
        """Each line is a reason, a right side and, perhaps, a verdict or what its proof rests on."""
        steps = []
        for reason, right, *verdict in lines:
            step = Step(self(left), relation, self(right), self.prose(reason), None, tuple(map(self, varying)))
            [verdict] = verdict or [{}]
            if isinstance(verdict, dict):
                verdict = Verdict.of(sealed(step.statement, (), verdict.get("provisos", ()), verdict.get("axioms", ())))
            steps.append(replace(step, verdict=verdict))
            left = right
        return Chain(tuple(steps), self.context)


def student_page():
    a = Author(
        *("positive R, nu", "h >= 0", "let C = (R/2)**(nu/2)/(gamma(nu/2)*sqrt(2*pi*(1 + h)))"),
        *("let Q = R + (y - m)**2/(1 + h)", "let sigma = sqrt(R*(1 + h)/nu)"),
    )
    joint = (
        "1/sqrt(2*pi*s*(1 + h))*exp(-(y - m)**2/(2*s*(1 + h)))*((R/2)**(nu/2)/gamma(nu/2))*s**(-nu/2 - 1)*exp(-R/(2*s))"
    )
    steps = a.chain(
        probability([a("y")]),
        ("integrate the variance out", f"Integral({joint}, (s, 0, oo))", None),
        ("collect the powers of $s$ and the exponents", "C*Integral(s**(-(nu + 1)/2 - 1)*exp(-Q/(2*s)), (s, 0, oo))"),
        (
            "substitute $t == Q/(2*s)$, so that the limits change places",
            "C*(Q/2)**(-(nu + 1)/2)*Integral(t**((nu + 1)/2 - 1)*exp(-t), (t, 0, oo))",
            {"axioms": ("change of variables",)},
        ),
        (
            "this is the Gamma integral, which converges because $(nu + 1)/2 > 0$",
            "C*(Q/2)**(-(nu + 1)/2)*gamma((nu + 1)/2)",
            {"axioms": ("the Gamma integral",)},
        ),
        (
            "take $R$ out of $Q$ and put $sigma**2 == R*(1 + h)/nu$",
            "gamma((nu + 1)/2)/(gamma(nu/2)*sqrt(nu*pi)*sigma)*(1 + 1/nu*((y - m)/sigma)**2)**(-(nu + 1)/2)",
        ),
    )
    premises = (
        "Assume $R > 0$, $nu > 0$ and $h >= 0$. Let $y | s ~ Normal(m, var=s*(1 + h))$ and "
        "$s ~ InvGamma(nu/2, scale=R/2)$. Write"
    )
    result = a.result("y ~ StudentT(nu, m, sqrt(R*(1 + h)/nu))")
    blocks = [
        a.say(premises),
        a.define("C", "Q"),
        steps,
        a.say("Hence"),
        result,
        a.say("where the second is the scale."),
    ]
    return Page("student", a.prose("The predictive distribution is Student's $t$"), blocks)


def matrix_page():
    a = Author(
        *("matrix X : n x p", "vector Y : n", "vector beta, m0 : p", "full rank X", "positive s", "let M = X.T*X"),
        *("let beta_hat = inv(M)*X.T*Y", "let R = norm(Y - X*beta_hat)**2"),
    )
    k = Author("spd P : n", "spd R : m", "matrix H : m x n", "let S = H*P*H.T + R", "let K = P*H.T*inv(S)")
    moments = Author("random X, Y")
    blocks = [
        Heading(a.prose("The posterior of $beta$")),
        a.say("Let $Y | beta, s ~ Normal(X*beta, cov=s*I)$, and write"),
        a.define("M", "beta_hat", "R"),
        a.chain("diff(-norm(Y - X*beta)**2/(2*s), beta)", ("differentiate", "X.T*(Y - X*beta)/s")),
        a.chain(
            probability([a("beta"), a("s")], [a("Y")]),
            ("by Bayes' rule", "1/s*Normal(Y | X*beta, cov=s*I)", None),
            (
                "drop the constants",
                "s**(-n/2 - 1)*exp(-Sum((Y[i] - Sum(X[i, j]*beta[j], (j, 1, p)))**2, (i, 1, n))/(2*s))",
            ),
            ("split the norm", "s**(-n/2 - 1)*exp(-(R + (beta - beta_hat).T*M*(beta - beta_hat))/(2*s))"),
            relation="propto",
            varying=("beta", "s"),
        ),
        a.say("Hence"),
        a.result("beta | s, Y ~ Normal(beta_hat, cov=s*inv(M))", "R/s ~ ChiSquared(n - p)", ops.IsDefinite(a("M"))),
        Heading(("The Kalman update",)),
        k.chain(
            "(I - K*H)*P*(I - K*H).T + K*R*K.T",
            ("expand", "P - P*H.T*inv(S)*H*P - P*H.T*inv(S)*H*P + P*H.T*inv(S)*H*P*H.T*inv(S)*H*P + K*R*K.T"),
            ("by Woodbury's identity", "inv(inv(P) + H.T*inv(R)*H)", {"provisos": (k("det(S) != 0"),)}),
        ),
        k.chain("inv([[P, P*H.T], [H*P, S]])", ("", "[[inv(P) + H.T*inv(R)*H, -H.T*inv(R)], [-inv(R)*H, inv(R)]]")),
        Heading(("Moments",)),
        moments.chain("diff(E[(Y - a - b*X)**2], b, 2)", ("differentiate twice", "2*E[X**2]")),
        moments.result("b == Cov[X, Y]/Var[X]", "a == E[Y] - b*E[X]"),
        Figure(
            (
                Curve(a.prose("the line for $Y$"), ((-2, -1), (3, 1.5))),
                Curve(a.prose("the curve $sin(2*x)$"), tuple((x / 10, math.sin(x / 5)) for x in range(-20, 31))),
                Curve(moments.prose("($E[X]$, $E[Y]$)"), ((1, 0.5),)),
            ),
            *map(a.prose, ("$x$", "prediction", "A line through the means, and a curve in $x$.")),
        ),
    ]
    return Page("matrices", ("The linear model",), blocks)


def long_page():
    a = Author()
    squares = " + ".join(f"(y{k} - k{k}*w - b)**2" for k in range(1, 10))
    densities = "*".join(f"Normal(y{k} | k{k}*w + b, sd=sigma)" for k in range(1, 7))
    inverse = "[[inv(A) + inv(A)*B*S*C*inv(A) + 0*B*S*C, -inv(A)*B*S], [-S*C*inv(A), S]]"
    inverse = inverse.replace("S", "inv(D - C*inv(A)*B)")
    header = tuple(map(a.prose, ("step", "mean of $b$", "variance", "mean of $w$", "variance")))
    rows = [(str(k), "$(1134 - 540*w)/365$", "$9/73$", "$450072/334805$", "$1629/66961$") for k in (1, 2)]
    huge = [("3", f"${3**60}/{7**40}$", f"${3**200}/{7**100}$", "$1$", "$2$")]
    blocks = [
        a.say(f"The sum ${squares}$ is long, and so is ${densities}$."),
        a.chain(
            densities,
            ("write them out", f"(2*pi*sigma**2)**(-3)*exp(-({squares})/(2*sigma**2))"),
            ("a long fraction", f"({squares})/(1 + {squares})", Verdict("refuted", "the sides differ at w = 1")),
            (
                "a long root",
                f"sqrt({squares})",
                Verdict("undecided", "no rule applies", find_rescue=lambda: a("w > 0")),
            ),
            ("long numerals", f"{3**200}/{7**100}*exp(-{3**60}/{7**40})", Verdict("tested", "at 40 points")),
        ),
        a.say("Hence"),
        a.result(f"Z == {densities}", "K > 0"),
        Author("matrix A, B, C, D : n x n").chain("inv([[A, B], [C, D]])", ("invert by blocks", inverse)),
        a.chain(f"exp(log(2)*({squares}))", ("a long exponent", f"2**({squares})")),
        *(Table(header, tuple(tuple(map(a.prose, row)) for row in body)) for body in (rows, rows + huge)),
    ]
    return Page("long", ("Long lines",), blocks)


@pytest.fixture
def author():
    return Author


@pytest.fixture(scope="session")
def pages():
    return {page.name: page for page in (student_page(), matrix_page(), long_page())}


@pytest.fixture
def engine():
    if find_engine() is None and "CI" not in os.environ:
        pytest.skip("no TeX engine is on PATH")
    return find_engine()
