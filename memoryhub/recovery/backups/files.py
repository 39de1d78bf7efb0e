"""Write a backup so that its name never points at half of one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memoryhub.recovery.backups.manifest import BackupError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a private draft, which takes the place of `path` once it is whole and on disk."""
    if path.exists() and not path.is_file():
        raise BackupError(f"Cannot write {path}: it is not an ordinary file.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".memoryhub-draft-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            yield draft
            _flush(draft)
            draft.replace(path)
        _flush(path.parent)
    except OSError as error:
        raise BackupError(f"Cannot write {path}: {error.strerror}.") from error


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
