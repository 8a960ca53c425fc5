"""Identities of matrices and of multivariate normal densities."""

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.kernel.matrix.blocks import grid
from derivant.notation import ops
from derivant.notation.build import block, exp, inverse, plus, probability, side_by_side
from derivant.tactics.factoring import Product, written_out
from derivant.tactics.normal_laws import law_of_affine, law_of_kernel, normal
from derivant.tactics.stationary import presented


def woodbury() -> Derivation:
    shapes = ["matrix A : n x n", "matrix C : k x k", "matrix U : n x k", "matrix V : k x n", "vector u, v : n"]
    d = Derivation(assume=shapes, title="The Woodbury identity")
    d.say("Every inverse written is taken to exist. We check the proposed inverse by multiplying out.")
    d.let("S", "inv(C) + V*inv(A)*U")
    d.start("(A + U*C*V)*(inv(A) - inv(A)*U*inv(S)*V*inv(A))")
    d.step("I + U*C*V*inv(A) - (U + U*C*V*inv(A)*U)*inv(S)*V*inv(A)", "multiply out")
    d.step("I + U*C*V*inv(A) - U*C*S*inv(S)*V*inv(A)", "take `U*C` out of the bracket, which leaves `S`")
    d.step("eye(n)", "cancel")
    proposed = d.formula("inv(A) - inv(A)*U*inv(S)*V*inv(A)")
    d.conclude(ops.Equal(d.formula("inv(A + U*C*V)"), proposed)).keep("inverse", proposed)

    d.section("Sherman and Morrison")
    d.claim(
        "inv(A + u*v.T) == inv(A) - inv(A)*u*v.T*inv(A)/(1 + v.T*inv(A)*u)",
        "with one column and one row, the inner inverse is a division",
    )

    d.section("Pushing through")
    d.start("U*(I + V*U)").step("U + U*V*U", "multiply out").step("(I + U*V)*U", "take `U` out on the right")
    d.conclude("inv(I + U*V)*U == U*inv(I + V*U)", lead="Multiplying by the two inverses gives")

    d.section("Determinants")
    d.start("det(A + U*C*V)").step("det(A)*det(I + inv(A)*U*C*V)", "take out `A`")
    d.step("det(A)*det(I + C*V*inv(A)*U)", "by Sylvester's identity the factors may be rotated")
    return d.step("det(A)*det(C)*det(S)", "take out `C`").conclude().record("determinant")


def multivariate_gaussian_product() -> Derivation:
    d = Derivation(assume=["vector x, a, b : p", "spd A, B : p"], title="The product of two multivariate Gaussians")
    x, a, product = map(d.formula, ("x", "a", "Normal(x | a, cov=A)*Normal(x | b, cov=B)"))
    mean, covariance = law_of_kernel(product, x, d.context).args
    covariance = d.let("C", covariance)
    combined = ops.Density(x, normal(d.let("c", d.names.used(mean)), covariance))
    # The first factor is symmetric in x and a, so what is left is the law of x plus noise, taken at a.
    noise = ops.Symbol(*x.args, data="e")
    errors = normal(ops.Zero(x.rows, 1), product.args[0].args[1].args[1])
    height = ops.Density(a, law_of_affine(x + noise, {noise: errors, x: product.args[1].args[1]}, d.context, d.names))
    before, after = (Product.of(written_out(line)) for line in (product, height * combined))
    front = Product(before.powers).tree(lambda k: presented(k, d.context))

    d.start(product).step(side_by_side(front, exp(plus(*before.exponents))), "write out the densities")
    d.step(
        side_by_side(front, exp(plus(*after.exponents))),
        "complete the square in `x`; Woodbury's identity gives the first term",
    )
    d.step(written_out(height * combined), "share out the constant, since `det(A)*det(B) == det(A + B)*det(C)`")
    d.step(height * combined, "these are two normal densities, and the first is free of `x`").conclude()
    return d.keep("mean", d.formula("c")).keep("covariance", covariance).keep("constant", height)


def gaussian_conditioning() -> Derivation:
    shapes = ["vector x, a : p", "vector y, b : q", "spd A : p", "spd B : q", "matrix C : p x q"]
    d = Derivation(assume=shapes, title="Conditioning a normal vector")
    x, y, sigma = d.formula("x"), d.formula("y"), d.let("Sigma", "[[A, C], [C.T, B]]")
    d.say("Let `x` and `y` be jointly normal, with means `a` and `b` and the covariance").display(sigma)
    d.assume("spd Sigma")
    cells = [[presented(cell, d.context) for cell in row] for row in grid(inverse(sigma))]
    d.let("S", inverse(cells[1][1]))
    d.start(inverse(sigma)).step(
        block([[d.names.used(cell) for cell in row] for row in cells]),
        "invert by blocks; `S` is the Schur complement of `A`",
    )
    applying.simplified(d.start("det(Sigma)"), "likewise")

    joint, marginal = d.formula("Normal([x, y] | [a, b], cov=Sigma)"), d.formula("Normal(x | a, cov=A)")
    mean, covariance = law_of_kernel(joint, y, d.context).args
    conditional = ops.Density(y, normal(d.let("m", d.names.used(mean)), d.names.used(covariance)))
    d.start(joint / marginal, "divide the joint density by that of `x`", probability([y], [x]))
    d.step(
        written_out(marginal * conditional) / marginal,
        "with the inverse and the determinant above, the joint density splits",
    )
    d.step(conditional, "cancel the density of `x`").conclude()
    return d.keep("mean", d.formula("m")).keep("covariance", conditional.args[1].args[1]).record("density")
