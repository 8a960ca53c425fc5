"""Plate diagrams, and the example notebook."""

from xml.etree import ElementTree

import pytest

import derivant as dv
from derivant.errors import DerivantError
from derivant.render.book import compile_book
from derivant.render.tex import document

GROUPS = r"""
write s as \sigma^2
positive a, b
s ~ InvGamma(a, scale=b)
mu ~ Normal(0, var=s)
theta[i] ~ Normal(mu, var=1) for i in 1..m
beta[j] ~ Normal(0, var=1) for j in 1..n
y[i, j] ~ Normal(theta[i] + beta[j] + mu, var=s) for i in 1..m, j in 1..n
observe y
"""


def test_each_variable_lies_in_just_its_own_plates():
    _, *shapes = ElementTree.fromstring(dv.Model(GROUPS).diagram())
    labelled = list(zip(shapes, ("".join(shape.itertext()) for shape in shapes[1:]), strict=False))
    plates = [(rect, size) for rect, size in labelled if rect.tag.endswith("rect")]
    circles = {name: circle for circle, name in labelled if circle.tag.endswith("circle")}

    def holds(rect, circle):
        offsets = (
            (float(circle.get(f"c{x}")) - float(rect.get(x)), size) for x, size in (("x", "width"), ("y", "height"))
        )
        return all(0 < offset < float(rect.get(size)) for offset, size in offsets)

    found = {name: "".join(size for rect, size in plates if holds(rect, circle)) for name, circle in circles.items()}
    assert found == {"σ²": "", "μ": "", "θi": "m", "βj": "n", "yij": "mn"}
    assert [name for name, circle in circles.items() if circle.get("fill") != "#fff"] == ["yij"]
    assert sum(shape.tag.endswith("path") for shape in shapes) == 6


def test_the_tikz_picture_compiles(engine):
    model = dv.Model(GROUPS)
    assert compile_book(engine, {"book.tex": document(model.diagram("tikz"), ["tikz"])})[0].startswith(b"%PDF")
    with pytest.raises(DerivantError, match="svg or tikz"):
        model.diagram("png")


def test_a_plate_stands_between_the_parents_that_point_into_it():
    lines = "w ~ Beta(1, 1)\nmu[k] ~ Normal(0, var=1) for k in 1..K\nz[i] ~ Bernoulli(w) for i in 1..n\n"
    model = dv.Model(lines + "y[i] ~ Normal(z[i]*mu[1], var=1) for i in 1..n\nobserve y")
    circles = (shape for shape in ElementTree.fromstring(model.diagram()) if shape.tag.endswith("circle"))
    w, mu, z, _ = (float(circle.get("cx")) for circle in circles)
    assert w < z < mu
