"""Proving, integrating, models and the book, through the API, the command and pytest. Prints a Markdown table.

The inputs are generated and differ from each other, so that no cache can answer. SymPy is handed them ready parsed, in
a worker process that is stopped after CAP seconds; a stopped case counts as CAP, and as unanswered.
"""

import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sympy

import derivant as dv
from derivant.catalog.straight_line import straight_line_evidence

CAP = 3
POSITIVE = "positive a, b, v, w"
CLAIMS = [
    "gamma(a + K + 1)/gamma(a + 1) == gamma(a + K)/gamma(a)*(1 + K/a)",
    "log((1 + x**2/(K*v))**(-a)) == a*(log(K*v) - log(K*v + x**2))",
    "exp(-(x - K)**2/(2*v))*exp(-x**2/(2*w)) == exp(-K**2/(2*(v + w)))*exp(-(x - K*w/(v + w))**2*(v + w)/(2*v*w))",
    "sqrt(K*v*w/(v + w))*sqrt(1/v + 1/w) == sqrt(K)",
    "(x + K*a)**6 - (x - K*a)**6 == 4*K*a*x*(x**2 + 3*K**2*a**2)*(3*x**2 + K**2*a**2)",
    "Integral(t**(a + K)*exp(-b*t), (t, 0, oo)) == gamma(a + K + 1)/b**(a + K + 1)",
]
INTEGRALS = [
    ("t**2*exp(-(t - K*x)**2/(2*v))", "-oo", "oo"),
    ("t**(-a - K)*exp(-b/t)", "0", "oo"),
    ("log(t)*t**(a + K)*exp(-b*t)", "0", "oo"),
    ("t**(a + K)*(1 - t)**b", "0", "1"),
    ("(1 + t**2/v)**(-a - K)", "-oo", "oo"),
    ("t**K*exp(-log(t)**2/(2*v))", "0", "oo"),
]
MATRICES = ["spd A, B : p", "vector u : p", "matrix X : n x p"]
MATRIX_CLAIMS = [
    "inv(inv(A) + K*inv(B)) == B*inv(K*A + B)*A",
    "det(K*A + u*u.T) == K**p*det(A)*(1 + u.T*inv(A)*u/K)",
    "inv(X.T*X + K*A)*X.T == inv(A)*X.T*inv(X*inv(A)*X.T + K*I)",
    "diff(u.T*X.T*X*u + K*log(u.T*A*u), u) == 2*X.T*X*u + 2*K*A*u/(u.T*A*u)",
]
RANDOM = ["Y ~ Gamma(a, rate=b)", "Z ~ Gamma(v, rate=b)"]
WORKED = ["Var[Y*Z]", "E[Y*log(Y)]", "KL(Gamma(a, rate=b), Gamma(v, rate=w))", "diff(log(u.T*A*u), u)"]
LAWS = ["Y + Z", "1/Y", "Y/(Y + Z)", "log(Y)"]
SYMBOLS = {name: sympy.Symbol(name, positive=name != "x", real=True) for name in "abvwx"} | {
    "t": sympy.Symbol("t", real=True)
}
EXAMPLES = Path(__file__).parents[1] / "examples"


def timed(work):
    start = time.perf_counter()
    outcome = work()
    return time.perf_counter() - start, outcome


def sympy_equals(claim):
    left, right = (sympy.sympify(side, SYMBOLS) for side in claim.split("=="))
    return timed(lambda: bool(left.doit().equals(right.doit())))


def sympy_integral(case):
    body, lower, upper = (sympy.sympify(part, SYMBOLS) for part in case)
    seconds, value = timed(lambda: sympy.simplify(sympy.integrate(body, (SYMBOLS["t"], lower, upper))))
    return seconds, not value.has(sympy.Integral, sympy.Piecewise, sympy.hyper, sympy.meijerg)


def capped(function, cases):
    results = []
    for case in cases:
        with multiprocessing.Pool(1) as pool:
            try:
                results.append(pool.apply_async(function, (case,)).get(CAP))
            except multiprocessing.TimeoutError:
                results.append((CAP, False))
    return results


def row(task, ours, theirs=()):
    """Each result is (seconds, whether it was answered). Times are means."""

    def cell(results):
        return (
            f"{1000 * sum(s for s, _ in results) / len(results):,.0f} ms, {sum(ok for _, ok in results)}/{len(results)}"
        )

    ratio = f"{sum(s for s, _ in theirs) / sum(s for s, _ in ours):.0f}x" if theirs else ""
    print(f"| {task} | {cell(ours)} | {cell(theirs) if theirs else ''} | {ratio} |", flush=True)


def proofs(claims, assume):
    return [timed(lambda claim=claim: dv.prove(claim, assume).status == "proved") for claim in claims]


def derivation(work):
    return timed(lambda: work().status == "proved")


def gaussian_product(count):
    left = "*".join(f"exp(-(x - {k})**2/(2*(v + {k})))" for k in range(count))
    terms = [" + ".join(f"{k**power}/(v + {k})" for k in range(count)) for power in range(3)]
    return f"{left} == exp(-(x**2*({terms[0]}) - 2*x*({terms[1]}) + {terms[2]})/2)"


