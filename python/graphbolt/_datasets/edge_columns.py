"""How the lines of an edge list are laid out, as its first lines show."""

from __future__ import annotations

import contextlib
import csv
import dataclasses
import itertools
import re
from typing import Iterator, Sequence

from graphbolt._datasets import column_names
from graphbolt._schema import TypeName

MAX_COLUMNS = 1000
COMMENT_MARKS = "#%/"
# A spreadsheet writes #N/A or #REF! where it has no value.
COMMENT = re.compile(r"\s*(?:#(?!N/A\b|[A-Z/0]+[!?](?:[,;|\t]|$)|#+[,;|\t]\s*\d)|%|//)")
NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
AFTER_ROW_NAME = re.compile(r'"[^"]*"[,;|\s]+[^",;|\s]')
ADVICE = "name the columns in a first line, such as src,dst,weight"
TRANSPOSE = "give each edge its own line, so transpose an edge_index before you save it"


class LineError(ValueError):
    """What is wrong with a line of the file."""

    def __init__(self, number: int, problem: str) -> None:
        super().__init__(f"{number}: {problem}")


@dataclasses.dataclass(frozen=True)
class Layout:
    separator: str | None  # None stands for any spaces
    width: int
    ends: tuple[int, int]  # the columns of sources and destinations
    first_line: int  # the number of the line after any header
    numbered: bool = False  # Nothing but their values says that the first column counts the rows.


def split(line: str, separator: str | None) -> list[str]:
    """The line's fields, with no comment, quotes or spaces around them."""
    if '"' not in line:
        return [each.strip() for each in line.partition(" #")[0].split(separator)]
    line = line.rstrip(" ") if separator else line.strip()
    try:
        rows = csv.reader([line], delimiter=separator or " ", skipinitialspace=True, strict=True)
        return [each.strip() for each in next(rows)]
    except csv.Error:
        raise ValueError("its quotes do not enclose whole fields") from None


def filled(fields: list[str]) -> int:
    """The number of fields, less the empty ones at the end."""
    count = len(fields)
    while count and not fields[count - 1]:
        count -= 1
    return count


def has_data(line: str) -> bool:
    return bool(line.strip(' \t\x1a,;|"')) and not COMMENT.match(line)


def find(lines: list[tuple[int, str]], node_types: Sequence[TypeName]) -> Layout | None:
    """The layout of a file that starts with these numbered lines; None if they have no edge."""
    data = [each for each in lines if has_data(each[1])]
    comments = list(itertools.takewhile(lambda each: not has_data(each[1]), lines))
    for number, line in comments:
        if line.lstrip("% ").lower().startswith("matrixmarket"):
            advice = "read it with scipy.io.mmread, and save its row and col"
            raise LineError(number, f"this is a MatrixMarket file, not an edge list; {advice}")
    if not data:
        return None
    number, line = data[0]
    found = re.search(r"[,;|]|\t(?![\t ]{0,16}[,;|])", re.sub(r'"[^"]*"| #.*', "", line).rstrip())
    separator = found.group() if found else None
    rows = [_fields(*each, separator) for each in data]
    if _is_header(rows[0]):
        return _with_header(data, rows, separator, node_types) if len(rows) > 1 else None
    if len(rows[0]) < 2:
        raise LineError(number, f"{line[:40]!r} is not two ids with a comma, tab or space between")
    if separator == "," and not comments and _are_numbered(rows):
        return Layout(separator, 3, (1, 2), number, numbered=True)
    ends = _named_in_comments(comments, len(rows[0]), node_types)
    if ends is None:
        _check_first_two(rows, number)
        ends = (1, 0) if _comments_reverse(comments, len(rows[0]), node_types) else (0, 1)
    return Layout(separator, len(rows[0]), ends, number)


def _fields(number: int, line: str, separator: str | None) -> list[str]:
    try:
        fields = split(line, separator)
    except ValueError as error:
        raise LineError(number, str(error)) from None
    if len(fields) > MAX_COLUMNS:
        raise LineError(number, f"it has over {MAX_COLUMNS} columns; {TRANSPOSE}")
    return fields[: filled(fields)]


