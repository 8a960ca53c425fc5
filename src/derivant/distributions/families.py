"""The declarations. To add a distribution, add it here."""

import copyreg
from difflib import get_close_matches
from typing import Any

from derivant.distributions import draws, inverses
from derivant.distributions.family import Family
from derivant.notation import ops

POSITIVE, UNIT, COUNTS = ("0", "oo"), ("0", "1"), ("0", "oo")
BY_VARIANCE = {"var": "var", "sd": "sd**2", "precision": "1/precision"}
BY_RATE = {"rate": "rate", "scale": "1/scale"}
BY_SCALE = {"scale": "scale"}

MULTIVARIATE_NORMAL = Family(
    name="Normal",
    title="multivariate normal",
    spellings=("N",),
    parameters=("mean", "cov"),
    spread={"cov": "cov", "precision": "inv(precision)"},
    valid=("vector x, mean : d", "spd cov : d"),
    formula="1/sqrt((2*pi)**d*det(cov))*exp(-(x - mean).T*inv(cov)*(x - mean)/2)",
    mean="mean",
    variance="cov",
    entropy="(d*(1 + log(2*pi)) + log(det(cov)))/2",
    scipy=("multivariate_normal", {"mean": "mean", "cov": "cov"}),
    sampler=draws.normal,
)
NORMAL = Family(
    name="Normal",
    title="normal",
    spellings=("N", "Normal", "Norm"),
    parameters=("mean", "var"),
    spread=BY_VARIANCE,
    valid=("var > 0",),
    formula="1/sqrt(2*pi*var)*exp(-(x - mean)**2/(2*var))",
    multivariate=MULTIVARIATE_NORMAL,
    cdf="erfc((mean - x)/sqrt(2*var))/2",
    sf="erfc((x - mean)/sqrt(2*var))/2",
    mean="mean",
    variance="var",
    ppf="mean + sqrt(var)*probit(x)",
    isf="mean - sqrt(var)*probit(x)",
    entropy="(1 + log(2*pi*var))/2",
    scipy=("norm", {"loc": "mean", "scale": "sqrt(var)"}),
)
LOG_NORMAL = Family(
    name="LogNormal",
    title="log-normal",
    spellings=("LogNormal", "LN"),
    parameters=("mean", "var"),
    spread=BY_VARIANCE,
    valid=("var > 0",),
    support=POSITIVE,
    formula="1/(x*sqrt(2*pi*var))*exp(-(log(x) - mean)**2/(2*var))",
    cdf="erfc((mean - log(x))/sqrt(2*var))/2",
    sf="erfc((log(x) - mean)/sqrt(2*var))/2",
    mean="exp(mean + var/2)",
    variance="(exp(var) - 1)*exp(2*mean + var)",
    ppf="exp(mean + sqrt(var)*probit(x))",
    isf="exp(mean - sqrt(var)*probit(x))",
    entropy="mean + (1 + log(2*pi*var))/2",
    scipy=("lognorm", {"s": "sqrt(var)", "scale": "exp(mean)"}),
)
EXPONENTIAL = Family(
    name="Exponential",
    title="exponential",
    spellings=("Exp", "Exponential"),
    parameters=("rate",),
    spread=BY_RATE,
    valid=("rate > 0",),
    support=POSITIVE,
    formula="rate*exp(-rate*x)",
    cdf="1 - exp(-rate*x)",
    sf="exp(-rate*x)",
    mean="1/rate",
    variance="1/rate**2",
    ppf="-log(1 - x)/rate",
    isf="-log(x)/rate",
    entropy="1 - log(rate)",
    scipy=("expon", {"scale": "1/rate"}),
)
GAMMA = Family(
    name="Gamma",
    title="gamma",
    spellings=("Gamma", "Gam", "Ga"),
    parameters=("shape", "rate"),
    spread=BY_RATE,
    valid=("positive shape, rate",),
    support=POSITIVE,
    formula="rate**shape/gamma(shape)*x**(shape - 1)*exp(-rate*x)",
    cdf="gammainc(shape, rate*x)",
    sf="gammaincc(shape, rate*x)",
    mean="shape/rate",
    variance="shape/rate**2",
    guess=inverses.gamma,
    entropy="shape - log(rate) + loggamma(shape) + (1 - shape)*digamma(shape)",
    expected=(("log(x)", "digamma(shape) - log(rate)"),),
    scipy=("gamma", {"a": "shape", "scale": "1/rate"}),
)
CHI_SQUARED = Family(
    name="ChiSquared",
    title="chi-squared",
    spellings=("ChiSquared",),
    parameters=("dof",),
    valid=("dof > 0",),
    support=POSITIVE,
    formula="1/(2**(dof/2)*gamma(dof/2))*x**(dof/2 - 1)*exp(-x/2)",
    cdf="gammainc(dof/2, x/2)",
    sf="gammaincc(dof/2, x/2)",
    mean="dof",
    variance="2*dof",
    guess=inverses.chi_squared,
    entropy="dof/2 + log(2) + loggamma(dof/2) + (1 - dof/2)*digamma(dof/2)",
    scipy=("chi2", {"df": "dof"}),
)
INVERSE_GAMMA = Family(
    name="InvGamma",
    title="inverse gamma",
    spellings=("InvGamma", "IG", "InvGam"),
    parameters=("shape", "scale"),
    spread=BY_SCALE,
    valid=("positive shape, scale",),
    support=POSITIVE,
    formula="scale**shape/gamma(shape)*x**(-shape - 1)*exp(-scale/x)",
    cdf="gammaincc(shape, scale/x)",
    sf="gammainc(shape, scale/x)",
    mean="scale/(shape - 1)",
    variance="scale**2/((shape - 1)**2*(shape - 2))",
    moments_need=("shape > 1", "shape > 2"),
    guess=inverses.inverse_gamma,
    entropy="shape + log(scale) + loggamma(shape) - (1 + shape)*digamma(shape)",
    expected=(("log(x)", "log(scale) - digamma(shape)"), ("1/x", "shape/scale")),
    scipy=("invgamma", {"a": "shape", "scale": "scale"}),
)
LAPLACE = Family(
    name="Laplace",
    title="Laplace",
    spellings=("Laplace", "Lap"),
    parameters=("loc", "scale"),
    spread={"scale": "scale", "rate": "1/rate"},
    valid=("scale > 0",),
    formula="1/(2*scale)*exp(-Abs(x - loc)/scale)",
    cdf="(1 + sign(x - loc))/2 - sign(x - loc)*exp(-Abs(x - loc)/scale)/2",
    sf="(1 - sign(x - loc))/2 + sign(x - loc)*exp(-Abs(x - loc)/scale)/2",
    mean="loc",
    variance="2*scale**2",
    ppf="loc - scale*sign(2*x - 1)*log(2*Min(x, 1 - x))",
    isf="loc + scale*sign(2*x - 1)*log(2*Min(x, 1 - x))",
    entropy="1 + log(2*scale)",
    scipy=("laplace", {"loc": "loc", "scale": "scale"}),
)
UNIFORM = Family(
    name="Uniform",
    title="uniform",
    spellings=("Uniform", "U", "Unif"),
    parameters=("lower", "upper"),
    valid=("upper > lower",),
    support=("lower", "upper"),
    formula="1/(upper - lower)",
    cdf="(x - lower)/(upper - lower)",
    sf="(upper - x)/(upper - lower)",
    mean="(lower + upper)/2",
    variance="(upper - lower)**2/12",
    ppf="lower + x*(upper - lower)",
    isf="upper - x*(upper - lower)",
    entropy="log(upper - lower)",
    scipy=("uniform", {"loc": "lower", "scale": "upper - lower"}),
)
BETA = Family(
    name="Beta",
    title="beta",
    spellings=("Beta", "Bet"),
    parameters=("a", "b"),
    valid=("positive a, b",),
    support=UNIT,
    formula="1/beta(a, b)*x**(a - 1)*(1 - x)**(b - 1)",
    cdf="betainc(a, b, x)",
    sf="betainc(b, a, 1 - x)",
    mean="a/(a + b)",
    variance="a*b/((a + b)**2*(a + b + 1))",
    guess=inverses.beta,
    entropy="log(beta(a, b)) - (a - 1)*digamma(a) - (b - 1)*digamma(b) + (a + b - 2)*digamma(a + b)",
    expected=(("log(x)", "digamma(a) - digamma(a + b)"), ("log(1 - x)", "digamma(b) - digamma(a + b)")),
    scipy=("beta", {"a": "a", "b": "b"}),
)
LOMAX = Family(
    name="Lomax",
    title="Lomax",
    spellings=("Lomax",),
    parameters=("shape", "scale"),
    spread=BY_SCALE,
    valid=("positive shape, scale",),
    support=POSITIVE,
    formula="shape/scale*(1 + x/scale)**(-shape - 1)",
    cdf="1 - (1 + x/scale)**(-shape)",
    sf="(1 + x/scale)**(-shape)",
    mean="scale/(shape - 1)",
    variance="scale**2*shape/((shape - 1)**2*(shape - 2))",
    moments_need=("shape > 1", "shape > 2"),
    ppf="scale*(exp(-log(1 - x)/shape) - 1)",
    isf="scale*(exp(-log(x)/shape) - 1)",
    entropy="1 + 1/shape + log(scale/shape)",
    scipy=("lomax", {"c": "shape", "scale": "scale"}),
)
BETA_PRIME = Family(
    name="BetaPrime",
    title="beta prime",
    spellings=("BetaPrime",),
    parameters=("a", "b", "scale"),
    defaults={"scale": "1"},
    valid=("positive a, b, scale",),
    support=POSITIVE,
    formula="1/(scale*beta(a, b))*(x/scale)**(a - 1)*(1 + x/scale)**(-a - b)",
    cdf="betainc(a, b, x/(x + scale))",
    sf="betainc(b, a, scale/(x + scale))",
    mean="scale*a/(b - 1)",
    variance="scale**2*a*(a + b - 1)/((b - 1)**2*(b - 2))",
    moments_need=("b > 1", "b > 2"),
    guess=inverses.beta_prime,
    entropy="log(scale*beta(a, b)) - (a - 1)*digamma(a) - (b + 1)*digamma(b) + (a + b)*digamma(a + b)",
    scipy=("betaprime", {"a": "a", "b": "b", "scale": "scale"}),
)
PARETO = Family(
    name="Pareto",
    title="Pareto",
    spellings=("Pareto", "Par"),
    parameters=("shape", "scale"),
    spread=BY_SCALE,
    valid=("positive shape, scale",),
    support=("scale", "oo"),
    formula="shape*scale**shape*x**(-shape - 1)",
    cdf="1 - (1 + (x - scale)/scale)**(-shape)",
    sf="(scale/x)**shape",
    mean="shape*scale/(shape - 1)",
    variance="scale**2*shape/((shape - 1)**2*(shape - 2))",
    moments_need=("shape > 1", "shape > 2"),
    ppf="scale*exp(-log(1 - x)/shape)",
    isf="scale*exp(-log(x)/shape)",
    entropy="1 + 1/shape + log(scale/shape)",
    scipy=("pareto", {"b": "shape", "scale": "scale"}),
)
MULTIVARIATE_T = Family(
    name="StudentT",
    title="multivariate Student t",
    spellings=("t",),
    parameters=("dof", "loc", "shape"),
    defaults={"loc": "0"},
    spread={"shape": "shape"},  # the matrix that generalises the squared scale
    valid=("vector x, loc : d", "spd shape : d", "dof > 0"),
    formula="gamma((dof + d)/2)/(gamma(dof/2)*sqrt((dof*pi)**d*det(shape)))"
    "*(1 + 1/dof*((x - loc).T*inv(shape)*(x - loc)))**(-(dof + d)/2)",
    mean="loc",
    variance="dof/(dof - 2)*shape",
    moments_need=("dof > 1", "dof > 2"),
    entropy="(d*log(dof*pi) + log(det(shape)))/2 + loggamma(dof/2) - loggamma((dof + d)/2)"
    " + (dof + d)/2*(digamma((dof + d)/2) - digamma(dof/2))",
    scipy=("multivariate_t", {"df": "dof", "loc": "loc", "shape": "shape"}),
    sampler=draws.student,
)
STUDENT_T = Family(
    name="StudentT",
    title="Student t",
    spellings=("t", "StudentT"),
    parameters=("dof", "loc", "scale"),
    defaults={"loc": "0", "scale": "1"},
    valid=("positive dof, scale",),
    formula="gamma((dof + 1)/2)/(gamma(dof/2)*sqrt(dof*pi)*scale)*(1 + 1/dof*((x - loc)/scale)**2)**(-(dof + 1)/2)",
    multivariate=MULTIVARIATE_T,
    cdf="(1 + sign(x - loc))/2 - sign(x - loc)*betainc(dof/2, 1/2, dof/(dof + ((x - loc)/scale)**2))/2",
    sf="(1 - sign(x - loc))/2 + sign(x - loc)*betainc(dof/2, 1/2, dof/(dof + ((x - loc)/scale)**2))/2",
    mean="loc",
    variance="dof/(dof - 2)*scale**2",
    moments_need=("dof > 1", "dof > 2"),
    guess=inverses.student,
    entropy="log(scale*sqrt(dof)*beta(dof/2, 1/2)) + (dof + 1)/2*(digamma((dof + 1)/2) - digamma(dof/2))",
    scipy=("t", {"df": "dof", "loc": "loc", "scale": "scale"}),
)
DIRICHLET = Family(
    name="Dirichlet",
    title="Dirichlet",
    spellings=("Dir", "Dirichlet"),
    parameters=("alpha",),
    valid=("vector x : d", "positive vector alpha : d"),
    support=UNIT,
    over=ops.Simplex,
    formula="gamma(Sum(alpha[k], (k, 1, d)))/Product(gamma(alpha[k]), (k, 1, d))"
    "*Product(x[k]**(alpha[k] - 1), (k, 1, d))",
    mean="alpha/Sum(alpha[k], (k, 1, d))",
    variance="(diag(alpha) - alpha*alpha.T/Sum(alpha[k], (k, 1, d)))"
    "/(Sum(alpha[k], (k, 1, d))*(Sum(alpha[k], (k, 1, d)) + 1))",
    entropy="Sum(loggamma(alpha[k]) - (alpha[k] - 1)*digamma(alpha[k]), (k, 1, d))"
    " - loggamma(Sum(alpha[k], (k, 1, d))) + (Sum(alpha[k], (k, 1, d)) - d)*digamma(Sum(alpha[k], (k, 1, d)))",
    expected=(("log(x[i])", "digamma(alpha[i]) - digamma(Sum(alpha[k], (k, 1, d)))"),),
    scipy=("dirichlet", {"alpha": "alpha"}),
    sampler=draws.dirichlet,
)
POISSON = Family(
    name="Poisson",
    title="Poisson",
    spellings=("Poisson", "Poiss", "Pois", "Poi"),
    parameters=("rate",),
    valid=("rate > 0",),
    support=COUNTS,
    over=ops.Integers,
    formula="rate**x*exp(-rate)/factorial(x)",
    cdf="gammaincc(x + 1, rate)",
    sf="gammainc(x + 1, rate)",
    mean="rate",
    variance="rate",
    edges={("rate", 0): "0"},
    scipy=("poisson", {"mu": "rate"}),
)
BERNOULLI = Family(
    name="Bernoulli",
    title="Bernoulli",
    spellings=("Bernoulli", "Bern", "Ber"),
    parameters=("p",),
    valid=("p > 0", "p < 1"),
    support=UNIT,
    over=ops.Integers,
    formula="p**x*(1 - p)**(1 - x)",
    cdf="1 - p",
    sf="p",
    mean="p",
    variance="p*(1 - p)",
    entropy="-p*log(p) - (1 - p)*log(1 - p)",
    edges={("p", 0): "0", ("p", 1): "1"},
    scipy=("bernoulli", {"p": "p"}),
)
BINOMIAL = Family(
    name="Binomial",
    title="binomial",
    spellings=("Binomial", "Bin", "Binom"),
    parameters=("n", "p"),
    valid=("nonnegative integer n", "p > 0", "p < 1"),
    support=("0", "n"),
    over=ops.Integers,
    formula="binomial(n, x)*p**x*(1 - p)**(n - x)",
    cdf="betainc(n - x, x + 1, 1 - p)",
    sf="betainc(x + 1, n - x, p)",
    mean="n*p",
    variance="n*p*(1 - p)",
    edges={("p", 0): "0", ("p", 1): "n"},
    scipy=("binom", {"n": "n", "p": "p"}),
)
GEOMETRIC = Family(  # the number of trials up to and including the first success
    name="Geometric",
    title="geometric",
    spellings=("Geometric", "Geom", "Geo"),
    parameters=("p",),
    valid=("p > 0", "p < 1"),
    support=("1", "oo"),
    over=ops.Integers,
    formula="p*(1 - p)**(x - 1)",
    cdf="1 - (1 - p)**x",
    sf="(1 - p)**x",
    mean="1/p",
    variance="(1 - p)/p**2",
    entropy="-log(p) - (1 - p)*log(1 - p)/p",
    edges={("p", 1): "1"},
    scipy=("geom", {"p": "p"}),
)
NEGATIVE_BINOMIAL = Family(  # the number of failures before the r-th success
    name="NegativeBinomial",
    title="negative binomial",
    spellings=("NegBin", "NB", "NegativeBinomial"),
    parameters=("r", "p"),
    valid=("r > 0", "p > 0", "p < 1"),
    support=COUNTS,
    over=ops.Integers,
    formula="gamma(r + x)/(gamma(r)*factorial(x))*p**r*(1 - p)**x",
    cdf="betainc(r, x + 1, p)",
    sf="betainc(x + 1, r, 1 - p)",
    mean="r*(1 - p)/p",
    variance="r*(1 - p)/p**2",
    edges={("p", 1): "0"},
    scipy=("nbinom", {"n": "r", "p": "p"}),
)
BETA_BINOMIAL = Family(
    name="BetaBinomial",
    title="beta-binomial",
    spellings=("BetaBin", "BetBin", "BetaBinomial"),
    parameters=("n", "a", "b"),
    valid=("nonnegative integer n", "positive a, b"),
    support=("0", "n"),
    over=ops.Integers,
    formula="binomial(n, x)*beta(a + x, b + n - x)/beta(a, b)",
    cdf="Sum(binomial(n, k)*beta(a + k, b + n - k), (k, 0, x))/beta(a, b)",
    sf="Sum(binomial(n, k)*beta(a + k, b + n - k), (k, x + 1, n))/beta(a, b)",
    mean="n*a/(a + b)",
    variance="n*a*b*(a + b + n)/((a + b)**2*(a + b + 1))",
    scipy=("betabinom", {"n": "n", "a": "a", "b": "b"}),
)
CATEGORICAL = Family(  # the categories are 1..d
    name="Categorical",
    title="categorical",
    spellings=("Cat", "Categorical"),
    parameters=("p",),
    valid=("positive vector p : d", "Sum(p[k], (k, 1, d)) == 1"),
    support=("1", "d"),
    over=ops.Integers,
    formula="Product(p[k]**delta(x, k), (k, 1, d))",
    cdf="Sum(p[k], (k, 1, x))",
    sf="Sum(p[k], (k, x + 1, d))",
    mean="Sum(k*p[k], (k, 1, d))",
    variance="Sum((k - Sum(j*p[j], (j, 1, d)))**2*p[k], (k, 1, d))",
    edges={("p", 0): None},
    sampler=draws.categorical,
)
MULTINOMIAL = Family(
    name="Multinomial",
    title="multinomial",
    spellings=("Mult", "Multinomial"),
    parameters=("n", "p"),
    valid=("vector x : d", "nonnegative integer n", "positive vector p : d", "Sum(p[k], (k, 1, d)) == 1"),
    support=("0", "n"),
    over=ops.Counts,
    formula="factorial(n)/Product(factorial(x[k]), (k, 1, d))*Product(p[k]**x[k], (k, 1, d))",
    is_standard=False,
    mean="n*p",
    variance="n*(diag(p) - p*p.T)",
    entropy="Sum(Sum(binomial(n, j)*p[k]**j*(1 - p[k])**(n - j)*loggamma(j + 1), (j, 0, n))"
    " - n*p[k]*log(p[k]), (k, 1, d)) - loggamma(n + 1)",
    edges={("p", 0): None},
    scipy=("multinomial", {"n": "n", "p": "p"}),
    sampler=draws.multinomial,
)

