"""The disk cache for compiled kernels and derivations.

Entries are machine code and pickles, so the folder is private to the user. An entry is written
under another name and then renamed, and carries a checksum: a reader sees all of it or nothing.
"""

import contextlib
import functools
import hashlib
import os
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import platformdirs

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def digest(*parts: object) -> str:
    """Return a key that changes with any of ``parts``."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@functools.cache
def file_digest(path: str) -> str:
    """Return a key that changes with the contents of a source file."""
    return digest(Path(path).read_bytes())


def load(key: str) -> bytes | None:
    """Return the entry stored under ``key``, or None if it is missing or damaged."""
    try:
        stored = (_folder() / key).read_bytes()
    except OSError:
        return None
    checksum, entry = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return entry if hashlib.sha256(entry).digest() == checksum else None


def store(key: str, entry: bytes) -> None:
    """Store ``entry`` if the folder can be written; without it, work is only repeated."""
    with contextlib.suppress(OSError):
        folder = _folder()
        with tempfile.NamedTemporaryFile(dir=folder, suffix=".part", delete=False) as part:
            part.write(hashlib.sha256(entry).digest() + entry)
        Path(part.name).replace(folder / key)


def _folder() -> Path:
    root = os.environ.get("GEOCLUST_CACHE_DIR") or platformdirs.user_cache_dir("geoclust")
    folder = Path(root) / _versions()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.name == "posix":
        status = folder.stat()
        if status.st_uid != os.getuid() or status.st_mode & 0o022:
            raise PermissionError(f"{folder} can be written by another user")
    return folder


@functools.cache
def _versions() -> str:
    return digest(sys.version, *map(version, ("numba", "llvmlite", "numpy", "sympy")))
