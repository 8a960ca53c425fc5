"""The examples, and the Python and the commands in the manual, all run."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from derivant.cli import main
from derivant.kernel.analysis.axioms import AXIOMS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text, names = page.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^```(python|console)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for command in re.findall(r"^\$ derivant (.*)", code, re.M):
            assert main(shlex.split(command, comments=True)) == ("# exits 1" in command), command
    for target in re.findall(r"\]\(([\w./-]+)[)#]", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_script(script, capsys):
    runpy.run_path(str(script))
    assert "steps are proved" in capsys.readouterr().out


@pytest.mark.parametrize("model", sorted((ROOT / "examples").glob("*.model")), ids=lambda path: path.name)
def test_model_is_derived_and_its_page_is_proved_again(model):
    assert main(["derive", str(model), "--out", "page.tex"]) == 0
    assert main(["check", "--strict", "page.tex"]) == 0


def test_the_manual_lists_every_axiom():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src/derivant/kernel").rglob("*.py"))
    lines = re.findall(r"^(?:.*(?:axioms\.(?:add|update)|inferred|_concluded)\(|[A-Z_, ]+ = \").*", source, re.M)
    named = re.findall(r'"((?:the|change|differentiation) [^"{]+|[A-Z]\w+\'s? [^"]+)"', "\n".join(lines))
    manual = (ROOT / "docs" / "proved.md").read_text(encoding="utf-8")
    assert len(named) > 20
    assert [title for title in {*named, *(axiom.title for axiom in AXIOMS.values())} if title not in manual] == []
