"""Reading values from JSON Lines, a JSON list, or JSON objects that follow one another."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import TextIO

from bot.core.errors import InputError
from bot.files.delimited import MAX_LINE_CHARS, bounded_lines

MAX_NESTING = 50
_CHUNK_CHARS = 1 << 16
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]|(?:#|//).*\n|```.*)*")
_OPENS_WITH_A_LIST = re.compile(r'\{(?:\s*"\w*"\s*:\s*(?:"[^"]*"|[\w.]+)?\s*,){0,9}\s*"(\w+)"\s*:\s*\[')
_TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep."
# strict=False: a raw tab or line break inside a string is plainly meant as itself.
_decoder = json.JSONDecoder(strict=False)

NumberedValue = tuple[int, object]


def _limit_nesting(value: object) -> object:
    """Return the value, or an InputError in its place if it is nested too deeply."""
    level = [value]
    for _ in range(MAX_NESTING):
        parts = (part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list))
        level = [child for children in parts for child in children]
        if not level:
            return value
    return InputError(_TOO_DEEP)


def parse_json(text: str) -> object:
    """Return the value that the text holds, or an InputError in its place."""
    try:
        return _limit_nesting(_decoder.decode(text.strip().lstrip("\ufeff").removesuffix(",")))
    except json.JSONDecodeError as error:
        return InputError(f"it is not valid JSON ({error.msg}, at character {error.pos + 1}).")
    except RecursionError:
        return InputError(_TOO_DEEP)
    except ValueError:
        return InputError("a number in it is too long.")


def _has_value(line: str | InputError) -> bool:
    text = str(line).strip()
    return bool(text) and not text.startswith(("#", "//"))


def _is_one_object_a_line(text: TextIO) -> bool:
    """Tell whether the text is JSON Lines. Several lines are tried, so that a broken first one spoils no other."""
    lines = list(islice((line for line in bounded_lines(text) if _has_value(line)), 5))
    text.seek(0)
    first = str(lines[0]).strip() if lines else ""
    if first == "[" or first.startswith("[{") or first.endswith(("[", "{")):
        return False
    return any(isinstance(line, str) and isinstance(parse_json(line), dict) for line in lines)


def _stream_values(text: TextIO, name: str, lists: Collection[str]) -> Iterator[NumberedValue]:
    """Yield the items of a list, or values that follow one another, reading the text a piece at a time."""
    buffer = text.read(_CHUNK_CHARS)
    line = 1

    def drop(count: int) -> None:
        nonlocal buffer, line
        line += buffer.count("\n", 0, count)
        buffer = buffer[count:]

    in_list = is_wrapped = False
    while True:
        drop(_BETWEEN_VALUES.match(buffer).end())  # type: ignore[union-attr]
        if not buffer:
            if buffer := text.read(_CHUNK_CHARS):
                continue
            if in_list:
                raise InputError(f"{name}, line {line}: the list is never closed; is the file cut short?")
            return
        if buffer[0] == ("]" if in_list else "["):
            in_list = not in_list
            drop(1)
            if is_wrapped:
                # Give the rest of the object that held the list a new opening, so that it can be parsed.
                buffer = '{"":0' + buffer
                is_wrapped = False
            continue
        try:
            value, end = _decoder.raw_decode(buffer)
        except RecursionError:
            raise InputError(f"{name}, line {line}: {_TOO_DEEP}") from None
        except ValueError as error:
            opening = _OPENS_WITH_A_LIST.match(buffer) if len(buffer) > MAX_LINE_CHARS and not in_list else None
            if opening and opening[1] in lists:
                in_list = is_wrapped = True
                drop(opening.end())
                continue
            if len(buffer) < 50 * MAX_LINE_CHARS and (more := text.read(max(_CHUNK_CHARS, len(buffer)))):
                buffer += more
                continue
            fault_line = line + getattr(error, "lineno", 1) - 1
            fault = getattr(error, "msg", "a number is too long")
            raise InputError(f"{name}, line {fault_line}: not valid JSON ({fault}).") from None
        yield line, _limit_nesting(value)
        drop(end)


def json_values(text: TextIO, name: str, lists: Collection[str] = ()) -> Iterator[NumberedValue]:
    """Yield each value with its line number. A broken line gives an InputError in its place; a broken list raises one.

    A large object that opens with one of the `lists` gives that list's items, so that it is never held whole.
    """
    if not _is_one_object_a_line(text):
        yield from _stream_values(text, name, lists)
        return
    for number, line in enumerate(bounded_lines(text), 1):
        if isinstance(line, InputError):
            yield number, line
        elif _has_value(line):
            yield number, parse_json(line)
