"""How the lines of an edge list are laid out, as its first lines show."""

from __future__ import annotations

import csv
import dataclasses
import itertools
import re
from typing import Sequence

from graphbolt._schema import TypeName

MAX_COLUMNS = 1000
COMMENT_MARKS = "#%/"
# A spreadsheet writes #N/A or #REF! where it has no value.
COMMENT = re.compile(r"\s*(?:#(?!N/A\b|[A-Z/0]+[!?](?:[,;|\t]|$)|#+[,;|\t]\s*\d)|%|//)")
NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# Words in the names of columns.
SOURCE = {"src", "source", "from", "head", "origin", "subject", "u", "row"}
DESTINATION = {"dst", "dest", "destination", "target", "tgt", "to", "tail", "object", "v", "col"}
FILLER = {"node", "nodes", "vertex", "id", "ids", "idx", "index"}
NOT_NODES = {"weight", "w", "rating", "score", "value", "count", "time", "timestamp", "ts", "date"}
NOT_NODES |= {"year", "label", "type", "etype", "relation", "rel", "edge", "eid", "unnamed"}
ADVICE = "name the columns in a first line, such as src,dst,weight"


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
    if not data:
        return None
    number, line = data[0]
    found = re.search(r"[,;|]|\t(?![\t ]{0,16}[,;|])", re.sub(r'"[^"]*"| #.*', "", line).rstrip())
    separator = found.group() if found else None
    rows = [_fields(*each, separator) for each in data]
    if _is_header(rows[0]):
        if len(rows) == 1:
            return None
        names, rows, first_line = rows[0], rows[1:], number + 1
        # R leaves out the name of its row numbers.
        if len(names) > 1 and len(names) + 1 == len(rows[0]) and _are_numbered(rows, 1):
            names = ["", *names]
        if len(names) < 2:
            raise LineError(number, f"{line[:40]!r} is no edge or header; put a # before a title")
    else:
        above = [text for at, text in lines if at < number and text.strip()]
        names, first_line = _names_in_comment(above[-1] if above else "", len(rows[0])), number
    width = len(names or rows[0])
    if width < 2:
        raise LineError(number, f"{line[:40]!r} is not two ids with a comma, tab or space between")
    ends = _by_name(names, node_types) if names else None
    if ends or width == 2:
        return Layout(separator, width, ends or (0, 1), first_line)
    return _by_values(rows, Layout(separator, width, (0, 1), first_line), number)


def _fields(number: int, line: str, separator: str | None) -> list[str]:
    try:
        fields = split(line, separator)
    except ValueError as error:
        raise LineError(number, str(error)) from None
    if len(fields) > MAX_COLUMNS:
        raise LineError(number, f"it has over {MAX_COLUMNS} columns; give each edge its own line")
    return fields[: filled(fields)]


def _is_header(fields: list[str]) -> bool:
    if len(fields) > 2 and fields == ["", *map(str, range(len(fields) - 1))]:
        return True  # pandas, for columns without names
    absent = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
    words = [each for each in fields if each.lower() not in absent]
    return bool(words) and all(re.match(r"\W*[^\W\d]", each) for each in words)


def _names_in_comment(comment: str, width: int) -> list[str]:
    """The header in a comment, as SNAP and `numpy.savetxt` write it, if it names both ends."""
    names = re.split(r"[,;|\s]+", comment.strip("#%/ \t"))
    return names if len(names) == width and _by_words(names, SOURCE, DESTINATION) else []


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return set(re.findall(r"[^\W_]+", spaced.lower())) - FILLER


def _by_words(names: list[str], source: set[str], destination: set[str]) -> tuple[int, int] | None:
    words = [_words(name) - {"edge"} for name in names]
    src, dst = (
        [at for at, each in enumerate(words) if each and each <= known]
        for known in (source, destination)
    )
    return (src[0], dst[0]) if len(src) == len(dst) == 1 and src != dst else None


def _by_name(names: list[str], node_types: Sequence[TypeName]) -> tuple[int, int] | None:
    source, destination = (_words(each or "") for each in node_types)
    named = _by_words(names, source, destination) or _by_words(names, SOURCE, DESTINATION)
    if named:
        return named
    others = [at for at, name in enumerate(names) if not _words(name) & NOT_NODES]
    if len(others) == 3 and not names[others[0]]:
        others.pop(0)
    if len(others) != 2 or not names[others[0]]:
        return None
    first, second = others
    reverse = _words(names[first]) & DESTINATION and _words(names[second]) & SOURCE
    return (second, first) if reverse else (first, second)


def _by_values(rows: list[list[str]], first_two: Layout, number: int) -> Layout:
    """The layout of three or more columns that no name explains."""
    later = list(itertools.zip_longest(*rows, fillvalue=""))[2:]
    could_be_ids = [_are_mostly_whole(column) for column in later]
    if not any(could_be_ids):
        return first_two
    if len(rows) > 1 and _are_numbered(rows, 0) and not any(could_be_ids[1:]):
        return dataclasses.replace(first_two, ends=(1, 2), numbered=True)
    raise LineError(number, f"more than two of its columns could be ids; {ADVICE}")


def _are_numbered(rows: list[list[str]], first: int) -> bool:
    return all(row[:1] == [str(at)] for at, row in enumerate(rows, first))


def _are_mostly_whole(column: Sequence[str]) -> bool:
    """One damaged value must not make a column of ids look like weights."""
    whole = [float(each).is_integer() for each in column if NUMBER.fullmatch(each)]
    return sum(whole) > 0.9 * len(whole)
