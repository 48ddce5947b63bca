"""Cases out of tables and JSON."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from bot.core.case import Case, parse_case
from bot.core.errors import InputError
from bot.files.columns import Columns, plain_name
from bot.files.json_records import parse_json
from bot.files.records import Record, read_records, seekable

ALIASES = {
    "customer_query": (
        *("question", "query", "customer question", "customer message", "user question", "user message", "inquiry"),
        *(
            "enquiry",
            "prompt",
            "input",
            "问题",
            "客户问题",
            "用户问题",
            "顾客问题",
            "提问",
            "客户提问",
            "咨询内容",
            "問題",
        ),
    ),
    "reply": (
        *("answer", "response", "agent reply", "agent response", "agent answer", "support reply", "output"),
        *("actual output", "回复", "回答", "答复", "答案", "客服回复", "客服回答", "回复内容", "回覆"),
    ),
    "context": ("policy", "reference text", "background", "上下文", "背景", "参考资料"),
    "expected_answers": (
        *("expected answer", "expected", "expected output", "ideal answer", "reference answer", "ground truth"),
        *("标准答案", "参考答案", "期望答案"),
    ),
    "history": ("历史", "历史消息"),
    "id": ("ticket id", "ticket", "case id", "编号", "工单号"),
    "agent": ("agent name", "assignee", "客服", "坐席"),
    "group": ("分组",),
    "human": (),
}
_RATING_COLUMN = re.compile(r"(?:human|人工)[\s_.:-]*(\w.*?)(?:[\s_.-]+\d+)?")
_NO_RATING = {"", "-", "–", "—", "n/a", "na", "#n/a", "null", "none", "nan"}
_TURN = re.compile(r"^(customer|agent|客户|客服)\s*[:：]\s*", re.IGNORECASE | re.MULTILINE)
_CUSTOMER = ("customer", "客户")


@dataclass(frozen=True)
class CaseRow:
    id: str
    case: Case | InputError
    original: dict[str, object]


def _ratings(column: str, cell: str) -> list[float]:
    """`7,5` is one rating with a decimal comma; `7, 5`, `7; 5` and `[7,5]` are two."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    parts = re.split(r"[,;|\s]+", cell.strip("[] ")) if cell.startswith("[") else re.split(r",?[;|\s]+", cell)
    try:
        return [float(part.replace(",", ".")) for part in parts if part]
    except ValueError:
        raise InputError(f"{column} should be a rating from 0 to 10.") from None


def _history(cell: str) -> object:
    if cell.startswith("["):
        return parse_json(cell)
    before, *turns = _TURN.split(cell)
    if before:
        raise InputError('history should be a JSON list, or lines that start with "customer:" and "agent:".')
    roles = ("customer" if role.lower() in _CUSTOMER else "agent" for role in turns[::2])
    return [{"role": role, "text": text.strip()} for role, text in zip(roles, turns[1::2], strict=True)]


def _from_cells(
    cells: Mapping[str, object], original: Mapping[str, object], criteria: Collection[str]
) -> dict[str, object]:
    """A cell is text, so lists and ratings are read out of it."""
    texts = {key: text for key, cell in cells.items() if (text := str(cell).strip())}
    fields: dict[str, object] = dict(texts)
    if isinstance(answers := parse_json(texts.get("expected_answers", "")), list):
        fields["expected_answers"] = answers
    if "history" in texts:
        fields["history"] = _history(texts["history"])
    human = parse_json(texts.get("human", ""))
    ratings: dict[str, list[float]] = {}
    # The mapped columns come first, as `--column human_accuracy=NAME` names them.
    for column, cell in {**texts, **original}.items():
        rated = _RATING_COLUMN.fullmatch(unicodedata.normalize("NFKC", column).strip().lower())
        if rated and plain_name(rated[1]) in criteria and str(cell).strip().lower() not in _NO_RATING:
            ratings.setdefault(rated[1], []).extend(_ratings(column, str(cell)))
    return fields | {"human": (human if isinstance(human, dict) else {}) | ratings}


def _case_row(number: int, record: Record, needs_reply: bool, criteria: Collection[str]) -> CaseRow:
    label = None if isinstance(record.fields, InputError) else record.fields.get("id")
    case_id = (str(label).strip() if isinstance(label, str | int | float) else "") or str(number)
    try:
        if isinstance(record.fields, InputError):
            raise record.fields
        fields = _from_cells(record.fields, record.original, criteria) if record.from_table else record.fields
        if not criteria:
            fields = fields | {"human": None}  # Ratings that nobody asked for cannot spoil a row.
        return CaseRow(case_id, parse_case(fields | {"id": case_id}, needs_reply=needs_reply), record.original)
    except InputError as error:
        place = f"Row {number}" if record.line == number else f"Row {number} (line {record.line} of the file)"
        return CaseRow(case_id, InputError(f"{place}: {error}"), record.original)


class CaseFile:
    """Checked from end to end before any case is graded, and streamed each time it is read."""

    def __init__(
        self, stream: BinaryIO, name: str, needs_reply: bool, chosen: Mapping[str, str], rated: Collection[str]
    ) -> None:
        if unknown := [key for key in chosen if key not in ALIASES and not _RATING_COLUMN.fullmatch(key)]:
            raise InputError(f"--column cannot map {unknown[0]}; the keys are {', '.join(ALIASES)}_CRITERION.")
        required = ["customer_query", "reply"] if needs_reply else ["customer_query"]
        self._columns = Columns(ALIASES, required, chosen, "name the right one with --column {key}=NAME")
        self._stream, self._name, self._needs_reply = stream, name, needs_reply
        self._criteria = set(map(plain_name, rated))
        self.count = 0
        self.column_names: dict[str, None] = {}
        readable = has_columns = False
        for record in self._records():
            self.count += 1
            self.column_names |= dict.fromkeys(record.original)
            if not isinstance(record.fields, InputError):
                readable = True
                has_columns = has_columns or any(key in record.fields for key in required)
        if not self.count:
            raise InputError(f"{name} holds no cases; give a table or JSON with {' and '.join(required)}.")
        if not readable and not self.column_names:
            raise InputError(f"{name} holds no readable case. {next(iter(self)).case}")
        if readable and not has_columns:
            self._explain_missing_keys()

    def _explain_missing_keys(self) -> None:
        try:
            self._columns.positions(list(self.column_names))
        except InputError as error:
            raise InputError(f"{self._name}: {error}") from None

    def _records(self) -> Iterator[Record]:
        return read_records(self._stream, self._name, self._columns)

    def __iter__(self) -> Iterator[CaseRow]:
        return (
            _case_row(number, record, self._needs_reply, self._criteria)
            for number, record in enumerate(self._records(), 1)
        )


@contextmanager
def open_cases(
    file: str, *, needs_reply: bool = True, columns: Mapping[str, str] | None = None, rated: Collection[str] = ()
) -> Iterator[CaseFile]:
    """`rated` names the criteria whose human ratings are wanted."""
    with seekable(file) as stream:
        yield CaseFile(stream, "Standard input" if file == "-" else file, needs_reply, columns or {}, rated)
