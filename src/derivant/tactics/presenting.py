"""From a normal form back to a formula that an author would write: the shortest of a few natural ones."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import combinations_with_replacement, islice, product

from derivant.kernel.matrix.words import Matrix, Word, word_tree
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NEGATIVE, NONPOSITIVE, POSITIVE, Unproved, within
from derivant.kernel.scalar.forms import NO_POWERS, Form, ordered, total
from derivant.kernel.scalar.rational import Atom, Rational
from derivant.notation import ONE, Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.ops import fresh_name
from derivant.search.certificates.anatomy import square_root
from derivant.search.certificates.proposer import workspace
from derivant.tactics.products import HALF, Factor, product_tree

MAX_COLLECTED = 40  # monomials; a longer polynomial is left expanded
MAX_CHOICES = 3  # of the atom to collect in
MAX_RESTYLED = 8
_AWKWARD = 2.5  # marks
_NORMAL = (ops.NormalCdf, ops.NormalPdf, ops.Erfc)


@lru_cache(maxsize=16384)
def size(expr: Expr) -> int:
    """Roughly the number of marks on the page."""
    if isinstance(expr, (ops.Symbol, ops.Let)) or not expr.args:
        return 1
    return sum(map(size, expr.args)) + (
        len(expr.args) - 1 if isinstance(expr, (ops.Add, ops.Mul)) else not isinstance(expr, ops.Neg)
    )


def shortest(*choices: Expr) -> Expr:
    return min(choices, key=size)


def ordered_sum(terms: list[Expr]) -> Expr:
    """A sum that opens with a plus if it can."""
    flat = [part for term in terms for part in ops.terms_of(term)]
    first = next((k for k, term in enumerate(flat) if not isinstance(term, ops.Neg)), 0)
    return build.plus(*flat[first : first + 1], *flat[:first], *flat[first + 1 :])


class Presenter:
    """The sums in `sources` are reused as they were written, which keeps the author's grouping and order."""

    def __init__(self, normaliser: Normaliser, *sources: Expr) -> None:
        self.normaliser, self.algebra = normaliser, normaliser.algebra
        self._written: dict[Form, Expr] = {}
        self._done: dict[Form, Expr] = {}
        self._index = next((part.variable for part in walk(*sources) if isinstance(part, (ops.Sum, ops.Product))), None)
        self._places = {
            part: k for k, part in enumerate(walk(*sources, enter=lambda part: not isinstance(part, ops.Let)))
        }
        self._style = {kind for kind in _NORMAL if any(source.has(kind) for source in sources)}
        self._has_binomials = any(source.has(ops.Binomial) for source in sources)
        wanted = {part for part in walk(*sources) if isinstance(part, (ops.Add, ops.Let)) and part.shape is None}
        for expr, form in list(normaliser.forms.items()):
            if expr in wanted and isinstance(form, Form) and form and not expr.has(ops.Derivative):
                self._written[form] = shortest(self._written.get(form, expr), expr)

    def of(self, expr: Expr) -> Expr:
        return self.matrix(self.normaliser.matrix(expr))

    def __call__(self, form: Form) -> Expr:
        if (value := form.value) is not None:
            return build.number(value)
        if form not in self._done:
            written = [self._written[form]] if form in self._written else []
            opposite = self._written.get(-form)
            written += (
                [-opposite]
                if opposite
                and self.algebra.sign(form) != POSITIVE
                and not isinstance(ops.terms_of(opposite)[0], ops.Neg)
                else []
            )
            restyled = [self(each) for each in self._restyled(form)]
            choices = [*written[:1], *(restyled or self._choices(form))]
            self._done[form] = min(choices, key=lambda each: self._marks(each, form)) if choices[1:] else choices[0]
        return self._done[form]

    def _marks(self, expr: Expr, form: Form) -> float:
        """The measure of a form: its size, and more if it hides that it is positive, or has a logarithm over a bar."""
        match expr:
            case _ if expr is self._written.get(form):
                is_awkward = False
            case ops.Add([_, ops.Neg()]):  # r/q - r, against r*(1 - q)/q
                is_awkward = len(form.terms) == 1 and not expr.has(ops.Log) and self.algebra.sign(form) == POSITIVE
            case ops.Div(ops.Add() as top, bottom):
                is_awkward = top.has(ops.Log) and bool(bottom.free)
            case _:
                is_awkward = False
        return size(expr) + _AWKWARD * is_awkward

    def _restyled(self, form: Form) -> list[Form]:
        """The ways to write its error functions as the author's Phi or erfc, and 1 - gammainc as gammaincc."""
        algebra, special = self.algebra, self.normaliser.special
        for lower in (atom for atom in dict.fromkeys(form.atoms()) if atom.kind == "gammainc"):
            upper = algebra.replace(form, {lower: -special.opaque(ops.GammaIncC, *lower.data, sign=POSITIVE) + 1})
            if size(upper.tree()) < size(form.tree()):
                return [upper]
        atoms = (atom for rational in form.terms.values() for atom in rational.numerator.atoms if atom.kind == "erf")
        found = list(dict.fromkeys(atoms)) if self._style else []
        if not found or any(set(found) & set(rational.denominator.atoms) for rational in form.terms.values()):
            return []

        def written(atom: Atom, side: int) -> Form:
            argument = atom.data[0] * side
            if self._style == {ops.Erfc}:
                return (-special.opaque(ops.Erfc, argument, sign=POSITIVE) + 1) * side
            standard = argument * algebra.power(algebra.constant(2), algebra.constant(HALF))
            return (special.opaque(ops.NormalCdf, standard, sign=POSITIVE) * 2 - 1) * side

        sides = islice(product((1, -1), repeat=len(found)), MAX_RESTYLED)
        return [algebra.replace(form, dict(zip(found, map(written, found, each), strict=True))) for each in sides]

    def _as_normal_density(self, term: Form) -> Iterator[Expr]:
        """With its exponential written as phi, if the author uses phi or Phi."""
        [powers], algebra = term.terms, self.algebra
        exponent = next((power for base, power in powers if base.kind == "e"), None)
        if not (exponent and self._style - {ops.Erfc} and len(exponent.terms) == 1):
            return
        if (z := square_root(algebra, exponent * -2)) is not None:
            density = algebra.exp(exponent) * algebra.power(algebra.pi * 2, algebra.constant(-HALF))
            factor = Factor(ops.NormalPdf(shortest(self(z), self(-z))), algebra.one)
            yield self._product(term * density**-1, [factor])

    def over_one_bar(self, form: Form) -> Expr:
        """As a single fraction, unless that is much the longer."""
        if len(form.terms) != 1:
            return self(form)
        whole = self._product(form, absorbing=False)
        return whole if size(whole) <= 1.5 * size(self(form)) else self(form)

    def as_product(self, form: Form) -> Expr:
        return self._product(form) if len(form.terms) == 1 and form.value is None else self(form)

    def _choices(self, form: Form) -> Iterator[Expr]:
        if len(form.terms) > 1:
            yield ordered_sum([self(term) for term in form.summands()])
            if (common := self.common_factor(form)).value is None or abs(common.value or 1) != 1:
                inner = ordered_sum([self(term * common**-1) for term in form.summands()])
                yield self._product(common, [Factor(inner, self.algebra.one)])
            return
        [(powers, rational)] = form.terms.items()
        yield self._product(form)
        yield from self._as_normal_density(form)
        if any(atom.kind == "gamma" for atom in rational.atoms):
            yield self._product(form, shifting=True)
            yield from self._as_binomial(form, rational)
        longest = max((factor for factor, k in rational.factors()[1] if k == 1), key=len, default=None)
        if longest is not None and 1 < len(longest) <= MAX_COLLECTED:
            if not powers:
                yield from self._collected(rational)
            if (content := rational.factors()[0]) and (powers or rational.numerator.scaled(1 / content) != longest):
                part = Form.of(longest / rational.denominator)
                if not rational.is_polynomial and part != form and isinstance(self(part), ops.Add):
                    yield self._product(form * part**-1, [Factor(self(part), self.algebra.one)])

    def _as_binomial(self, term: Form, rational: Rational) -> Iterator[Expr]:
        """(j + k)!/(j!*k!), if the author uses binomial coefficients. Normal forms shift the arguments."""
        gamma = self.normaliser.special.gamma
        above, below = (
            [atom.data for atom in part.atoms if atom.kind == "gamma" and atom.data.is_integer and self._has_binomials]
            for part in (rational.numerator, rational.denominator)
        )
        for (b, c), a in product(combinations_with_replacement(below, 2), above):
            for j, k in product((b, b - 1), (c, c - 1)) if (b + c - a).value is not None else ():
                if self.algebra.sign(j + 1) == self.algebra.sign(k + 1) == POSITIVE:
                    binomial = Factor(ops.Binomial(self(j + k), shortest(self(j), self(k))), self.algebra.one)
                    yield self._product(term * gamma(j + 1) * gamma(k + 1) * gamma(j + k + 1) ** -1, [binomial])

    def common_factor(self, form: Form) -> Form:
        """What the terms share: a rational function, and the powers that all of them have."""
        ring = self.algebra.ring
        top, bottom, shared = ring.constant(0), ring.constant(0), None
        for powers, rational in form.terms.items():
            top, bottom = top.gcd(rational), bottom.gcd(rational.denominator)
            shared = powers if shared is None else shared & powers
        contents = {abs(rational.factors()[0]) for rational in form.terms.values()}
        return Form.of((top / bottom).scaled(contents.pop() if len(contents) == 1 else 1), shared or NO_POWERS)

    def _collected(self, rational: Rational) -> Iterator[Expr]:
        """As a sum: monomial by monomial, or gathered by the powers of one atom."""
        ring, bottom = self.algebra.ring, rational.denominator
        atoms = rational.numerator.atoms
        if logs := self._paired_logs(rational):
            yield logs
        special = [atom for atom in atoms if atom.kind in ("log", "erf", "erfc", "Phi", "polygamma", "atan")]
        for atom in special[:1] or sorted(atoms, key=lambda atom: len(rational.coefficients(atom)))[:MAX_CHOICES]:
            groups = [c * ring.variable(atom) ** k / bottom for k, c in enumerate(rational.coefficients(atom)) if c]
            if len(groups) > 1:
                yield ordered_sum([self(Form.of(group)) for group in reversed(groups)])

    def _paired_logs(self, rational: Rational) -> Expr | None:
        """c*log(a) - c*log(b) as c*log(a/b), and the rest."""
        ring = self.algebra.ring
        logs = [atom for atom in rational.numerator.atoms if atom.kind == "log" and isinstance(atom.tree, ops.Log)]
        slopes = {atom: c[1] for atom in logs if len(c := rational.coefficients(atom)) == 2}
        for slope in slopes.values():
            slope = slope if slope.leading > 0 else -slope
            group = {atom: 1 if other == slope else -1 for atom, other in slopes.items() if other in (slope, -slope)}
            if len(group) > 1 and not any(atom in slope.atoms for atom in logs):
                logarithm = total(ring, (self.algebra.form_of(atom) * k for atom, k in group.items()))
                weight = Form.of(slope / rational.denominator)
                is_subtracted = -1 in group.values() and isinstance(self(weight), ops.Neg)
                if 1 not in group.values() or is_subtracted:
                    logarithm, weight = -logarithm, -weight
                combined = Factor(build.log(self(self.algebra.exp(logarithm))), self.algebra.one)
                return ordered_sum([self._product(weight, [combined]), self(Form.of(rational) - weight * logarithm)])
        return None

    def polynomial(self, polynomial: Rational) -> Expr:
        """An irreducible one."""
        if len(polynomial) == 1 and polynomial.atoms and not (self._style and polynomial.atoms[0].kind == "erf"):
            return build.times(polynomial.leading, self._atom(polynomial.atoms[0]))
        form = Form.of(polynomial)
        if self._restyled(form):
            return self(form)
        monomials = [
            (c, sorted(monomial, key=lambda pair: self._place(pair[0]))) for c, monomial in polynomial.monomials()
        ]
        terms = [build.times(c, *(self._atom(atom) ** k for atom, k in monomial)) for c, monomial in monomials]
        if len(terms) == 2 and terms[1] is ONE and not polynomial.is_integer and size(terms[0]) > 1:
            terms.reverse()
        written = [self._written[form]] if form in self._written else []
        collected = self._collected(polynomial) if 2 < len(polynomial) <= MAX_COLLECTED else ()
        return shortest(*written, ordered_sum(terms), *collected)

    def _place(self, atom: Atom) -> tuple[bool, int]:
        """Names before functions, and otherwise as the author first mentioned them."""
        return atom.kind != "symbol", self._places.get(atom.tree, len(self._places) + atom.index)

    def _factor(self, polynomial: Rational, exponent: Form, absolute: bool = False) -> Factor:
        tree = self.polynomial(polynomial)
        return Factor(
            ops.Abs(tree) if absolute else tree, exponent, min(self._place(atom)[1] for atom in polynomial.atoms)
        )

    def _atom(self, atom: Atom) -> Expr:
        tree = atom.tree
        match atom.kind:
            case "sum":
                return ordered_sum([self(term) for term in sorted(atom.data.summands(), key=lambda t: size(self(t)))])
            case "gamma":
                return self._gamma(atom.data)
            case "log" if isinstance(tree, ops.LogGamma):
                return ops.LogGamma(self(atom.data.polynomial.atoms[0].data))
            case "log" if atom.data.kind == "plain":
                return build.log(self(Form.of(atom.data.polynomial)))
            case (
                "erf"
                | "atan"
                | "sin"
                | "cos"
                | "polygamma"
                | "floor"
                | "binomial"
                | "asin"
                | "besselk"
                | "besseli"
                | "Phi"
                | "erfc"
            ):
                return ops.operator(atom.kind)(*map(self, atom.data))
            case "word" if self._index is not None and len(atom.data) == 2 and isinstance(tree, ops.Mul):
                index = build.symbol(fresh_name(self._index.name, tree.free))
                vectors = [letter.tree for letter in (atom.data[0].T, atom.data[1]) if letter.kind != "ones"]
                entries = [ops.Entry(vector, index) for vector in vectors]
                body = entries[0] ** 2 if entries[1:] == entries[:1] else build.times(*entries)
                return ops.Sum(body, index, 1, vectors[0].rows)
        return tree

    def _gamma(self, argument: Form) -> Expr:
        if argument.is_integer and argument.terms[NO_POWERS].offset() == 1:
            return ops.Factorial(self(argument - 1))
        return ops.Gamma(self(argument))

    def _product(
        self, term: Form, extra: list[Factor] | None = None, absorbing: bool = True, shifting: bool = False
    ) -> Expr:
        """`absorbing` lets a difference take up a minus in front; `shifting` lets a Gamma function take up a factor."""
        algebra = self.algebra
        [(powers, rational)] = term.terms.items()
        rational, gammas = self._absorb_into_gammas(rational) if shifting else (rational, [])
        content, pairs = rational.factors()
        whole = dict(pairs)
        factors, exponential = [], ONE
        exponents = {(base.kind, base.polynomial): exponent for base, exponent in powers}
        for base, exponent in ordered(powers):
            polynomial = base.polynomial
            pair = exponents.get(("abs", polynomial)), exponents.get(("sign", polynomial))
            if pair[0] and pair[1] and ((pair[0] - pair[1]) * Fraction(1, 2)).is_integer:  # |P|**k * sign(P)**k
                factors += [self._factor(polynomial, exponent + whole.pop(polynomial, 0))] if base.kind == "abs" else []
            elif base.kind == "e":
                products, exponent = self._gamma_products(exponent)
                factors += products
                exponential = build.exp(self(exponent))
            elif base.kind == "sign" or polynomial.value is not None:
                tree, prime = self(Form.of(polynomial)), polynomial.value or 0
                while prime > 1 and exponent.value is None and not (content.numerator * content.denominator) % prime:
                    step = -1 if content.numerator % prime else 1
                    content, exponent = content / prime**step, exponent + step
                factors.append(Factor(tree if polynomial.value else ops.Sign(tree), exponent))
            elif base.kind == "abs":
                even = whole.get(polynomial, 0) // 2 * 2
                whole[polynomial] = whole.get(polynomial, 0) - even
                factors.append(self._factor(self._oriented(polynomial), exponent + even, absolute=True))
            else:
                flipped = whole.pop(-polynomial, 0)
                content *= (-1) ** (flipped % 2)
                factors.append(self._factor(polynomial, exponent + whole.pop(polynomial, 0) + flipped))
        for polynomial, k in whole.items():
            oriented = self._oriented(polynomial, spare_sign=absorbing and content < 0 and k % 2 == 1)
            content *= -1 if oriented != polynomial and k % 2 else 1
            factors += [self._factor(oriented, algebra.constant(k))] * bool(k)
        return product_tree(self, content, factors + gammas + (extra or []), exponential)

    def _gamma_products(self, exponent: Form) -> tuple[list[Factor], Form]:
        """Normal forms hold a product of Gamma functions as exp of a sum. These products, and the exponent's rest."""
        found = []
        for atom in dict.fromkeys(exponent.atoms()):
            match atom.tree, exponent.rational:
                case ops.Sum(ops.LogGamma(argument), index, lower, upper), Rational() as whole:
                    if power := (whole.coefficients(atom)[-1] / whole.denominator).value:
                        term = ops.Gamma(simplify(argument, Context()))
                        found.append(Factor(ops.Product(term, index, lower, upper), self.algebra.constant(power)))
                        exponent = exponent - self.algebra.form_of(atom) * power
        return found, exponent

    def _oriented(self, polynomial: Rational, spare_sign: bool = False) -> Rational:
        """P or -P: as it was written, else the positive one, else the one that absorbs a minus in front."""
        sign = self.algebra.polynomials.of(polynomial)
        if len(polynomial) == 1 or sign == POSITIVE or Form.of(polynomial) in self._written:
            return polynomial
        mixed = any(c < 0 for c, _ in polynomial.monomials())
        flip = Form.of(-polynomial) in self._written or within(sign, NONPOSITIVE)
        return -polynomial if flip or (spare_sign and mixed and sign & NEGATIVE) else polynomial

    def _absorb_into_gammas(self, rational: Rational) -> tuple[Rational, list[Factor]]:
        """z*Γ(z) is Γ(z + 1), and Γ(z)/(z - 1) is Γ(z - 1)."""
        ring, found = self.algebra.ring, []
        for factor, k in rational.factors()[1] if any(atom.kind == "gamma" for atom in rational.atoms) else ():
            atom = factor.atoms[0]
            if len(factor) > 1 or atom.kind != "gamma" or (z := atom.data.rational) is None or z.value is not None:
                continue
            rational = rational / factor**k
            for step in (1, -1):
                while True:
                    by = z if step == 1 else (z - ring.constant(1)) ** -1
                    absorbed = rational / by**k
                    if (
                        _degree(absorbed) >= _degree(rational)
                        or self.algebra.sign(Form.of(z) + min(step, 0)) != POSITIVE
                    ):
                        break
                    rational, z = absorbed, z + ring.constant(step)
            found.append(Factor(self._gamma(Form.of(z)), self.algebra.constant(k), self._place(atom)[1]))
        return rational, found

    def in_moments(self, form: Form) -> Expr:
        """With each E[X*Y] written back as Cov[X, Y] + E[X]*E[Y], if that is no longer."""
        algebra, values = self.algebra, {}
        for atom in dict.fromkeys(form.atoms()):
            rational = atom.data.rational if atom.kind == "E" else None
            if rational is not None and rational.is_polynomial and _degree(rational) == 2:
                pair = [each.tree for each in rational.atoms]
                moment = ops.Variance(*pair) if len(pair) == 1 else ops.Covariance(*pair)
                means = self.normaliser.scalar(ops.Expectation(pair[0]) * ops.Expectation(pair[-1]))
                values[atom] = algebra.atom("moment", atom, lambda: moment, self.normaliser.sign(moment)) + means  # noqa: B023
        if not values or (rational := form.rational) is None:
            return self(form)
        top, bottom = (algebra.replace(Form.of(part), values) for part in (rational.numerator, rational.denominator))
        return shortest(self(top * algebra.inverse(bottom)), self(form))

    def matrix(self, matrix: Matrix) -> Expr:
        if matrix.rows is ONE and matrix.cols is ONE:
            return self(matrix.terms.get((), self.algebra.zero))
        if not matrix.terms:
            return matrix.tree()
        words = list(matrix.terms)
        choices = [ordered_sum([self._scaled(c, word, matrix) for word, c in matrix.terms.items()])]
        if len(words) > 1:  # take out the first coefficient, or a letter that opens several words or closes all
            lead = matrix.terms[words[0]]
            if len(lead.terms) == 1 and lead.value not in (1, -1):
                inner = self.matrix(matrix.scaled(lead**-1))
                choices.append(self._product(lead, [Factor(inner, self.algebra.one)]))
            opening = max((word[0] for word in words if word), key=lambda first: sum(w[:1] == (first,) for w in words))
            inner_terms = {word[1:]: c for word, c in matrix.terms.items() if word[:1] == (opening,)}
            if len(inner_terms) > 1:
                others = Matrix(
                    matrix.rows, matrix.cols, {w: c for w, c in matrix.terms.items() if w[:1] != (opening,)}
                )
                opened = opening.tree * self.matrix(Matrix(opening.tree.cols, matrix.cols, inner_terms))
                choices.append(ordered_sum([self.matrix(others), opened]))
            if all(word and word[-1] is words[0][-1] for word in words):
                rest = Matrix(matrix.rows, words[0][-1].tree.rows, {w[:-1]: c for w, c in matrix.terms.items()})
                choices.append(self.matrix(rest) * words[0][-1].tree)
        return shortest(*choices)

    def _scaled(self, coefficient: Form, word: Word, matrix: Matrix) -> Expr:
        return scaled(self(coefficient), word_tree(word) if word else ops.Identity(matrix.rows))


