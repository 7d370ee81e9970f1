"""An edge list in a text file."""

from __future__ import annotations

import gzip
import itertools
import re
import warnings
import zlib
from pathlib import Path
from typing import IO, Any, Iterator, Sequence

import numpy as np

from graphbolt._datasets import edge_columns, node_ids
from graphbolt._datasets.edge_columns import ADVICE, NUMBER, TRANSPOSE, Layout, LineError
from graphbolt._schema import TypeName

BLOCK = 1 << 18  # characters; also the limit of a line
SAMPLE = 1000  # the lines with data that decide the layout
GZIP_START = b"\x1f\x8b"
LAST_COMMENT = re.compile(r"(?<=[0-9]) +#.*")
# Asked for an integer, NumPy 1 takes a float and cuts its fraction off. This spoils all floats.
NO_FLOATS = str.maketrans(".eEnN", "?????")
# Text that might hold a number that `_id` refuses although it is whole.
THOUSANDS = re.compile(r"\.000(?![0-9])")
FEW_DIGITS = re.compile(r"e(?!-)(?<![0-9]{15}e)(?<=[0-9.]e)")


def read(path: Path, counts: Sequence[int], node_types: Sequence[TypeName]) -> list[Any]:
    """The sources and destinations, which are among `counts` nodes of `node_types`."""
    dtype = node_ids.narrowest(max(counts))
    parts = [np.empty((2, 0), dtype)]
    try:
        with _open(path) as file:
            layout, blocks = _layout(_blocks(file), node_types)
            if layout is None:
                return list(parts[0])
            for number, text in _counted(blocks) if layout.numbered else blocks:
                parts.append(_edges(number, text, layout, counts).astype(dtype))
    except LineError as error:
        raise ValueError(f"{path}:{error}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}") from None
    return list(np.concatenate(parts, axis=1))


def warn_if_numbered(path: Path, node_types: Sequence[TypeName]) -> None:
    """Tell of the one guess that `read` makes, for a file that it has accepted."""
    with _open(path) as file:
        layout, _ = _layout(_blocks(file), node_types)
    if layout and layout.numbered:
        warnings.warn(
            f"{path}: the first column counts 0, 1, 2, so it is taken for row numbers; "
            f"to be sure, {ADVICE} or id,src,dst",
            stacklevel=2,
        )


def _open(path: Path) -> IO[str]:
    """A byte that is not UTF-8 does no harm in a comment, and is refused in an id."""
    with path.open("rb") as file:
        compressed = file.read(len(GZIP_START)) == GZIP_START
    if compressed:
        return gzip.open(path, "rt", encoding="utf-8-sig", errors="replace")
    return path.open(encoding="utf-8-sig", errors="replace")


def _blocks(file: IO[str]) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first."""
    number = 1
    while text := file.read(BLOCK):
        rest = file.readline(BLOCK)
        text += rest
        if "\0" in text:
            number += text.count("\n", 0, text.index("\0"))
            raise LineError(number, "this is not UTF-8 text; save it so, or check its format")
        if len(rest) == BLOCK:
            number += text.count("\n", 0, BLOCK)
            raise LineError(number, f"the line is over {BLOCK} characters; {TRANSPOSE}")
        yield number, text
        number += text.count("\n")


def _counted(blocks: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The blocks, as long as each edge starts with its row number."""
    row = 0
    for first, text in blocks:
        for number, line in enumerate(text.split("\n"), first):
            if line.partition(",")[0].strip(' "') == str(row):
                row += 1
            elif edge_columns.has_data(line):
                raise LineError(number, f"the first column stops counting the rows; {ADVICE}")
        yield first, text


def _layout(
    blocks: Iterator[tuple[int, str]], node_types: Sequence[TypeName]
) -> tuple[Layout | None, Iterator[tuple[int, str]]]:
    """The file's layout, and all its blocks that may have edges."""
    data: list[tuple[int, str]] = []
    comments: list[tuple[int, str]] = []
    seen = []
    for first, text in blocks:
        for number, line in enumerate(text.split("\n"), first):
            if len(data) < SAMPLE and edge_columns.has_data(line):
                data.append((number, line))
            elif not data and line.strip():
                comments[SAMPLE:] = [(number, line)]  # the first ones and the last
        if data:
            seen.append((first, text))
        if len(data) > 2:
            break
    return edge_columns.find(comments + data, node_types), itertools.chain(seen, blocks)


