"""A YAML file as plain data, within limits."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000  # with each alias counted as all that it stands for
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read(path: Path) -> dict[str, Any]:
    """The mapping in the file."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path}: it is over the limit of {MAX_BYTES} bytes")
    try:
        text = content.decode("utf-8-sig")
        _check_limits(text)
        data = yaml.load(text, LOADER)
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        has_tab = "\t" in "".join(text.split("\n")[line - 1 : line])
        advice = "; YAML is indented with spaces, not tabs" if has_tab else ""
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise ValueError(f"{path}:{line}: {cause}{advice}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets the last three through, for a wrong date or `!!bool maybe`.
        raise ValueError(f"{path}: {error}") from None
    if not isinstance(data, dict):
        raise ValueError(f"{path}: it must have keys such as graph, feature_data and tasks")
    return data


def _check_limits(text: str) -> None:
    count = 0
    sizes: dict[str | None, int] = {}  # of each anchor's value
    opened: list[tuple[str | None, int]] = []  # each list or mapping's anchor, and the count before
    for event in yaml.parse(text, LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = MAX_VALUES  # It has no end if it holds itself.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH:
            raise ValueError(f"it is nested over the limit of {MAX_DEPTH} levels")
        if count > MAX_VALUES:
            raise ValueError(f"it is over the limit of {MAX_VALUES} values, counting aliases")
