"""Random claims guard the kernel. Set DERIVANT_CASES to run more of them, and DERIVANT_SEED to run others.

Formulas come from a grammar whose sorts keep them defined. In a template, `{P}` is a new formula of sort P, and
`{P1}` is one that is the same wherever it appears in that law.
"""

import os
import random
import re

import pytest
from flint import ctx

import derivant as dv
from derivant.balls import NoValue, Undefined
from derivant.notation.declarations import read_declarations
from derivant.notation.reader import read
from derivant.search.counterexamples import search
from derivant.search.counterexamples.space import Space

CASES = int(os.environ.get("DERIVANT_CASES", "20"))
SEED = int(os.environ.get("DERIVANT_SEED", "0"))

ASSUME = [
    *("positive a, b", "0 < q < 1", "c < 0", "nonnegative integer k", "matrix X : n x p", "n > p", "full rank X"),
    *("matrix F, G : p x p", "spd A, B : p", "vector u, v : p", "vector z : n", "positive vector w : n", "random Y, Z"),
    "g[i] in 1..p for i in 1..n",
]
CONTEXT = read_declarations(ASSUME)

# For each sort: its atoms, then its ways to grow.
GRAMMAR = {
    # real scalars, and positive ones
    "R": ("x y c k 2 a (1/2) (x-y) (q-1)", "{R}+{R}; {R}-{R}; {R}*{R}; {R}/{P}; {R}**2; {R}**3; -{R}; {P}; "
          "log({P}); Abs({R}); Max({R}, {R}); Min({R}, {R}); erf({R})"),
    "P": ("a b q (1-q) 2 3 (1/2) pi (k+1) (-c)", "{P}+{P}; {P}*{P}; {P}/{P}; sqrt({P}); exp({L}); {P}**{L}; "
          "{R}**2+{P}; gamma(a+k+1)*{P}"),
    # scalars small enough to be exponents
    "L": ("x a c k q 2 (1/2) (-1) (-3/2)", "x-y; 2*k; a/2; -q"),
    # p x p matrices, positive definite ones, p-vectors, and scalars made from them
    "M": ("F G A F.T (X.T*X)", "{M}+{M}; {M}-{M}; {M}*{M}; {M}.T; x*{M}; {D}; {V}*{V}.T; {M}+eye(p)"),
    "D": ("A B (X.T*X)", "{D}+{D}; inv({D}); a*{D}; {D}+u*u.T; {D}+F.T*F; {D}+eye(p)"),
    "V": ("u v (X.T*z)", "{V}+{V}; {V}-{V}; {M}*{V}; y*{V}"),
    "Q": ("x trace(F) (u.T*v)", "trace({M}); {V}.T*{M}*{V}; det({M}); log(det({D})); norm({V})**2; {Q}+{Q}; {Q}*{Q}"),
    # terms in the index i, positive ones, and totals
    "T": ("z[i] w[i] i x (z[i]-y)", "{T}+{T}; {T}*{T}; {T}**2; {T}/{W}; log({W}); {T}-Sum(z[j], (j, 1, n))/n"),
    "W": ("w[i] a i", "{W}+{W}; {W}*{W}; sqrt({W}); exp(z[i]); {W}/{W}"),
    "S": ("n x (z.T*w)", "Sum({T}, (i, 1, n)); log(Product({W}, (i, 1, n))); {S}+{S}; {S}*{S}; {S}/n"),
    # switches and terms in the indices i (to n) and j (to p), with labels g[i]; and their totals
    "I": ("delta(g[i],j) delta(i,j) delta(i,1) indicator(j<i) indicator(i<=j) indicator(z[i]>0) indicator(g[i]>j)",
          "{I}*{I}; 1-{I}"),
    "U": ("z[i] u[j] u[g[i]] X[i,j] F[g[i],j] F[j,j] j", "{U}+{U}; {U}*{U}; {I}*{U}; {I}; exp({I}); {U}/(1+{I})"),
    "C": ("n p", "Sum(Sum({U}, (j, 1, p)), (i, 1, n)); Sum(Sum({U}, (i, 1, n)), (j, 1, p)); {C}+{C}; {C}*{C}"),
    # p x p matrices that may be singular or are given by entries, their Kronecker products, and scalars from both
    "N": ("F G A F.T (u*v.T) diag(u) pinv(F) eye(p)", "{N}+{N}; {N}*{N}; hadamard({N}, {N}); pinv(u*u.T)*{N}; x*{N}"),
    "K": ("kron(F,G) kron(A,eye(p))", "kron({N}, {N}); {K}*{K}; {K}+{K}; {K}.T; vec({N})*vec({N}).T"),
    "O": ("p trace(F)", "trace({K}); vec({N}).T*{K}*vec({N}); trace({N}); {N}[1, p]; {O}+{O}; {O}*{O}"),
    # random variables, and moments
    "Y": ("Y Z x (Y-y)", "{Y}+{Y}; {Y}*{Y}; a*{Y}; {Y}-E[{Y}]; Abs({Y}); {Y}**2"),
    "E": ("E[Y] Var[Z] x", "E[{Y}]; Var[{Y}]; Cov[{Y}, {Y}]; {E}+{E}; {E}*{E}"),
}  # fmt: skip