def _edges(first: int, text: str, layout: Layout, counts: Sequence[int]) -> Any:
    """A block's ids, in two rows."""
    if first < layout.first_line:
        first, text = layout.first_line, "\n".join(text.split("\n")[layout.first_line - first :])
    edges = _all_at_once(text, layout)
    if edges is not None and all(node_ids.are_valid(*each).all() for each in zip(edges, counts)):
        return edges
    pairs = []
    for number, line in enumerate(text.split("\n"), first):
        try:
            if _may_be_no_comment(line, layout):
                raise ValueError("it could be a comment or an edge; remove it, or quote its text")
            if edge_columns.has_data(line):
                pairs.append(_edge(line, layout, counts))
        except ValueError as error:
            raise LineError(number, str(error)) from None
    return np.array(pairs, np.int64).reshape(-1, 2).T


def _all_at_once(text: str, layout: Layout) -> Any:
    """What `_edge` would give for each line, many times faster; or None if that is in doubt."""
    if any(mark in text for mark in edge_columns.COMMENT_MARKS):
        lines = text.split("\n")
        if any(_may_be_no_comment(line, layout) for line in lines):
            return None
        text = "\n".join(filter(edge_columns.has_data, lines))
    if " #" in text and '"' not in text:
        text = LAST_COMMENT.sub("", text)
    edges = _numbers(text.translate(NO_FLOATS), layout, "i8")
    if edges is None and not THOUSANDS.search(text) and not FEW_DIGITS.search(text.lower()):
        return _numbers(text, layout, "f8")
    return edges


def _numbers(text: str, layout: Layout, id_type: str) -> Any:
    rows = list(filter(None, text.split("\n")))
    if not rows or rows[0].isspace():
        return None
    try:
        width = max(layout.width, len(edge_columns.split(rows[0], layout.separator)))
        if width > edge_columns.MAX_COLUMNS:
            return None
        columns = [(str(at), id_type if at in layout.ends else "U1") for at in range(width)]
        table = np.loadtxt(rows, columns, None, layout.separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    too_wide = any((table[str(at)] != "").any() for at in range(layout.width, width))
    if too_wide or len(table) != len(rows):
        return None
    return np.stack([table[str(at)] for at in layout.ends])


def _may_be_no_comment(line: str, layout: Layout) -> bool:
    """Whether a line that starts like a comment has ids after a first column of text."""
    if 0 in layout.ends or not edge_columns.COMMENT.match(line):
        return False
    fields = line.split(layout.separator)
    ids = (fields[at].strip() for at in layout.ends)
    return len(fields) == layout.width and all(map(NUMBER.fullmatch, ids))


def _edge(line: str, layout: Layout, counts: Sequence[int]) -> list[int]:
    fields = edge_columns.split(line, layout.separator)
    if not edge_columns.filled(fields) <= layout.width <= len(fields):
        raise ValueError(f"{line[:40]!r} does not have {layout.width} columns, as the first has")
    return [_id(fields[at], count) for at, count in zip(layout.ends, counts)]


def _id(field: str, count: int) -> int:
    if not field:
        raise ValueError("an id is missing")
    if not NUMBER.fullmatch(field):
        raise ValueError(f"{field[:40]!r} is not a node's id; number the nodes from 0")
    digits, _, exponent = field.lower().partition("e")
    if exponent and float(exponent) > len(digits.partition(".")[2]):
        raise ValueError(
            f"{field[:40]} may have been rounded; write all the digits of each id "
            "(in R, after options(scipen=999))"
        )
    if re.fullmatch(r"[1-9][0-9]{0,2}\.000", field):
        raise ValueError(f"{field} may have a thousands separator; write ids as plain integers")
    if problem := node_ids.why_invalid(float(field), count):
        raise ValueError(f"{field[:40]} {problem}")
    return int(float(field))
