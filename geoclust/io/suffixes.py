"""The one table of file suffixes, which readers and writers share."""

from enum import Enum
from pathlib import Path


class Format(Enum):
    """A file format, whose value is its suffixes."""

    CSV = (".csv",)
    TSV = (".tsv",)
    TEXT = (".txt",)
    JSON = (".json",)
    NPY = (".npy",)
    NPZ = (".npz",)
    TPS = (".tps",)
    TOML = (".toml",)
    PICTURE = (".png", ".svg", ".pdf")
    UNSUPPORTED = (".xlsx", ".xls", ".ods", ".parquet", ".mat", ".h5", ".pkl", ".gz", ".zip")
    """Those that users may try, and that are neither read nor written."""


def suffix(path: str | Path) -> str:
    """Return the extension of a file, in lower case."""
    return Path(path).suffix.lower()


def format_of(path: str | Path) -> Format | None:
    """Return the format that a file's suffix stands for, if any."""
    return next((known for known in Format if suffix(path) in known.value), None)
