"""The data in a pickle, read without the pickle module: nothing in it is imported or called."""

from __future__ import annotations

import pickletools
from dataclasses import dataclass
from typing import Any

LITERALS = {"BINUNICODE", "SHORT_BINUNICODE", "BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT"}
CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
TUPLE_SIZES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


@dataclass(repr=False, eq=False)
class Call:
    """An object that the pickle would have made as `name(*arguments)`, and given `state`."""

    name: str
    arguments: tuple[Any, ...]
    state: Any = None


def read(data: bytes) -> Any:
    """Numbers, text, tuples, lists, dicts and Calls. A class or function is its dotted name."""
    machine = _Machine()
    for opcode, argument, _ in pickletools.genops(data):
        machine.step(opcode.name, argument)
    return machine.stack.pop()


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def step(self, opcode: str, argument: Any) -> None:
        if opcode == "MARK":
            self._marks.append(len(self.stack))
        elif opcode in ("BINPUT", "LONG_BINPUT", "MEMOIZE"):
            self._memo[len(self._memo) if argument is None else argument] = self.stack[-1]
        elif opcode in ("SETITEM", "SETITEMS"):
            items = self._pop(2) if opcode == "SETITEM" else self._pop_to_mark()
            self.stack[-1].update(zip(map(_text, items[::2]), items[1::2]))
        elif opcode in ("APPEND", "APPENDS"):
            items = self._pop(1) if opcode == "APPEND" else self._pop_to_mark()
            self.stack[-1].extend(items)
        elif opcode == "BUILD":
            self.stack[-1].state = self.stack.pop()
        elif opcode not in ("PROTO", "FRAME", "BINPERSID", "STOP"):
            self.stack.append(self._value(opcode, argument))

    def _value(self, opcode: str, argument: Any) -> Any:
        if opcode in LITERALS:
            return argument
        if opcode in CONSTANTS:
            return CONSTANTS[opcode]
        if opcode in ("BINGET", "LONG_BINGET"):
            return self._memo[argument]
        if opcode in ("EMPTY_DICT", "EMPTY_LIST"):
            return {} if opcode == "EMPTY_DICT" else []
        if opcode in TUPLE_SIZES:
            return self._pop(TUPLE_SIZES[opcode])
        if opcode == "TUPLE":
            return self._pop_to_mark()
        if opcode == "GLOBAL":
            return argument.replace(" ", ".")
        if opcode == "STACK_GLOBAL":
            return ".".join(_text(each)[:100] for each in self._pop(2))
        if opcode in ("REDUCE", "NEWOBJ"):
            name, arguments = self._pop(2)
            return Call(_text(name), arguments)
        raise ValueError(f"it holds more than tensors (pickle's {opcode})")

    def _pop(self, count: int) -> tuple[Any, ...]:
        return tuple(reversed([self.stack.pop() for _ in range(count)]))

    def _pop_to_mark(self) -> tuple[Any, ...]:
        return self._pop(len(self.stack) - self._marks.pop())


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("it holds more than tensors")
    return value
