"""What objects show of themselves in a notebook."""

import json
from pathlib import Path
from xml.etree import ElementTree

import derivant as dv

EXAMPLES = Path(__file__).parents[2] / "examples"


def words(thing):
    return " ".join(ElementTree.fromstring(f"<body>{thing._repr_html_()}</body>").itertext())


def test_the_notebook_runs_and_each_cell_displays(monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    notebook, names, shown = json.loads(Path("normal_mean.ipynb").read_text(encoding="utf-8")), {}, []
    for *body, last in (cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code"):
        exec("".join(body), names)
        shown.append(eval(last, names))
    model, posterior, law, verdict, report, fit, run = shown
    assert "<svg" in model._repr_html_()
    assert "checked" not in words(model)
    assert all("<math" in each._repr_html_() for each in (posterior, law, verdict, report))
    assert f"{13.2 / 3.01:.7g}" in words(law)
    assert "σ" in words(law)
    assert "slope 1.005714" in words(fit)
    assert "2000 draws in 4 chains" in words(run)


def test_a_refutation_shows_its_point():
    assert "x = -1" in words(dv.prove("sqrt(x**2) == x"))


def test_users_text_stays_text(tmp_path):
    label = "<img src=x onerror=alert(1)> $a$"
    fit = dv.regress([[1, 0], [1, 1], [1, 3]], [1, 2, 5], names=["1", label])
    (paper := tmp_path / "paper.tex").write_text(r"\[ a = \text{<b>x</b>} \unknown{<i>} \]", encoding="utf-8")
    assert label in words(fit)
    assert "mathjax_ignore" in fit._repr_html_()
    assert "&lt;b&gt;" in (shown := dv.check_file(paper)._repr_html_())
    assert "<b>" not in shown
    assert "<i>" not in shown
