"""Identities of matrices and of multivariate normal densities."""

from __future__ import annotations

from derivant import forms, work
from derivant.derivation.derivation import Derivation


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
    d.conclude(f"inv(A + U*C*V) == {proposed}").keep("inverse", proposed)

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
    product = "Normal(x | a, cov=A)*Normal(x | b, cov=B)"
    mean, covariance = forms.normal_of_kernel(d, product, "x").parameters
    covariance = d.let("C", covariance)
    mean = d.let("c", forms.in_names(d, mean))
    because = "; Woodbury's identity gives the first term", ", since `det(A)*det(B) == det(A + B)*det(C)`"
    height = work.combine_normals(d.start(product), product, "Normal(x | c, cov=C)", because)
    theorem = d.conclude().theorem
    return d.keep("mean", mean, theorem).keep("covariance", covariance, theorem).keep("constant", height, theorem)


def gaussian_conditioning() -> Derivation:
    shapes = ["vector x, a : p", "vector y, b : q", "spd A : p", "spd B : q", "matrix C : p x q"]
    d = Derivation(assume=shapes, title="Conditioning a normal vector")
    d.let("Sigma", "[[A, C], [C.T, B]]")
    d.say("Let `x` and `y` be jointly normal, with means `a` and `b` and the covariance").display("Sigma")
    cells = forms.blocks(d.assume("spd Sigma"), "inv(Sigma)")
    d.let("S", forms.simplified(d, f"inv({cells[1][1]})"))
    d.start("inv(Sigma)").step(
        str([[forms.in_names(d, cell) for cell in row] for row in cells]),
        "invert by blocks; `S` is the Schur complement of `A`",
    )
    work.simplify(d.start("det(Sigma)"), "likewise")

    joint, marginal = d.formula("Normal([x, y] | [a, b], cov=Sigma)"), d.formula("Normal(x | a, cov=A)")
    mean, covariance = (forms.in_names(d, part) for part in forms.normal_of_kernel(d, joint, "y").parameters)
    mean = d.let("m", mean)
    conditional = forms.density(d, "y", forms.normal(d, mean, covariance))
    d.start(joint / marginal, "divide the joint density by that of `x`", "p(y | x)")
    d.step(
        forms.written_out(d, marginal * conditional) / marginal,
        "with the inverse and the determinant above, the joint density splits",
    )
    theorem = d.step(conditional, "cancel the density of `x`").conclude().theorem
    return d.keep("mean", mean, theorem).keep("covariance", covariance, theorem).record("density")