_MULTIVARIATE_GAMMA = "pi**(d*(d - 1)/4)*Product(gamma((dof + 1 - j)/2), (j, 1, d))"  # Γ_d(dof/2)
_LOG_MULTIVARIATE_GAMMA = "d*(d - 1)/4*log(pi) + Sum(loggamma((dof + 1 - j)/2), (j, 1, d))"
_MULTIVARIATE_DIGAMMA = "Sum(digamma((dof + 1 - j)/2), (j, 1, d))"
_SQUARES = "Sum(Vector(scale[j, k]**2, (j, 1, d))*Vector(delta(j, k), (j, 1, d)).T, (k, 1, d))"  # of each entry
_DIAGONALS = "Vector(scale[k, k], (k, 1, d))*Vector(scale[k, k], (k, 1, d)).T"
WISHART = Family(
    name="Wishart",
    title="Wishart",
    spellings=("Wishart",),
    parameters=("dof", "scale"),
    spread=BY_SCALE,
    valid=("matrix x : d x d", "spd scale : d", "dof > d - 1"),
    support=POSITIVE,
    over=ops.Definite,
    formula=f"1/(2**(dof*d/2)*det(scale)**(dof/2)*{_MULTIVARIATE_GAMMA})"
    "*det(x)**((dof - d - 1)/2)*exp(-trace(inv(scale)*x)/2)",
    is_standard=False,
    mean="dof*scale",
    variance=f"dof*({_SQUARES} + {_DIAGONALS})",
    entropy=f"(d + 1)/2*(log(det(scale)) + d*log(2)) + {_LOG_MULTIVARIATE_GAMMA} + dof*d/2"
    f" - (dof - d - 1)/2*{_MULTIVARIATE_DIGAMMA}",
    covariance="dof*scale*(x + x.T)*scale",
    expected=(
        ("log(det(x))", f"{_MULTIVARIATE_DIGAMMA} + d*log(2) + log(det(scale))"),
        ("inv(x)", "inv(scale)/(dof - d - 1)", "dof > d + 1"),
    ),
    scipy=("wishart", {"df": "dof", "scale": "scale"}),
    sampler=draws.wishart,
)
INVERSE_WISHART = Family(
    name="InvWishart",
    title="inverse Wishart",
    spellings=("InvWishart",),
    parameters=("dof", "scale"),
    spread=BY_SCALE,
    valid=("matrix x : d x d", "spd scale : d", "dof > d - 1"),
    support=POSITIVE,
    over=ops.Definite,
    formula=f"det(scale)**(dof/2)/(2**(dof*d/2)*{_MULTIVARIATE_GAMMA})"
    "*det(x)**(-(dof + d + 1)/2)*exp(-trace(scale*inv(x))/2)",
    is_standard=False,
    mean="scale/(dof - d - 1)",
    variance=f"((dof - d + 1)*{_SQUARES} + (dof - d - 1)*{_DIAGONALS})/((dof - d)*(dof - d - 1)**2*(dof - d - 3))",
    covariance="(2*trace(scale*x)*scale + (dof - d - 1)*scale*(x + x.T)*scale)"
    "/((dof - d)*(dof - d - 1)**2*(dof - d - 3))",
    moments_need=("dof > d + 1", "dof > d + 3"),
    entropy=f"(d + 1)/2*(log(det(scale)) - d*log(2)) + {_LOG_MULTIVARIATE_GAMMA} + dof*d/2"
    f" - (dof + d + 1)/2*{_MULTIVARIATE_DIGAMMA}",
    expected=(("log(det(x))", f"log(det(scale)) - d*log(2) - {_MULTIVARIATE_DIGAMMA}"), ("inv(x)", "dof*inv(scale)")),
    scipy=("invwishart", {"df": "dof", "scale": "scale"}),
    sampler=draws.inverse_wishart,
)
MATRIX_NORMAL = Family(
    name="MatrixNormal",
    title="matrix normal",
    spellings=("MN", "MatrixNormal"),
    parameters=("mean", "rowcov", "colcov"),
    valid=("matrix x, mean : d x e", "spd rowcov : d", "spd colcov : e"),
    formula="1/((2*pi)**(d*e/2)*det(rowcov)**(e/2)*det(colcov)**(d/2))"
    "*exp(-trace(inv(colcov)*(x - mean).T*inv(rowcov)*(x - mean))/2)",
    is_standard=False,
    mean="mean",
    variance="Vector(rowcov[k, k], (k, 1, d))*Vector(colcov[k, k], (k, 1, e)).T",
    entropy="(d*e*(1 + log(2*pi)) + e*log(det(rowcov)) + d*log(det(colcov)))/2",
    covariance="rowcov*x*colcov",
    scipy=("matrix_normal", {"mean": "mean", "rowcov": "rowcov", "colcov": "colcov"}),
    sampler=draws.matrix_normal,
)