def _is_header(fields: list[str]) -> bool:
    if len(fields) > 2 and fields == ["", *map(str, range(len(fields) - 1))]:
        return True  # pandas, for columns without names
    absent = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
    words = [each for each in fields if each.lower() not in absent]
    return bool(words) and all(re.match(r"\W*[^\W\d]", each) for each in words)


def _with_header(
    data: list[tuple[int, str]],
    rows: list[list[str]],
    separator: str | None,
    node_types: Sequence[TypeName],
) -> Layout:
    (number, line), (names, *rows) = data[0], rows
    if len(names) < 2:
        raise LineError(number, f"{line[:40]!r} is no edge or header; put a # before a title")
    # R quotes the names of its rows, and gives their column no name.
    if len(names) + 1 == len(rows[0]) and all(AFTER_ROW_NAME.match(text) for _, text in data[1:]):
        names = ["", *names]
    ends = column_names.both_ends(names, node_types)
    if ends is None:
        left = column_names.may_be_nodes(names) if len(names) > 2 else [0, 1]
        if len(left) != 2:
            if left[:2] != [0, 1]:
                raise LineError(number, f"it does not say which two columns are ids; {ADVICE}")
            _check_first_two(rows, number)
        first, second = left[:2]
        with _in_doubt_at(number):
            reverse = column_names.are_reversed(names[first], names[second], node_types)
        ends = (second, first) if reverse else (first, second)
    return Layout(separator, len(names), ends, number + 1)


def _named_in_comments(
    comments: list[tuple[int, str]], width: int, node_types: Sequence[TypeName]
) -> tuple[int, int] | None:
    """The ends that a header in a comment names, as SNAP and `numpy.savetxt` write it."""
    found = None
    for number, comment in comments:
        names = column_names.in_comment(comment, width)
        ends = column_names.both_ends(names, node_types) if len(names) == width else None
        if not ends or column_names.may_be_prose(comment, names, ends):
            continue
        if found not in (None, ends):
            raise LineError(number, f"an earlier comment names the columns otherwise; {ADVICE}")
        found = ends
    return found


def _comments_reverse(
    comments: list[tuple[int, str]], width: int, node_types: Sequence[TypeName]
) -> bool:
    """Whether a comment puts the destination first. Of a long one, only the start counts."""
    reverse = False
    for number, comment in comments:
        names = column_names.in_comment(comment, width)
        start = names if len(names) <= width + 1 else names[:2]
        with _in_doubt_at(number):
            if len(names) == width:
                reverse |= column_names.are_reversed(names[0], names[1], node_types)
            elif column_names.hint_at_reversal(start, node_types):
                raise ValueError(f"{comment[:40]!r} may put the destination first")
    return reverse


@contextlib.contextmanager
def _in_doubt_at(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise LineError(number, f"{error}; {ADVICE}") from None


def _check_first_two(rows: list[list[str]], number: int) -> None:
    """Refuse to take the first two columns for the edge if a later one could be ids."""
    later = list(itertools.zip_longest(*rows, fillvalue=""))[2:]
    if len(rows[0]) > 2 and any(map(_are_mostly_whole, later)):
        advice = f"{ADVICE}, or {TRANSPOSE}" if len(rows) == 2 else ADVICE
        raise LineError(number, f"more than two of its columns could be ids; {advice}")


def _are_numbered(rows: list[list[str]]) -> bool:
    """Whether these are a row number and two integers. Two such rows may be an edge_index."""
    return len(rows) > 2 and all(
        len(row) == 3 and row[0] == str(at) and all(map(str.isdecimal, row))
        for at, row in enumerate(rows)
    )


def _are_mostly_whole(column: Sequence[str]) -> bool:
    """One damaged value must not make a column of ids look like weights."""
    whole = [float(each).is_integer() for each in column if NUMBER.fullmatch(each)]
    return sum(whole) > 0.9 * len(whole)
