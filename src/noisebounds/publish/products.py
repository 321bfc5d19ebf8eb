"""Folders that a command makes: each appears whole, and replaces only the command's own files."""

import hashlib
import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from noisebounds.folders import NotReplacedError, keep_beside

_MANIFEST = ".noisebounds.json"


@contextmanager
def making(target: Path) -> Iterator[Path]:
    """An empty folder that takes the place of ``target`` if the block succeeds.

    Files that someone added to the old folder, or changed in it, are carried over.

    Raises:
        FileExistsError: At once, if ``target`` holds something and is not this program's.
        NotReplacedError: If ``target`` is in use. The new folder is kept beside it.
    """
    target = target.resolve()
    if (
        target.exists()
        and not (target / _MANIFEST).exists()
        and (target.is_file() or _files(target))
    ):
        raise FileExistsError(f"{target} was not made by noisebounds; move it or change --out")
    not_replaced = None
    with scratch_folder(target.parent) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        try:
            yield draft
        except NotReplacedError as error:  # another product's trouble; this one is whole
            not_replaced = error
        write_manifest(draft)
        try:
            _replace(target, draft)
        except PermissionError as error:
            own = keep_beside(draft, target, error)
            not_replaced = NotReplacedError(f"{not_replaced}\n{own}") if not_replaced else own
    if not_replaced:
        raise not_replaced


def _replace(target: Path, draft: Path) -> None:
    for name in foreign_files(target):
        kept = draft / name
        if kept.exists():
            kept = kept.with_stem(f"{kept.stem}.yours-{_digest(target / name)[:6]}")
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(target / name, kept, follow_symlinks=False)
    # Not into the scratch folder: were this run killed now, the next would clear it.
    old = target.with_name(f"{target.name}.old-{uuid4().hex[:6]}")
    if target.exists():
        target.rename(old)
    draft.rename(target)
    shutil.rmtree(old, ignore_errors=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A temporary folder in ``parent``. It is locked while in use, so others can clear it later."""
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent)
    folder = parent / f".making-{uuid4().hex[:8]}"
    with _cleared_afterwards(folder):
        folder.mkdir()
        yield folder


def clear_abandoned(parent: Path) -> None:
    """Remove the scratch folders of runs that were killed, and leave those of running ones."""
    for folder in {path.with_suffix("") for path in parent.glob(".making-*")}:
        with suppress(Timeout), _cleared_afterwards(folder):
            pass


@contextmanager
def _cleared_afterwards(folder: Path) -> Iterator[None]:
    lock = FileLock(folder.with_suffix(".lock"))
    lock.acquire(timeout=0)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        folder.with_suffix(".lock").unlink(missing_ok=True)


def write_manifest(folder: Path, *, leaving_out: Collection[str] = ()) -> None:
    """Record the folder's files as this program's."""
    ours = {name: digest for name, digest in digests(folder).items() if name not in leaving_out}
    (folder / _MANIFEST).write_text(json.dumps(ours), encoding="utf-8")


def foreign_files(folder: Path) -> set[str]:
    """The files that this program did not write, or that have changed since it did."""
    manifest = folder / _MANIFEST
    ours = json.loads(manifest.read_text(encoding="utf-8")) if manifest.exists() else {}
    return {name for name, digest in digests(folder).items() if ours.get(name) != digest}


def digests(folder: Path) -> dict[str, str]:
    """Of each file in the folder, however deep, by its path from there."""
    return {name: _digest(folder / name) for name in sorted(_files(folder))}


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return [path.relative_to(folder).as_posix() for path in paths if path.name != _MANIFEST]


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes() if path.is_file() else b"").hexdigest()[:16]
