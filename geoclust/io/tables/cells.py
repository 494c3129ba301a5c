"""What the text of one cell or one column name means."""

import re
import unicodedata

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][+-]?\d+)?")
# 1,234 and 1.234 are each a fraction in one country and a whole number in another.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}
_DECORATED = re.compile(
    r"[(<>~$€£¥] ?-?\d[\d., ]*\)?|-?\d[\d., ]*[%€°-]|-?\d+[.,]\d+ ?[^\d.,]{1,4}"
)
_MISSING = re.compile(r"|n/?a|n\.a\.|nan|null|none|missing|[-.?]+|#.*[!?a]|[+-]?inf(inity)?", re.I)
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def is_number(cell: str) -> bool:
    """Return whether a cell is a plain number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(_plain(cell)))


def resembles_number(cell: str) -> bool:
    """Return whether a cell is meant as a number, even with a unit or marks between thousands."""
    cell = _plain(cell)
    return any(form.fullmatch(cell) for form in (_NUMBER, _DECORATED, *_GROUPED.values()))


def is_missing(cell: str) -> bool:
    """Return whether a cell is empty, or is one of the usual ways to say that it has no value."""
    return bool(_MISSING.fullmatch(cell))


def proves_mark(cell: str, mark: str) -> bool:
    """Return whether a cell is a number in which ``mark`` can only be the decimal mark."""
    return mark in cell and is_number(cell) and not _AMBIGUOUS.fullmatch(_plain(cell))


def to_number(cell: str, mark: str = ".", thousands: bool = False) -> float:
    """Return the number in a cell whose decimal mark is ``mark``, or NaN if it holds none."""
    cell, other = _plain(cell), "," if mark == "." else "."
    if thousands and _GROUPED[mark].fullmatch(cell):
        cell = re.sub(f"[{other} ']", "", cell)
    if other in cell or not _NUMBER.fullmatch(cell):
        return float("nan")
    return float(cell.replace(",", "."))


def why_not_number(cell: str) -> str:
    """Return the reason, and the remedy, for a cell that `to_number` refused."""
    plain = _plain(cell)
    if not plain:
        return "the cell is empty; fill it in, or delete the row"
    if _AMBIGUOUS.fullmatch(plain):
        return f"{cell!r} is ambiguous; name the decimal mark with --decimal . or --decimal ,"
    if any(form.fullmatch(plain) for form in _GROUPED.values()):
        return f"{cell!r} has marks between thousands; name the decimal mark with --decimal"
    if is_number(plain) and not re.search("[eE]", plain):
        return f"{cell!r} has another decimal mark than the rest; use one, and name it (--decimal)"
    return f"{cell!r:.60} is not a finite number; correct it, or delete the row"


def as_text(cell: str) -> str:
    """Return a cell with a leading apostrophe if a spreadsheet would run it as a formula."""
    is_formula = not cell.isalnum() and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
