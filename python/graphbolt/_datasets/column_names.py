"""What the names of an edge list's columns say about its sources and destinations."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from graphbolt._schema import TypeName

SOURCE = "src source from head origin subject u row"
DESTINATION = "dst dest destination target tgt to tail object v col"
FILLER = {"node", "nodes", "vertex", "id", "ids", "idx", "index"}
NOT_NODES = {"weight", "w", "rating", "score", "value", "count", "time", "timestamp", "ts", "date"}
NOT_NODES |= {"year", "label", "type", "etype", "relation", "rel", "edge", "eid", "unnamed"}
# What tells userid and users from user, and categories from category.
ENDING = re.compile(r"(?<=...)[eisy]{0,4}(?:node)?(?:id|idx|index)?s?$|(?<=to)(?:node)?(?:id)?$")
LABEL = re.compile(r"^[\w ]+:\s+")  # as in "Columns: src dst"
SEPARATOR = re.compile(r"[,;|]|\t+")


def both_ends(names: list[str], node_types: Sequence[TypeName]) -> tuple[int, int] | None:
    """The columns of sources and destinations, if their names say that and nothing else."""
    stems = [_stems(name) for name in names]
    of_types = [_stems(name or "") for name in node_types]
    by_type = [[at for at, each in enumerate(stems) if each and each == one] for one in of_types]
    by_role = [
        [at for at, each in enumerate(stems) if each and each <= known]
        for known in (_stems(SOURCE), _stems(DESTINATION))
    ]
    for src, dst in (by_type, by_role):
        if len(src) == len(dst) == 1 and src != dst:
            return src[0], dst[0]
    return None


def may_be_nodes(names: list[str]) -> list[int]:
    """The columns that are left without row numbers, weights and the like."""
    return [at for at, name in enumerate(names) if (name or at) and not _words(name) & NOT_NODES]


def are_reversed(first: str, second: str, node_types: Sequence[TypeName]) -> bool:
    """Whether two names, such as to_user and from_user, put the destination first."""
    for one, other in _leanings([first, second], node_types):
        if one > other and 0 in (one, other):
            raise ValueError(f"{first[:40]!r} and {second[:40]!r} may put the destination first")
        if one != other:
            return one > other
    return False


def hint_at_reversal(names: list[str], node_types: Sequence[TypeName]) -> bool:
    """Whether some name for a destination comes before one for a source."""
    return any(1 in each and -1 in each[each.index(1) :] for each in _leanings(names, node_types))


def in_comment(comment: str, width: int) -> list[str]:
    """The names in a comment. Words such as "id" stand alone only if that makes `width` names."""
    text = LABEL.sub("", comment.strip("#%/ \t"))
    if SEPARATOR.search(text):
        return [each.strip() for each in SEPARATOR.split(text.rstrip(",;|"))]
    names = text.split()
    return names if len(names) == width else [each for each in names if _words(each)]


def may_be_prose(comment: str, names: list[str], ends: tuple[int, int]) -> bool:
    """Whether only spaces and some other word part the two ends, as in "user to item"."""
    between = [at for at in may_be_nodes(names) if min(ends) < at < max(ends)]
    return bool(between) and not SEPARATOR.search(comment)


def _leanings(names: list[str], node_types: Sequence[TypeName]) -> Iterator[list[int]]:
    """By type and then by role: -1 for each name like a source's, 1 like a destination's, or 0."""
    stems = [_stems(name) for name in names]
    for pair in (node_types, (SOURCE, DESTINATION)):
        src, dst = (_stems(each or "") for each in pair)
        yield [bool(each & (dst - src)) - bool(each & (src - dst)) for each in stems]


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return set(re.findall(r"[^\W_]+", spaced.lower())) - FILLER


def _stems(name: str) -> set[str]:
    return {ENDING.sub("", word) for word in _words(name) - {"edge"}}
