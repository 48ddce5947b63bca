"""Cases out of JSON and JSON Lines."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.core.case import Case, parse_case
from bot.core.errors import InputError
from bot.files.encoding import decode


@dataclass(frozen=True)
class CaseRow:
    id: str
    case: Case | InputError


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return InputError(f"not valid JSON ({error}).")


def _row(number: int, record: object, needs_reply: bool) -> CaseRow:
    try:
        if isinstance(record, InputError):
            raise record
        case = parse_case(record, needs_reply=needs_reply)
    except InputError as error:
        label = record.get("id") if isinstance(record, dict) else None
        return CaseRow(str(label or number), InputError(f"Row {number}: {error}"))
    return CaseRow(case.id or str(number), case.model_copy(update={"id": case.id or str(number)}))


@contextmanager
def open_cases(file: str, *, needs_reply: bool = True) -> Iterator[Iterator[CaseRow]]:
    text = decode(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes(), file)
    whole = _parsed(text)
    if isinstance(whole, InputError):
        records = [_parsed(line) for line in text.split("\n") if line.strip()]
    else:
        records = whole if isinstance(whole, list) else [whole]
    if all(isinstance(record, InputError) for record in records):
        raise InputError(f"{file} holds no cases; give JSON or JSON Lines with customer_query and reply.")
    yield (_row(number, record, needs_reply) for number, record in enumerate(records, 1))
