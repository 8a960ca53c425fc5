from pathlib import Path

import pytest

from derivant.errors import DerivantError
from derivant.render.files import MANIFEST, write_file, write_folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != MANIFEST}


def test_our_own_files_are_replaced_and_others_left(tmp_path):
    (tmp_path / "notes.tex").write_text("mine")
    write_folder(tmp_path, {"a.tex": "1", "b.tex": "1"})
    write_folder(tmp_path, {"a.tex": "2"})
    write_folder(tmp_path, {"b.tex": "3"})
    assert contents(tmp_path) == {"notes.tex": "mine", "a.tex": "2", "b.tex": "3"}


@pytest.mark.parametrize("ours_at_first", [False, True])
def test_nothing_is_written_if_one_file_is_the_users(tmp_path, ours_at_first):
    if ours_at_first:
        write_folder(tmp_path, {"b.tex": "1"})
    (tmp_path / "b.tex").write_text("mine")
    with pytest.raises(DerivantError, match=r"will not overwrite .*b\.tex"):
        write_folder(tmp_path, {"a.tex": "2", "b.tex": "2"})
    assert contents(tmp_path) == {"b.tex": "mine"}


def test_converted_line_ends_are_not_an_edit(tmp_path):
    write_folder(tmp_path, {"a.tex": "1\n"})
    (tmp_path / "a.tex").write_bytes(b"1\r\n")
    write_folder(tmp_path, {"a.tex": "2\n"})
    assert contents(tmp_path) == {"a.tex": "2\n"}


@pytest.mark.parametrize("text", ["mine", "[]", '{"written by derivant": 1}'])
def test_a_strange_manifest_is_left_alone(tmp_path, text):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(DerivantError, match="not derivant's record"):
        write_folder(tmp_path, {"a.tex": "1"})
    assert (tmp_path / MANIFEST).read_text() == text


def test_an_interrupted_run_leaves_whole_files_and_can_be_repeated(tmp_path, monkeypatch):
    write_folder(tmp_path, {"a.tex": "old", "b.tex": "old"})
    write_bytes = Path.write_bytes

    def interrupted(path, data):
        if data == b"second":
            write_bytes(path, data[:3])
            raise KeyboardInterrupt
        write_bytes(path, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "write_bytes", interrupted)
        write_folder(tmp_path, {"a.tex": "first", "b.tex": "second"})
    assert contents(tmp_path) == {"a.tex": "first", "b.tex": "old"}
    write_folder(tmp_path, {"a.tex": "new", "b.tex": "new"})
    assert contents(tmp_path) == {"a.tex": "new", "b.tex": "new"}


def test_a_failure_names_the_file(tmp_path):
    with pytest.raises(DerivantError, match=r"cannot write .*page\.tex"):
        write_file(tmp_path / "missing" / "page.tex", "1")
