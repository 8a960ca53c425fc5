"""`list`, `show` and `build`, over a catalogue of hand-made pages."""

import json

import pytest

from derivant import Derivation, catalog
from derivant.cli import main
from derivant.render import tex
from derivant.render.formats import render


@pytest.fixture(autouse=True)
def entries(monkeypatch, pages, tmp_path):
    listed = {"student": "a predictive", "matrices": "some algebra"}
    monkeypatch.setattr(catalog, "ENTRIES", listed)

    def derive(name):
        derivation = type("Fixed", (Derivation,), {"page": pages[name]})()
        derivation._blocks = list(pages[name].blocks)
        return derivation

    monkeypatch.setattr(catalog, "derive", derive)
    monkeypatch.chdir(tmp_path)
    return listed


def test_list(capsys):
    assert main(["list"]) == 0
    assert capsys.readouterr().out == "student   a predictive\nmatrices  some algebra\n"


@pytest.mark.parametrize(("name", "status", "code"), [("student", "proved", 0), ("long", "refuted", 1)])
def test_show(capsys, name, status, code):
    assert main(["show", name, "--format", "json"]) == code
    assert json.loads(capsys.readouterr().out)["status"] == status


def test_build_without_tex(capsys, monkeypatch, tmp_path, pages):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["build"]) == 0
    out = capsys.readouterr().out
    assert "student     4 steps  proved" in out
    assert "no PDF was made" in out
    assert {path.name for path in tmp_path.glob("book/[!.]*")} == {
        "student.tex",
        "matrices.tex",
        "book.tex",
        "book.html",
    }
    assert (tmp_path / "book/student.tex").read_text(encoding="utf-8") == render(pages["student"], "tex")


def test_build_fails_if_a_step_is_not_proved(entries):
    entries["long"] = "has a refuted step"
    assert main(["build", "--no-pdf"]) == 1


def test_build_keeps_the_users_file(capsys, tmp_path):
    (tmp_path / "book.tex").write_text("my thesis")
    assert main(["build", "--out", ".", "--no-pdf"]) == 2
    assert "will not overwrite book.tex" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my thesis"]


def test_build_writes_the_pdf(engine, entries, tmp_path):
    del entries["matrices"]
    assert main(["build", "--out", "a/b"]) == 0
    assert (tmp_path / "a/b/book.pdf").read_bytes().startswith(b"%PDF")


def test_build_with_a_tex_that_lacks_a_package(engine, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(tex, "packages", lambda _: ["amsmath", "not-installed"])
    assert main(["build"]) == 0
    assert "lacks not-installed.sty" in capsys.readouterr().out
    assert (tmp_path / "book/book.html").exists() and not (tmp_path / "book/book.pdf").exists()


def test_a_page_as_pdf(engine, tmp_path):
    assert main(["integrate", "x", "x", "0", "1", "--out", "page.pdf"]) == 0
    assert (tmp_path / "page.pdf").read_bytes().startswith(b"%PDF")