LAWS = {
    "R": """({R1}+{R2})**2 == {R1}**2+2*{R1}*{R2}+{R2}**2; {R1}/{P1}+{R2}/{P2} == ({R1}*{P2}+{R2}*{P1})/({P1}*{P2});
        log({P1}*{P2}) == log({P1})+log({P2}); log({P1}**{L1}) == {L1}*log({P1}); sqrt({R1}**2) == Abs({R1});
        Abs({R1}*{R2}) == Abs({R1})*Abs({R2}); Max({R1}, {R2}) == ({R1}+{R2}+Abs({R1}-{R2}))/2; log(exp({L1})) == {L1};
        Min({R1}, {R2}) == -Max(-{R1}, -{R2}); erf(-{R1}) == erfc({R1})-1; digamma({P1}+1) == digamma({P1})+1/{P1};
        diff({P1}*a**2, a) == 2*a*{P1}+a**2*diff({P1}, a); Sum({R1}*j, (j, 0, k)) == {R1}*k*(k+1)/2;
        Integral(t*exp(-(t-{L1})**2/{P1}), (t, -oo, oo)) == {L1}*sqrt(pi*{P1})""",
    "P": """sqrt({P1}*{P2}) == sqrt({P1})*sqrt({P2}); ({P1}**{L1})**{L2} == {P1}**({L1}*{L2});
        exp({L1}+{L2}) == exp({L1})*exp({L2}); ({P1}/{P2})**{L1} == {P1}**{L1}*{P2}**(-{L1});
        gamma({P1}+1) == {P1}*gamma({P1}); gamma(2*{P1}) == 2**(2*{P1}-1)*gamma({P1})*gamma({P1}+1/2)/sqrt(pi);
        1/(sqrt({P1})+sqrt({P1}+1)) == sqrt({P1}+1)-sqrt({P1});
        Integral(t**(a-1)*exp(-{P1}*t), (t, 0, oo)) == gamma(a)/{P1}**a""",
    "M": """({M1}*{M2}).T == {M2}.T*{M1}.T; {M1}*({M2}+{M3}) == {M1}*{M2}+{M1}*{M3}; {D1}*inv({D1})*{M1} == {M1};
        inv({D1}*{D2}) == inv({D2})*inv({D1}); inv({D1})-inv({D2}) == inv({D1})*({D2}-{D1})*inv({D2});
        diff(trace(G*B*F), G) == F.T*B""",
    "D": """inv(inv({D1})+inv({D2})) == {D1}*inv({D1}+{D2})*{D2}; {D1}.T == {D1}; sqrt({D1})*sqrt({D1}) == {D1};
        inv({D1}+{V1}*{V1}.T) == inv({D1})-inv({D1})*{V1}*{V1}.T*inv({D1})/(1+{V1}.T*inv({D1})*{V1})""",
    "Q": """trace({M1}*{M2}) == trace({M2}*{M1}); det({M1}*{M2}) == det({M1})*det({M2}); det(x*{M1}) == x**p*det({M1});
        {V1}.T*{M1}*{V2} == trace({M1}*{V2}*{V1}.T); det({D1}+{V1}*{V1}.T) == det({D1})*(1+{V1}.T*inv({D1})*{V1});
        norm({V1}+{V2})**2 == norm({V1})**2+2*{V1}.T*{V2}+norm({V2})**2;
        det(eye(p)+{M1}*{M2}) == det(eye(p)+{M2}*{M1})""",
    "S": """Sum({T1}+x*{T2}, (i, 1, n)) == Sum({T1}, (i, 1, n))+x*Sum({T2}, (i, 1, n));
        Sum(Sum({T1}*z[h], (h, 1, n)), (i, 1, n)) == Sum({T1}, (i, 1, n))*Sum(z[i], (i, 1, n));
        log(Product(a*{W1}, (i, 1, n))) == n*log(a)+Sum(log({W1}), (i, 1, n)); Sum(z[i]*w[i], (i, 1, n)) == w.T*z;
        Sum(({T1}-y)**2, (i, 1, n)) == Sum({T1}**2, (i, 1, n))-2*y*Sum({T1}, (i, 1, n))+n*y**2""",
    "C": """Sum(Sum({U1}, (j, 1, p)), (i, 1, n)) == Sum(Sum({U1}, (i, 1, n)), (j, 1, p));
        Sum(Sum({I1}**2*{U1}, (j, 1, p)), (i, 1, n)) == Sum(Sum({I1}*{U1}, (j, 1, p)), (i, 1, n));
        Sum(Sum(delta(g[i], j)*u[j]*{T1}, (j, 1, p)), (i, 1, n)) == Sum(u[g[i]]*{T1}, (i, 1, n));
        Sum(Sum({U1}, (i, 1, j)), (j, 1, p)) == Sum(Sum(indicator(i <= j)*{U1}, (j, 1, p)), (i, 1, n));
        Sum({T1}*u[g[i]], (i, 1, n)) == Sum(u[j]*Sum(delta(g[i], j)*{T1}, (i, 1, n)), (j, 1, p))""",
    "K": """kron({N1}, {N2})*kron({N3}, {N4}) == kron({N1}*{N3}, {N2}*{N4}); ({K1}*{K2}).T == {K2}.T*{K1}.T;
        kron({N1}, {N2}).T == kron({N1}.T, {N2}.T); inv(kron(A, {D1})) == kron(inv(A), inv({D1}))""",
    "O": """trace(kron({N1}, {N2})) == trace({N1})*trace({N2}); trace({N1}*pinv({N1})*{N1}*G) == trace({N1}*G);
        vec({N1}).T*kron({N2}, {N3})*vec({N4}) == trace({N1}.T*{N3}*{N4}*{N2}.T);
        u.T*hadamard({N1}, {N2})*v == trace(diag(u)*{N1}*diag(v)*{N2}.T)""",
    "E": """Var[{Y1}] == E[{Y1}**2]-E[{Y1}]**2; Cov[{Y1}+x, a*{Y2}] == a*Cov[{Y2}, {Y1}];
        Var[{Y1}-{Y2}] == Var[{Y1}]+Var[{Y2}]-2*Cov[{Y1}, {Y2}]; E[{Y1}*E[{Y2}]] == E[{Y1}]*E[{Y2}]""",
}