HALF_NORMAL = Family(  # the law of |X|, where X is normal with mean 0 and this variance
    name="HalfNormal",
    title="half-normal",
    spellings=("HalfNormal",),
    parameters=("var",),
    spread=BY_VARIANCE | {"scale": "scale**2"},
    valid=("var > 0",),
    support=POSITIVE,
    formula="sqrt(2/(pi*var))*exp(-x**2/(2*var))",
    is_standard=False,
    cdf="erf(x/sqrt(2*var))",
    sf="erfc(x/sqrt(2*var))",
    mean="sqrt(2*var/pi)",
    variance="var*(1 - 2/pi)",
    ppf="sqrt(2*var)*erfinv(x)",
    isf="-sqrt(var)*probit(x/2)",
    entropy="(1 + log(pi*var/2))/2",
    scipy=("halfnorm", {"scale": "sqrt(var)"}),
)

_LOW, _HIGH, _AT = (f"({end} - mean)/sqrt(var)" for end in ("lower", "upper", "x"))  # in standard units
_KEPT = f"(Phi({_HIGH}) - Phi({_LOW}))"
_SHIFT = f"(phi({_LOW}) - phi({_HIGH}))/{_KEPT}"
_EXCESS = f"(({_LOW})*phi({_LOW}) - ({_HIGH})*phi({_HIGH}))/{_KEPT}"  # the second moment, less 1
TRUNCATED_NORMAL = Family(  # the mean and the variance are those before truncation
    name="TruncatedNormal",
    title="truncated normal",
    spellings=("TN", "TruncatedNormal"),
    parameters=("mean", "var", "lower", "upper"),
    spread=BY_VARIANCE,
    defaults={"lower": "-oo", "upper": "oo"},
    at_infinity={
        "lower": {f"Phi({_LOW})": "0", f"phi({_LOW})": "0", _LOW: "-oo"},
        "upper": {
            _KEPT: "Phi((mean - lower)/sqrt(var))",
            f"Phi({_HIGH}) - Phi({_AT})": "Phi((mean - x)/sqrt(var))",
            f"Phi({_HIGH})": "1",
            f"phi({_HIGH})": "0",
            _HIGH: "oo",
        },
    },
    valid=("var > 0", "upper > lower"),
    support=("lower", "upper"),
    formula=f"1/(sqrt(2*pi*var)*{_KEPT})*exp(-(x - mean)**2/(2*var))",
    is_standard=False,
    cdf=f"(Phi({_AT}) - Phi({_LOW}))/{_KEPT}",
    sf=f"(Phi({_HIGH}) - Phi({_AT}))/{_KEPT}",
    mean=f"mean + sqrt(var)*({_SHIFT})",
    variance=f"var*(1 + {_EXCESS} - ({_SHIFT})**2)",
    guess=inverses.truncated_normal,
    entropy=f"(1 + log(2*pi*var) + {_EXCESS})/2 + log({_KEPT})",
    scipy=("truncnorm", {"a": _LOW, "b": _HIGH, "loc": "mean", "scale": "sqrt(var)"}),
)

