"""Writing files so that none is ever half written, and none of the user's is lost."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from derivant.errors import DerivantError

MANIFEST = ".derivant-build.json"


def write_file(path: Path, content: str | bytes, inputs: Iterable[Path] = ()) -> None:
    """The file changes in one move or not at all, and never if it is one of the `inputs`, by whatever name or link.

    Text is UTF-8 with Unix line ends on every system.
    """
    data = _encoded(content)
    try:
        if path.exists() and not path.is_file():  # a device or a pipe is written to, never replaced
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        if target.exists():
            _require_replaceable(path, target, inputs)
        draft = target.with_name(f".derivant-{uuid4().hex}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DerivantError(f"cannot write {path}: {error.strerror}") from None


def _require_replaceable(path: Path, target: Path, inputs: Iterable[Path]) -> None:
    for source in inputs:
        if target.samefile(source):
            raise DerivantError(f"will not write {path}: that would replace the input {source}")
    if not os.access(target, os.W_OK):  # a move would not ask
        raise DerivantError(f"cannot write {path}: it is read-only")


def write_folder(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write all these files, or none if that would replace one that is not ours.

    A file is ours if the folder's manifest records its digest, so one that has been edited since is the user's.
    """
    known = _read_manifest(folder / MANIFEST)
    new = {name: _digest(_encoded(content)) for name, content in files.items()}
    found = {name: _digest_of(folder / name) for name in files if os.path.lexists(folder / name)}
    if foreign := [name for name, digest in found.items() if digest not in (new[name], *known.get(name, ()))]:
        raise DerivantError(
            f"will not overwrite {', '.join(str(folder / name) for name in foreign)}: not written by derivant, "
            "or edited since (move it away, or choose another --out)"
        )
    folder.mkdir(parents=True, exist_ok=True)
    # Old and new both count as ours meanwhile, so a run that was interrupted can simply be repeated.
    _write_manifest(folder, known | {name: [digest, found.get(name, digest)] for name, digest in new.items()})
    for name, content in files.items():
        if found.get(name) != new[name]:
            write_file(folder / name, content)
    _write_manifest(folder, known | {name: [digest] for name, digest in new.items()})


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _digest(data: bytes) -> str:
    """Blind to line ends, which Git may convert."""
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def _digest_of(path: Path) -> str:
    return _digest(path.read_bytes()) if path.is_file() and not path.is_symlink() else "not a file"


def _read_manifest(path: Path) -> dict[str, list[str]]:
    if not os.path.lexists(path):
        return {}
    try:
        return {name: list(digests) for name, digests in json.loads(path.read_bytes())["written by derivant"].items()}
    except (ValueError, TypeError, KeyError, AttributeError):
        raise DerivantError(f"{path} is not derivant's record of what it wrote: move it away") from None


def _write_manifest(folder: Path, digests: Mapping[str, list[str]]) -> None:
    write_file(folder / MANIFEST, json.dumps({"written by derivant": digests}, indent=1, sort_keys=True) + "\n")
