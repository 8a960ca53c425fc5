"""The examples, and the Python and the commands in the manual, all run."""

import doctest
import re
import runpy
import shlex
import shutil
import unicodedata
from pathlib import Path

import pytest

from derivant import prove
from derivant.cli import main
from derivant.kernel.analysis.axioms import AXIOMS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, capsys):
    """A block with a name after its language is a file. In what a command is shown to print, ... is anything."""
    text, names = page.read_text(encoding="utf-8"), {}
    for language, file, code in re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", text, re.M | re.S):
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert not doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed
            names = session.globs
        elif language == "console":
            for command, shown in re.findall(r"^\$ derivant (.*)\n((?:(?!\$ ).*\n)*)", code, re.M):
                capsys.readouterr()
                assert main(shlex.split(command, comments=True)) == ("# exits 1" in command), command
                printed = unicodedata.normalize("NFC", capsys.readouterr().out)
                assert not shown or doctest.OutputChecker().check_output(shown, printed, LOOSELY), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        file = page.parent / (target or page.name)
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_examples_of_limits_are_still_out_of_reach():
    claims = re.findall(r"\| `(.*[=>]=.*)` \|$", (ROOT / "docs" / "limits.md").read_text(encoding="utf-8"), re.M)
    assume = ["positive integer n", "random X, Y"]
    assert len(claims) > 5
    assert {prove(claim.replace("\\|", "|"), assume).status for claim in claims} <= {"tested", "undecided"}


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