# These hold for some formulas and not for others, so they probe the kernel's side conditions.
TEMPTATIONS = {
    "scalar": """sqrt({R1}**2) == {R1}; sqrt({R1}*{R2}) == sqrt({R1})*sqrt({R2}); log({R1}**2) == 2*log({R1});
        ({R1}**{L1})**{L2} == {R1}**({L1}*{L2}); ({R1}*{R2})**{L1} == {R1}**{L1}*{R2}**{L1}; exp(log({R1})) == {R1};
        Abs({R1}) == -{R1}; Max({R1}, {R2}) == {R1}; {R1} > 0; {R1} >= 0; {R1} <= {R2}; {P1} > {P2}; {R1} != 0;
        {P1} < 1;
        {R1}/{R1} == 1; sqrt({R1})**2 == {R1}; 0*log({R1}) == 0; gamma({R1}) > 0; {R1}**{L1} >= 0; sign({R1}) == 1;
        {R1}**({L1}+{L2}) == {R1}**{L1}*{R1}**{L2}; binomial({L1}, k) == binomial({L1}, {L1}-k); 0**{L1} == 0;
        Integral(exp(-{R1}*t), (t, 0, oo)) == 1/{R1}; Integral(t**{L1}, (t, 0, 1)) == 1/({L1}+1);
        Integral(1/t, (t, {L1}, {L2})) == log({L2}/{L1}); Sum({L1}**j, (j, 0, oo)) == 1/(1-{L1});
        Integral(Abs(t), (t, 0, {R1})) == {R1}**2/2; Sum(1, (j, 2, k)) == k-1; diff(Abs({R1}), x) == diff({R1}, x);
        Integral((1+t)**(-{L1}), (t, 0, oo)) == 1/({L1}-1); Integral(exp({R1}*t**2), (t, -oo, oo)) == sqrt(-pi/{R1})""",
    "matrix": """{M1}*{M2} == {M2}*{M1}; {M1}.T == {M1}; det({M1}) > 0; det({M1}) != 0; {V1}.T*{M1}*{V1} >= 0;
        {Q1} >= 0;
        {V1}.T*{D1}*{V1} > 0; inv({M1})*{M1} == eye(p); log(det({M1}*{M2})) == log(det({M1}))+log(det({M2}));
        trace({M1}*{M2}*{M3}) == trace({M2}*{M1}*{M3}); sqrt({M1}*{M1}) == {M1}; trace({M1}*{M2}) >= 0;
        diff(u.T*{M1}*u, u) == 2*{M1}*u; sqrt({D1}*{D2}) == sqrt({D1})*sqrt({D2}); norm(x*{V1}) == x*norm({V1});
        X*inv({M1})*X.T == eye(n); det(X*{M1}*X.T) == 0; {V1}.T*{M1}*{V2} == {V2}.T*{M1}*{V1}""",
    "sum": """Sum({T1}*{T2}, (i, 1, n)) == Sum({T1}, (i, 1, n))*Sum({T2}, (i, 1, n))/n; Sum({T1}, (i, 1, n)) > 0;
        {S1} >= 0;
        log(Product({T1}, (i, 1, n))) == Sum(log({T1}), (i, 1, n)); Product({T1}, (i, 1, n)) > 0;
        Sum({T1}, (i, 2, n)) == Sum({T1}, (i, 1, n)); Sum(Abs({T1}), (i, 1, n)) == Abs(Sum({T1}, (i, 1, n)));
        sqrt(Product({T1}**2, (i, 1, n))) == Product({T1}, (i, 1, n));
        Sum({T1}, (i, 1, n))/Sum({T1}, (i, 1, n)) == 1""",
    "label": """{C1} >= 0; Sum(Sum({I1}, (j, 1, p)), (i, 1, n)) > 0; Sum(Sum({I1}, (j, 1, p)), (i, 1, n)) == n;
        Sum(Sum({I1}*{U1}, (j, 1, p)), (i, 1, n)) == Sum(Sum({I2}*{U1}, (i, 1, n)), (j, 1, p));
        Sum(Sum({U1}, (i, 1, j - 1)), (j, 1, p)) == Sum(Sum({I1}*{U1}, (i, 1, n)), (j, 1, p));
        Sum(Sum({I1}, (i, 1, n)), (j, 1, p)) >= 0; Sum(Product(1 - {I1}, (j, 1, p)), (i, 1, n)) == 0""",
    "kronecker": """kron({N1}, {N2}) == kron({N2}, {N1}); {K1}.T == {K1}; {O1} >= 0; trace({K1}*{K1}.T) >= 0;
        pinv({N1}*{N2}) == pinv({N2})*pinv({N1}); pinv({N1})*{N1} == eye(p); x*pinv(x*{N1}) == pinv({N1});
        kron({N1}, {N2})*vec({N3}) == vec({N2}*{N3}*{N1}); vec({N1}).T*vec({N2}) == trace({N1}*{N2})""",
    "expectation": """E[{Y1}*{Y2}] == E[{Y1}]*E[{Y2}]; Var[{Y1}+{Y2}] == Var[{Y1}]+Var[{Y2}]; {E1} >= 0; Var[{Y1}] > 0;
        E[Abs({Y1})] == Abs(E[{Y1}]); E[{Y1}] == {Y1}; Cov[{Y1}, {Y2}]/Var[{Y2}]*Var[{Y2}] == Cov[{Y1}, {Y2}]""",
}
TOPS = {"scalar": "RP", "matrix": "MDQ", "sum": "S", "label": "C", "kronecker": "KO", "expectation": "E"}
SLIPS = [("+", "-"), ("-", "+"), ("2", "3"), ("1", "2"), ("*", "/"), (".T", ""), ("inv", ""), ("Abs", ""), ("sqrt", "")]
SLIPS += [("x", "y"), ("A", "B"), ("F", "G"), ("u", "v"), ("Y", "Z"), ("Max", "Min"), ("[i]", "[1]"), ("Var", "E")]
SLIPS += [("g[i]", "j"), ("<=", "<"), ("pinv", "")]
HOLE = re.compile(r"\{([A-Z])(\d?)\}")