GIG = Family(  # its distribution function has no closed form
    name="GIG",
    title="generalised inverse Gaussian",
    spellings=("GIG",),
    parameters=("p", "a", "b"),
    valid=("positive a, b",),
    support=POSITIVE,
    formula="(a/b)**(p/2)/(2*besselk(p, sqrt(a*b)))*x**(p - 1)*exp(-(a*x + b/x)/2)",
    is_standard=False,
    mean="sqrt(b/a)*besselk(p + 1, sqrt(a*b))/besselk(p, sqrt(a*b))",
    variance="b/a*(besselk(p + 2, sqrt(a*b))/besselk(p, sqrt(a*b))"
    " - (besselk(p + 1, sqrt(a*b))/besselk(p, sqrt(a*b)))**2)",
    scipy=("geninvgauss", {"p": "p", "b": "sqrt(a*b)", "scale": "sqrt(b/a)"}),
    sampler=draws.generalised_inverse_gaussian,
)
CAUCHY = Family(  # it has no mean
    name="Cauchy",
    title="Cauchy",
    spellings=("Cauchy",),
    parameters=("loc", "scale"),
    valid=("scale > 0",),
    formula="1/(pi*scale*(1 + ((x - loc)/scale)**2))",
    cdf="1/2 + atan((x - loc)/scale)/pi",
    sf="1/2 - atan((x - loc)/scale)/pi",
    ppf="loc + scale*tan(pi*(x - 1/2))",
    isf="loc - scale*tan(pi*(x - 1/2))",
    entropy="log(4*pi*scale)",
    scipy=("cauchy", {"loc": "loc", "scale": "scale"}),
)
WEIBULL = Family(
    name="Weibull",
    title="Weibull",
    spellings=("Weibull",),
    parameters=("shape", "scale"),
    spread=BY_SCALE,
    valid=("positive shape, scale",),
    support=POSITIVE,
    formula="shape/scale*(x/scale)**(shape - 1)*exp(-(x/scale)**shape)",
    is_standard=False,
    cdf="1 - exp(-(x/scale)**shape)",
    sf="exp(-(x/scale)**shape)",
    mean="scale*gamma(1 + 1/shape)",
    variance="scale**2*(gamma(1 + 2/shape) - gamma(1 + 1/shape)**2)",
    ppf="scale*exp(log(-log(1 - x))/shape)",
    isf="scale*exp(log(-log(x))/shape)",
    entropy="1 + EulerGamma*(1 - 1/shape) + log(scale/shape)",
    scipy=("weibull_min", {"c": "shape", "scale": "scale"}),
)
GUMBEL = Family(  # of maxima
    name="Gumbel",
    title="Gumbel",
    spellings=("Gumbel",),
    parameters=("loc", "scale"),
    valid=("scale > 0",),
    formula="1/scale*exp(-(x - loc)/scale - exp(-(x - loc)/scale))",
    cdf="exp(-exp(-(x - loc)/scale))",
    sf="1 - exp(-exp(-(x - loc)/scale))",
    mean="loc + EulerGamma*scale",
    variance="pi**2*scale**2/6",
    ppf="loc - scale*log(-log(x))",
    isf="loc - scale*log(-log(1 - x))",
    entropy="1 + EulerGamma + log(scale)",
    scipy=("gumbel_r", {"loc": "loc", "scale": "scale"}),
)
LOGISTIC = Family(
    name="Logistic",
    title="logistic",
    spellings=("Logistic",),
    parameters=("loc", "scale"),
    valid=("scale > 0",),
    formula="exp(-(x - loc)/scale)/(scale*(1 + exp(-(x - loc)/scale))**2)",
    cdf="sigmoid((x - loc)/scale)",
    sf="sigmoid((loc - x)/scale)",
    mean="loc",
    variance="pi**2*scale**2/3",
    ppf="loc + scale*log(x/(1 - x))",
    isf="loc - scale*log(x/(1 - x))",
    entropy="2 + log(scale)",
    scipy=("logistic", {"loc": "loc", "scale": "scale"}),
)
F = Family(
    name="F",
    title="F",
    spellings=("F",),
    parameters=("dfn", "dfd"),
    valid=("positive dfn, dfd",),
    support=POSITIVE,
    formula="(dfn/dfd)**(dfn/2)/beta(dfn/2, dfd/2)*x**(dfn/2 - 1)*(1 + dfn*x/dfd)**(-(dfn + dfd)/2)",
    is_standard=False,
    cdf="betainc(dfn/2, dfd/2, dfn*x/(dfn*x + dfd))",
    sf="betainc(dfd/2, dfn/2, dfd/(dfn*x + dfd))",
    mean="dfd/(dfd - 2)",
    variance="2*dfd**2*(dfn + dfd - 2)/(dfn*(dfd - 2)**2*(dfd - 4))",
    moments_need=("dfd > 2", "dfd > 4"),
    guess=inverses.fisher,
    entropy="log(dfd/dfn*beta(dfn/2, dfd/2)) - (dfn/2 - 1)*digamma(dfn/2) - (dfd/2 + 1)*digamma(dfd/2)"
    " + (dfn + dfd)/2*digamma((dfn + dfd)/2)",
    scipy=("f", {"dfn": "dfn", "dfd": "dfd"}),
)

# In order of declaration, which is the order in which recognition tries them: the simpler family first.
ALL = tuple(value for value in list(globals().values()) if isinstance(value, Family))
FAMILIES = {family.name: family for family in ALL if all(family is not other.multivariate for other in ALL)}


def hint_for(name: str) -> str:
    """The end of a message: how we write the family that this name may stand for."""
    meant = [family for family in FAMILIES.values() if family.is_called(name)]
    meant += [FAMILIES[near] for near in get_close_matches(name, FAMILIES, n=1, cutoff=0.85)]
    return f": that law is written {meant[0].usage()}" if meant else ""


def _declared(place: int) -> Family:
    return ALL[place]


def _saved(family: Family) -> tuple[Any, ...]:
    """Trees compare families by identity, so a declared one is saved by its place."""
    return (_declared, (ALL.index(family),)) if family in ALL else (Family, tuple(vars(family).values()))


copyreg.pickle(Family, _saved)