def scaled(scalar: Expr, matrix: Expr) -> Expr:
    """A scalar times a matrix, with no matrix above a bar: (1/s)*A."""
    if isinstance(scalar, ops.Neg):
        return -scaled(scalar.operand, matrix)
    if isinstance(scalar, ops.Div) and matrix.has(ops.Mul, ops.Add):
        return ops.Mul(scalar, *(matrix.factors if isinstance(matrix, ops.Mul) and matrix.shape else (matrix,)))
    return scalar * matrix


def _degree(rational: Rational) -> int:
    return sum(rational.degrees)


def simplify(expr: Expr, context: Context, folded: frozenset[Expr] = frozenset()) -> Expr:
    """The formula presented afresh, or as it is if that is no longer."""
    try:
        normaliser = workspace(context.about(expr), folded)
        matrix = normaliser.matrix(expr)
    except Unproved:
        return expr
    return shortest(expr, Presenter(normaliser, expr).matrix(matrix))


def present_fact(fact: Expr, context: Context, folded: frozenset[Expr] = frozenset(), keep_sums: bool = False) -> Expr:
    """A relation as a person would state it: nu > 2 rather than nu/2 - 1 > 0. With `keep_sums`, nu - 2 > 0."""
    if not isinstance(fact, ops.Relation) or fact.left.shape or fact.has(ops.Infinity):
        return fact
    try:
        normaliser = workspace(context, folded)
        gap = normaliser.scalar(fact.left - fact.right).rational
    except Unproved:
        return fact
    if gap is None or gap.value is not None:
        return fact
    content, factors = gap.factors()
    core, flip = gap.ring.constant(1), content < 0
    for factor, k in factors:
        sign = normaliser.algebra.polynomials.of(factor)
        if sign in (POSITIVE, NEGATIVE) and len(factors) > 1:
            flip ^= sign == NEGATIVE and k % 2 == 1
        else:
            core = core * factor**k
    if not core.is_polynomial or core.value is not None:
        return fact
    present, core = Presenter(normaliser, fact), -core if flip else core
    if keep_sums:
        shown = present(Form.of(core))
        return type(fact)(0, shown.operand).mirrored() if isinstance(shown, ops.Neg) else type(fact)(shown, 0)
    core = core.scaled(1 / abs(core.leading)) if len(core.atoms) == 1 else core
    above = total(gap.ring, (Form.of(gap.ring.monomial(m)) * c for c, m in core.monomials() if c > 0))
    left, right = present(above), present(above - Form.of(core))
    balanced = type(fact)(left, right)
    return balanced if left.free else balanced.mirrored()