def choose(rng, options):
    return rng.choice(options.split(";")).strip()


def fill(rng, template, depth):
    shared = {}

    def formula(hole):
        atoms, ways = GRAMMAR[hole[1]]
        text = (
            rng.choice(atoms.split()) if rng.randint(0, depth) == 0 else f"({fill(rng, choose(rng, ways), depth - 1)})"
        )
        return shared.setdefault(hole[0], text) if hole[2] else text

    return HOLE.sub(formula, template)


def true_claim(rng, kind):
    """A law applied somewhere inside a larger formula."""
    sort = rng.choice(TOPS[kind])
    left, right = fill(rng, choose(rng, LAWS[sort]), 2).split(" == ")
    frames = [way for top in TOPS[kind] for way in GRAMMAR[top][1].split(";") if f"{{{sort}}}" in way]
    frame = fill(rng, rng.choice(["@", *frames]).replace(f"{{{sort}}}", "@", 1), 1)
    return tuple(frame.replace("@", f"({side})") for side in (left, right))


def with_slip(rng, text):
    places = [(at.start(), old, new) for old, new in SLIPS for at in re.finditer(re.escape(old), text)]
    start, old, new = rng.choice(places or [(0, "", "2*")])
    return text[:start] + new + text[start + len(old) :]


def is_seen_to_fail(text):
    """At a generic point, by evaluation alone."""
    try:
        claim = read(text, CONTEXT)
        with ctx.workprec(300):
            return not Space(CONTEXT.about(claim), [claim]).draw("generic").scope().value(claim)
    except NoValue as failure:
        return type(failure) is Undefined
    except dv.DerivantError:
        return False


