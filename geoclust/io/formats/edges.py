"""Graphs from edge lists: two nodes and perhaps a weight on each line."""

import dataclasses
import logging
import re
from pathlib import Path
from typing import Any

import networkx as nx

from geoclust.errors import InputError, listed
from geoclust.inputs.names import name_key
from geoclust.io.files import Source, read_text, title
from geoclust.io.settings import Dialect
from geoclust.io.tables.cells import is_number
from geoclust.io.tables.groups import labels_in
from geoclust.io.tables.records import Row, find_separator, sample
from geoclust.io.tables.table import Table

_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2"))
_END_NAME = re.compile(r"[uvij]|(node|vertex|source|target|from|to|start|end|origin|dest).*")
_WEIGHTS = ("weight", "length", "distance", "cost")
# networkx.write_edgelist ends each line with a dictionary.
_ATTRIBUTES = re.compile(r"\{('[^{}\n]*)?\} *$", re.M)
_WEIGHT = re.compile(r"'weight': (?:np\.\w+\()?([^,)]+)")
# A node may be called #tag, so a comment has a space after its mark.
_COMMENT = re.compile(r"^[#%]+([ \t].*)?$", re.M)


def read_graph(source: Source, dialect: Dialect, weight: str = "weight") -> Any:
    """Return an undirected graph whose nodes are named as typed, with lengths as ``weight``."""
    text = _COMMENT.sub("", read_text(source, dialect.encoding))
    text = _ATTRIBUTES.sub(_length_among_attributes, text)
    table = Table(text, title(source), _with_header(text, dialect), sum(_ENDS, ()))
    if len(table.names) < 2:
        raise InputError(f"{table.name} is not an edge list, which has two nodes on each line.")
    ends = next((table.find_all(pair) for pair in _ENDS if all(map(table.matching, pair))), [0, 1])
    column = _weight_column(table, ends, weight)
    for end in ends:
        labels_in(table, end)
    table.refuse_totals([])
    lengths = [1.0] * len(table) if column is None else table.amounts(column).tolist()
    graph = nx.Graph(source=origin(source))
    for row, (a, b, length) in enumerate(zip(*map(table.text, ends), lengths, strict=True)):
        if column is not None and graph.has_edge(a, b) and graph[a][b][weight] != length:
            raise table.error(row, column, f"the edge {a} to {b} already has another length")
        graph.add_edge(a, b, **{weight: length})
    between = listed([table.names[j] for j in ends])
    measure = "length 1" if column is None else f"lengths from the column {table.names[column]}"
    note = "%s: %d nodes and %d undirected edges between the columns %s, with %s"
    logging.getLogger("geoclust").info(note, table.name, len(graph), graph.size(), between, measure)
    return graph


def origin(source: Source) -> str:
    """Return what `read_graph` records of the file that a graph came from."""
    return "-" if source == "-" else str(Path(source).resolve())


def _length_among_attributes(attributes: re.Match[str]) -> str:
    weight = _WEIGHT.search(attributes[1] or "")
    return weight[1] if weight else "1"


def _with_header(text: str, dialect: Dialect) -> Dialect:
    """Settle the header. Nodes may be words, so a first line of words alone does not make one."""
    if dialect.header is not None:
        return dialect
    rows = sample(text, dialect.separator or find_separator(text, dialect.decimal))
    named = (r for r in rows for pair in _ENDS if set(map(name_key, r.cells)).issuperset(pair))
    first = [row for row in rows if len(row.cells) > 1][:1]
    words = (row for row in first if _names_columns(row, rows, text))
    header = next(named, None) or next(words, None)
    return dataclasses.replace(dialect, header=header.line if header else 0)


def _names_columns(first: Row, rows: list[Row], text: str) -> bool:
    """Return whether a row is words: three, or two such as ``u,v`` that no other edge has."""
    if any(map(is_number, first.cells)):
        return False
    if len(first.cells) > 2:
        return True
    below = [cell for row in rows if row.line > first.line for cell in row.cells]
    like_header = all(map(is_number, below)) or all(
        _END_NAME.fullmatch(name_key(cell)) for cell in first.cells
    )
    uses = (len(re.findall(rf"(?<!\w){re.escape(cell)}(?!\w)", text)) for cell in first.cells)
    return bool(below) and like_header and max(uses) == 1


def _weight_column(table: Table, ends: list[int], weight: str) -> int | None:
    if weight != "weight":
        return table.find(weight)
    for name in _WEIGHTS:
        if table.matching(name):
            return table.find(name)
    numeric = [j for j in table.others(ends) if table.is_numeric(j)]
    if len(numeric) > 1:
        names = listed([table.names[j] for j in numeric])
        raise InputError(f"{table.name}: which of {names} is the length? Pass --param weight=NAME.")
    return numeric[0] if numeric else None
