import json
import subprocess
import sys

import pytest

from derivant.cli import main

TRUE, FALSE, OPEN = r"\[ a + a = 2a \]", r"\[ (a+b)^2 = 2(b+a)^2 \]", r"\[ x^2 - x = 6 + y \]"


@pytest.mark.parametrize(
    ("text", "plain", "strict"),
    [
        (TRUE, 0, 0),
        (TRUE + FALSE, 1, 1),
        (TRUE + OPEN, 0, 1),
        (TRUE + r"\[ \sqrt{s^2} = s \]", 0, 1),
        (TRUE + r"\[ 2a = \mystery \]", 0, 1),
        (f"{TRUE}\n% derivant: skip\n{FALSE}", 0, 0),
        (r"\[ f(x) = x^2 \]", 1, 1),
        ("", 1, 1),
        ("% derivant: nonsense", 2, 2),
    ],
)
def test_exit_status(write, text, plain, strict):
    path = str(write(text))
    assert (main(["check", path]), main(["check", "--strict", path])) == (plain, strict)


def test_a_refutation_prints_as_a_compilers_error(write, capsys):
    path = write(f"{TRUE}\n{FALSE}")
    main(["check", str(path)])
    heading, source, point, left, right, summary = capsys.readouterr().out.splitlines()
    assert heading == f"{path}:2: refuted: the sides differ by a factor of 2"
    assert source == f"     2 | {FALSE}"
    assert "at a = " in point
    assert float(right.split()[-1]) == 2 * float(left.split()[-1])
    assert summary.startswith("2 links: 1 proved, 0 tested, 1 refuted, 0 undecided, 0 definition, 0 conditional")


def test_a_bad_file_does_not_hide_the_others(write, capsys):
    path = write(FALSE)
    assert main(["check", str(path.with_name("missing.tex")), str(path.parent), "--json"]) == 2
    output = capsys.readouterr()
    report = json.loads(output.out)
    assert "missing.tex" in output.err
    assert (report["passed"], report["summary"]["refuted"], report["links"][0]["line"]) == (False, 1, 1)


def test_a_documents_text_cannot_end_an_annotation(write, capsys):
    main(["check", "--format", "github", str(write(FALSE + "\n\\[ 2a = \\text{50\\% of a} \\]", "a,b.tex"))])
    error, warning, _ = capsys.readouterr().out.splitlines()
    assert error.startswith("::error file=")
    assert "a%2Cb.tex,line=1," in error
    assert "factor of 2%0Aat a = " in error
    assert warning.startswith("::warning ")
    assert "50\\%25 of a" in warning


def run_pytest(folder, *options):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout


def test_the_plugin_makes_a_test_of_each_chain(write):
    write(f"{TRUE}\n{FALSE}\n{OPEN}", "paper/main.tex")
    write(FALSE, "other.tex")
    folder = write("[pytest]\nderivant_files = paper/**/*.tex\n", "pytest.ini").parent
    output = run_pytest(folder)
    assert "1 failed, 1 passed, 1 skipped" in output
    assert "main.tex:2: refuted" in output
    assert "3 failed, 1 passed" in run_pytest(folder, "--derivant", "--derivant-strict")


def test_the_plugin_checks_every_format(write):
    displays = ("$$ a + a = 2a $$", "$$ (a+b)^2 = a^2 + b^2 $$")
    for suffix in ("tex", "md", "Rmd", "qmd"):
        write("\n\n".join(displays), f"notes.{suffix}")
    cells = [{"cell_type": "markdown", "source": [text]} for text in displays]
    output = run_pytest(write(json.dumps({"cells": cells}, indent=1), "notes.ipynb").parent, "--derivant")
    assert "5 failed, 5 passed" in output and "refuted: in cell 2" in output


def test_the_plugin_does_not_pass_on_a_pattern_that_matches_nothing(write):
    write("def test(): assert 1 + 1 == 2", "test_other.py")
    folder = write("[pytest]\nderivant_files = papr/*.tex\n", "pytest.ini").parent
    assert "passed" not in run_pytest(folder)


def test_the_plugin_does_nothing_until_it_is_turned_on(write):
    write(FALSE)
    heavy = "{'derivant.documents', 'derivant.notation', 'flint', 'pylatexenc', 'sympy'}"
    test = "from sys import modules\ndef test(): assert 'derivant.pytest_plugin' in modules; "
    test += f"assert not {heavy} & modules.keys()"
    assert "1 passed in" in run_pytest(write(test, "test_light.py").parent)


@pytest.mark.parametrize("listed", ["paper/main.Rmd", "./paper/*.Rmd", "paper", "build/main.tex", "*.tex"])
def test_the_plugin_reaches_listed_files_outside_testpaths(write, listed):
    write(FALSE, "paper/main.Rmd")
    write(FALSE, "build/main.tex")
    write("def test(): assert 1 + 1 == 2", "tests/test_other.py")
    folder = write(f"[pytest]\ntestpaths = tests\nderivant_files = {listed}\n", "pytest.ini").parent
    assert "1 failed, 1 passed" in run_pytest(folder)


def test_a_formula_of_a_markdown_page_opens_no_block(capsys):
    main(["show", "normal-mle", "--format", "md"])
    formulas = capsys.readouterr().out.split("$$")[1::2]
    assert any("> 0" in formula for formula in formulas)
    assert not any("\n>" in formula for formula in formulas)
