"""The declarations. To add a distribution, add it here."""

from derivant.distributions.family import Family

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
)
CHI_SQUARED = Family(
    name="ChiSquared",
    title="chi-squared",
    spellings=("ChiSquared",),
    parameters=("dof",),
    valid=("dof > 0",),
    support=POSITIVE,
    formula="1/(2**(dof/2)*gamma(dof/2))*x**(dof/2 - 1)*exp(-x/2)",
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
)
LAPLACE = Family(
    name="Laplace",
    title="Laplace",
    spellings=("Laplace", "Lap"),
    parameters=("loc", "scale"),
    spread={"scale": "scale", "rate": "1/rate"},
    valid=("scale > 0",),
    formula="1/(2*scale)*exp(-Abs(x - loc)/scale)",
)
UNIFORM = Family(
    name="Uniform",
    title="uniform",
    spellings=("Uniform", "U", "Unif"),
    parameters=("lower", "upper"),
    valid=("upper > lower",),
    support=("lower", "upper"),
    formula="1/(upper - lower)",
)
BETA = Family(
    name="Beta",
    title="beta",
    spellings=("Beta", "Bet"),
    parameters=("a", "b"),
    valid=("positive a, b",),
    support=UNIT,
    formula="1/beta(a, b)*x**(a - 1)*(1 - x)**(b - 1)",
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
)
DIRICHLET = Family(
    name="Dirichlet",
    title="Dirichlet",
    spellings=("Dir", "Dirichlet"),
    parameters=("alpha",),
    valid=("vector x : d", "positive vector alpha : d"),
    support=UNIT,
    on_simplex=True,
    formula="gamma(Sum(alpha[k], (k, 1, d)))/Product(gamma(alpha[k]), (k, 1, d))"
    "*Product(x[k]**(alpha[k] - 1), (k, 1, d))",
)
POISSON = Family(
    name="Poisson",
    title="Poisson",
    spellings=("Poisson", "Poiss", "Pois", "Poi"),
    parameters=("rate",),
    valid=("rate > 0",),
    support=COUNTS,
    discrete=True,
    formula="rate**x*exp(-rate)/factorial(x)",
)
BERNOULLI = Family(
    name="Bernoulli",
    title="Bernoulli",
    spellings=("Bernoulli", "Bern", "Ber"),
    parameters=("p",),
    valid=("p > 0", "p < 1"),
    support=UNIT,
    discrete=True,
    formula="p**x*(1 - p)**(1 - x)",
)
BINOMIAL = Family(
    name="Binomial",
    title="binomial",
    spellings=("Binomial", "Bin", "Binom"),
    parameters=("n", "p"),
    valid=("nonnegative integer n", "p > 0", "p < 1"),
    support=("0", "n"),
    discrete=True,
    formula="binomial(n, x)*p**x*(1 - p)**(n - x)",
)
GEOMETRIC = Family(  # the number of trials up to and including the first success
    name="Geometric",
    title="geometric",
    spellings=("Geometric", "Geom", "Geo"),
    parameters=("p",),
    valid=("p > 0", "p < 1"),
    support=("1", "oo"),
    discrete=True,
    formula="p*(1 - p)**(x - 1)",
)
NEGATIVE_BINOMIAL = Family(  # the number of failures before the r-th success
    name="NegativeBinomial",
    title="negative binomial",
    spellings=("NegBin", "NB", "NegativeBinomial"),
    parameters=("r", "p"),
    valid=("r > 0", "p > 0", "p < 1"),
    support=COUNTS,
    discrete=True,
    formula="gamma(r + x)/(gamma(r)*factorial(x))*p**r*(1 - p)**x",
)
BETA_BINOMIAL = Family(
    name="BetaBinomial",
    title="beta-binomial",
    spellings=("BetaBin", "BetBin", "BetaBinomial"),
    parameters=("n", "a", "b"),
    valid=("nonnegative integer n", "positive a, b"),
    support=("0", "n"),
    discrete=True,
    formula="binomial(n, x)*beta(a + x, b + n - x)/beta(a, b)",
)
CATEGORICAL = Family(  # the categories are 1..d
    name="Categorical",
    title="categorical",
    spellings=("Cat", "Categorical"),
    parameters=("p",),
    valid=("positive vector p : d", "Sum(p[k], (k, 1, d)) == 1"),
    support=("1", "d"),
    discrete=True,
    formula="Product(p[k]**delta(x, k), (k, 1, d))",
)

# In order of declaration, which is the order in which recognition tries them: the simpler family first.
ALL = tuple(value for value in list(globals().values()) if isinstance(value, Family))
FAMILIES = {family.name: family for family in ALL if all(family is not other.multivariate for other in ALL)}