def generators(name, kind):
    return (random.Random(f"{SEED} {name} {kind} {case}") for case in range(CASES))


def status(claim):
    return dv.prove(claim, assume=ASSUME).status


def survives_sampling(claim, provisos=()):
    return search(read(claim, CONTEXT), CONTEXT.assuming(*provisos)).status != "refuted"


@pytest.mark.parametrize("kind", TOPS)
def test_a_true_rewrite_is_never_refuted(kind):
    claims = [" == ".join(true_claim(rng, kind)) for rng in generators("true", kind)]
    verdicts = {claim: status(claim) for claim in claims}
    assert [claim for claim in claims if verdicts[claim] == "refuted"] == []
    assert [claim for claim in claims[::4] if not survives_sampling(claim)] == []
    assert sum(verdicts[claim] == "proved" for claim in claims) > CASES / 2


@pytest.mark.parametrize("kind", TOPS)
def test_a_slip_that_changes_the_value_is_never_accepted(kind):
    pairs = ((rng, *true_claim(rng, kind)) for rng in generators("slip", kind))
    false = list(filter(is_seen_to_fail, (f"{left} == {with_slip(rng, right)}" for rng, left, right in pairs)))
    assert len(false) > CASES / 4
    assert [claim for claim in false if status(claim) in ("proved", "tested")] == []


@pytest.mark.parametrize("kind", TOPS)
def test_whatever_is_proved_survives_sampling(kind):
    claims = (fill(rng, choose(rng, TEMPTATIONS[kind]), rng.randint(0, 2)) for rng in generators("proved", kind))
    verdicts = {claim: dv.prove(claim, assume=ASSUME) for claim in claims}
    proved = {claim: verdict.provisos for claim, verdict in verdicts.items() if verdict.status == "proved"}
    assert proved
    assert [claim for claim, provisos in proved.items() if not survives_sampling(claim, provisos)] == []