def log_likelihood(count):
    left = "*".join(f"exp(-(y{k} - x)**2/(2*v))/sqrt(2*pi*v)" for k in range(count))
    return f"log({left}) == -{count}*log(2*pi*v)/2 - ({' + '.join(f'(y{k} - x)**2' for k in range(count))})/(2*v)"


def kalman_chain(length):
    lines = [
        "vector m : p",
        "spd P, Q : p",
        "spd R : k",
        "matrix F : p x p",
        "matrix H : k x p",
        "x1 ~ Normal(m, cov=P)",
    ]
    lines += [f"x{t} ~ Normal(F*x{t - 1}, cov=Q)" for t in range(2, length + 1)]
    lines += [f"y{t} ~ Normal(H*x{t}, cov=R)\nobserve y{t}" for t in range(1, length + 1)]
    return dv.Model("\n".join(lines)).posterior(f"x{length}")


def command(*arguments):
    return timed(
        lambda: subprocess.run([sys.executable, "-m", *map(str, arguments)], capture_output=True).returncode == 0
    )


def main():
    print("| task | derivant: mean time, answered | SymPy | ratio |\n|---|---|---|---|")
    dv.integrate("exp(-t**2)", ("t", 0, "oo"))  # imports
    sympy_equals("x + 1 == 1 + x")
    claims = [claim.replace("K", str(k)) for k in (2, 3, 5) for claim in CLAIMS]
    row("`prove`, scalar claims", proofs(claims, POSITIVE), capped(sympy_equals, claims))
    for count in (5, 50):
        row(
            f"`prove`, product of {count} Gaussians",
            proofs([gaussian_product(count)], POSITIVE),
            capped(sympy_equals, [gaussian_product(count)]),
        )
    for count in (8, 64, 512):
        row(f"`prove`, log likelihood of {count} named points", proofs([log_likelihood(count)], POSITIVE))
    row("`prove`, matrix claims", proofs([c.replace("K", str(k)) for k in (2, 3) for c in MATRIX_CLAIMS], MATRICES))
    integrals = [(body.replace("K", str(k)), *limits) for k in (2, 3) for body, *limits in INTEGRALS]
    ours = [
        derivation(lambda case=case: dv.integrate(case[0], ("t", *case[1:]), assume=POSITIVE)) for case in integrals
    ]
    row("`integrate`, with proved steps", ours, capped(sympy_integral, integrals))

    for verb, problems in ((dv.work_out, WORKED), (lambda f, assume: dv.law_of(f, "t", assume=assume), LAWS)):
        found = [derivation(lambda verb=verb, f=f: verb(f, assume=[POSITIVE, *MATRICES, *RANDOM])) for f in problems]
        row("`work_out`" if problems is WORKED else "`law_of`", found)
    sample = dv.Model("positive a, b\ny[i] ~ Normal(x, var=a) for i in 1..n\nobserve y")
    row(
        "`estimate`, `information`",
        [derivation(lambda q=q: q(["x", "a"])) for q in (sample.estimate, sample.information)],
    )

    questions = []
    for name in ("normal", "failures", "ridge", "gaussian_process"):
        model = dv.Model((EXAMPLES / f"{name}.model").read_text())
        questions += [derivation(lambda m=model, t=target: m.posterior(t)) for target in model.latent + model.future]
        questions.append(derivation(model.evidence))
    row("`Model`, a question", questions)
    row("`Model`, the slowest of those", [max(questions)])
    row("`Model`, Kalman chain of 20 vectors", [derivation(lambda: kalman_chain(20))])
    noise = random.Random(0)
    for count in (5, 50):
        data = [(k, f"{1 + k / 2 + noise.gauss(0, 0.5):.2f}") for k in range(1, count + 1)]
        row(f"straight-line evidence, {count} points", [derivation(lambda data=data: straight_line_evidence(data))])

    with tempfile.TemporaryDirectory() as folder:
        row("`derivant --help`", [command("derivant", "--help")])
        row("`derivant prove`", [command("derivant", "prove", claims[0], "--assume", POSITIVE)])
        row(
            "`derivant integrate`",
            [command("derivant", "integrate", integrals[0][0], "t", "-oo", "oo", "--assume", POSITIVE)],
        )
        row(
            "`derivant eval`",
            [command("derivant", "eval", "student-t-predictive", *["y=1", "m=0", "h=1", "R=3", "nu=9"])],
        )
        row("`derivant derive`, a whole model", [command("derivant", "derive", EXAMPLES / "normal.model")])
        row("`derivant build --no-pdf`", [command("derivant", "build", "--no-pdf", "--out", Path(folder, "book"))])
        suite = Path(folder, "test_identities.py")
        tests = (
            f"def test_{k}():\n    dv.assert_identity({claim!r}, {POSITIVE!r})\n" for k, claim in enumerate(claims)
        )
        suite.write_text("import derivant as dv\n" + "".join(tests))
        row(f"pytest, {len(claims)} identities", [command("pytest", "-p", "no:cacheprovider", suite)])


if __name__ == "__main__":
    main()
