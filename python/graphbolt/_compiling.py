"""Living beside `torch.compile`, which runs code on tensors that have no memory."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])

# Whether `torch.compile` is tracing the caller. It has a public name from torch 2.3.
is_compiling: Callable[[], bool] = (
    getattr(torch.compiler, "is_compiling", None) or torch._utils.is_compiling
)


def eager(function: Function) -> Function:
    """`torch.compiler.disable`, without its second or two of imports where nothing compiles."""
    disabled: list[Callable[..., Any]] = []

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        if "torch._dynamo" not in sys.modules:
            return function(*arguments, **keywords)
        if not disabled:
            disabled.append(torch.compiler.disable(function))  # type: ignore[no-untyped-call]
        return disabled[0](*arguments, **keywords)

    return cast(Function, wrapper)
