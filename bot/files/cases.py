"""Reading cases to grade from tables and JSON files."""

import html
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import BinaryIO

from bot.core.case import MAX_CASE_CHARS, parse_case
from bot.core.errors import InputError
from bot.core.task import Task
from bot.files.columns import Columns, plain_name
from bot.files.documents import looks_like_html
from bot.files.encoding import Decoder
from bot.files.json_records import parse_json
from bot.files.opening import seekable
from bot.files.records import Record, read_records

ALIASES = {
    "customer_query": (
        *("question", "query", "customer question", "customer message", "user question", "user message", "inquiry"),
        *("enquiry", "prompt", "input", "问题", "客户问题", "用户问题", "顾客问题", "提问", "客户提问", "咨询内容"),
        "問題",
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
    "history": ("chat history", "conversation history", "历史", "历史消息"),
    "id": ("ticket id", "ticket", "case id", "编号", "工单号"),
    "agent": ("agent name", "assignee", "客服", "坐席"),
    "group": ("分组",),
    "human": (),
}
_RATING_COLUMN = re.compile(r"(?:human|人工)[\s_.:-]*(\w.*)")
_CELL_ERROR = re.compile(r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|ERROR!|SPILL!)")
_NO_RATING = {"", "-", "–", "—", "n/a", "na", "#n/a", "null", "none", "nan"}
_ROLES = dict.fromkeys(["customer", "user", "human", "end-user", "客户", "用户"], "customer")
_ROLES |= dict.fromkeys(["agent", "assistant", "ai", "bot", "model", "客服"], "agent")
_IGNORED_ROLES = ("system", "developer", "tool", "function")
_TURN = re.compile(rf"^({'|'.join(_ROLES)})\s*[:：]\s*", re.IGNORECASE | re.MULTILINE)
_TEXT_KEYS = ("customer_query", "reply", "context", "expected_answers")
_ESCAPED_LETTER = re.compile(r"\w&(?:#\d+|#x[0-9a-f]+|apos|rsquo|nbsp);", re.IGNORECASE)


def _parse_ratings(column: str, cell: str) -> list[float]:
    """Read a cell's ratings. `7,5` is one rating with a decimal comma; `7, 5`, `7; 5` and `[7,5]` are two."""
    cell = unicodedata.normalize("NFKC", cell).strip().replace(" %", "%")
    parts = re.split(r"[,;|\s]+", cell.strip("[] ")) if cell.startswith("[") else re.split(r",?[;|\s]+", cell)
    try:
        numbers = (float(part.replace(",", ".").removesuffix("%")) for part in parts if part)
        return [number / 10 if "%" in cell else number for number in numbers]
    except ValueError:
        raise InputError(f"{column} should be a rating from 0 to 10.") from None


def _parse_history(cell: str) -> object:
    if cell.startswith("["):
        return parse_json(cell)
    before, *turns = _TURN.split(cell)
    if before:
        raise InputError('history should be a JSON list, or lines that start with "customer:" and "agent:".')
    return [{"role": role, "text": text.strip()} for role, text in zip(turns[::2], turns[1::2], strict=True)]


def _without_html(value: object, warn: Callable[[str], None]) -> object:
    if isinstance(value, list):
        return [_without_html(item, warn) for item in value]
    if not isinstance(value, str) or len(value) > MAX_CASE_CHARS or "```" in value:
        return value
    if looks_like_html(value):
        from bot.files.documents.html import text_of_fragment

        warn("has texts in HTML, which are graded as a browser would show them.")
        return text_of_fragment(value)
    if not _ESCAPED_LETTER.search(value):
        return value
    # Without its semicolon, "&copy" is part of an address.
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), value)


def _normalise_turns(history: list[object], warn: Callable[[str], None]) -> Iterator[object]:
    """Yield a history's turns as `role` and `text`, also from a chat model's messages, which use other names."""
    for turn in history:
        if not isinstance(turn, dict):
            yield turn
            continue
        role = str(turn.get("role", "")).strip().lower()
        text = turn.get("text", turn.get("content"))
        if isinstance(text, list):
            text = "\n".join(str(part["text"]) for part in text if isinstance(part, dict) and "text" in part)
        if role in _IGNORED_ROLES or (text is None and "tool_calls" in turn):
            warn("has system or tool messages in its histories, which are left out.")
        else:
            yield {"role": _ROLES.get(role, role), "text": _without_html(text, warn)}


def _normalise_texts(fields: Mapping[str, object], warn: Callable[[str], None]) -> dict[str, object]:
    """Return a case's fields with HTML turned into text, the history normalised and a list of contexts joined."""
    plain = {key: _without_html(value, warn) if key in _TEXT_KEYS else value for key, value in fields.items()}
    history = plain.get("history")
    if isinstance(history, list):
        plain["history"] = list(_normalise_turns(history, warn))
    context = plain.get("context")
    if isinstance(context, list) and all(isinstance(part, str) for part in context):
        plain["context"] = "\n\n".join(context)
    return plain


def _rated_criterion(column: str, criteria: Collection[str]) -> str | None:
    """Return the criterion that a column of human ratings is for, or None if it is another kind of column."""
    rated = _RATING_COLUMN.fullmatch(unicodedata.normalize("NFKC", column).strip().lower())
    if not rated:
        return None
    # In `human_accuracy_2` and `human_accuracy_ann`, what follows the criterion names the rater.
    names: list[str] = [rated[1][: end.start()] for end in re.finditer(r"[\s_.(-]|$", rated[1])]
    for name in reversed(names):
        if plain_name(name) in criteria and name[-1].isalnum():
            return name
    return None


def _parse_cells(
    cells: Mapping[str, object], original: Mapping[str, object], criteria: Collection[str]
) -> dict[str, object]:
    """Turn a row's cells, which are all text, into a case's fields with their lists and ratings."""
    texts = {key: text for key, cell in cells.items() if (text := str(cell).strip())}
    fields: dict[str, object] = dict(texts)
    if isinstance(answers := parse_json(texts.get("expected_answers", "")), list):
        fields["expected_answers"] = answers
    # A CSV file keeps a spreadsheet's errors as text.
    fields = {key: value for key, value in fields.items() if not _CELL_ERROR.fullmatch(texts[key])}
    if "history" in fields:
        fields["history"] = _parse_history(texts["history"])
    human = parse_json(texts.get("human", ""))
    # The mapped columns come first, as `--column human_accuracy=NAME` names them.
    ratings = _human_ratings({**texts, **original}, criteria)
    return fields | {"human": (human if isinstance(human, dict) else {}) | ratings}


def _human_ratings(row: Mapping[str, object], criteria: Collection[str]) -> dict[str, list[float]]:
    """Collect each criterion's ratings from columns such as `human_accuracy`."""
    ratings: dict[str, list[float]] = {}
    for column, cell in row.items():
        criterion = _rated_criterion(column, criteria) if criteria else None
        if not criterion:
            continue
        # With a word after the criterion, the column may as well hold the rater's remarks.
        may_be_remark = column[-1:].isalpha() and not plain_name(column).endswith(plain_name(criterion))
        if may_be_remark and not re.fullmatch(r"[\d\s.,;%]+", str(cell)):
            continue
        if str(cell).strip().lower() not in _NO_RATING:
            ratings.setdefault(criterion, []).extend(_parse_ratings(column, str(cell)))
    return ratings


class CaseFile:
    """A file of cases, which yields a Task for each row.

    It is checked from end to end before any case is graded, and streamed each time it is read.
    """

    def __init__(self, stream: BinaryIO, name: str, columns: Columns, rated: Collection[str], decoder: Decoder) -> None:
        self._stream = stream
        self._name = name
        self._columns = columns
        # Each remark is made once, however often the file is read.
        self._decoder = replace(decoder, warn=cache(decoder.warn))
        self._criteria = set(map(plain_name, rated))
        self.count = 0
        self.column_names: dict[str, None] = {}
        self._scan()
        self._warn_of_rival_columns()

    def _scan(self) -> None:
        """Count the rows and collect the column names. Raises InputError if the file holds no cases."""
        required = self._columns.required
        readable = has_columns = False
        for record in self._records():
            self.count += 1
            self.column_names |= dict.fromkeys(record.original)
            if not isinstance(record.fields, InputError):
                readable = True
                has_columns = has_columns or any(key in record.fields for key in required)
        if not self.count:
            raise InputError(f"{self._name} holds no cases; give a table or JSON with {' and '.join(required)}.")
        if not readable and not self.column_names:
            raise InputError(f"{self._name} holds no readable case. {next(iter(self)).case}")
        if readable and not has_columns:
            self._columns.positions(list(self.column_names), self._name)  # Raises, and names what is missing.

    def _warn_of_rival_columns(self) -> None:
        names = list(self.column_names)
        for key in ("context", "expected_answers", "history"):
            rivals = [names[index] for index in self._columns.candidates(key, names)]
            if len(rivals) > 1:
                self._decoder.warn(f"{self._name}: {' and '.join(rivals)} could each be {key}, and the first is read.")

    def _warn(self, remark: str) -> None:
        self._decoder.warn(f"{self._name} {remark}")

    def _records(self) -> Iterator[Record]:
        return read_records(self._stream, self._name, self._columns, self._decoder)

    def _task(self, number: int, record: Record) -> Task:
        fields = record.fields
        label = None if isinstance(fields, InputError) else fields.get("id")
        case_id = (str(label).strip() if isinstance(label, str | int | float) else "") or str(number)
        try:
            if isinstance(fields, InputError):
                raise fields
            if record.from_table:
                fields = _parse_cells(fields, record.original, self._criteria)
            fields = _normalise_texts(fields, self._warn) | {"id": case_id}
            if not self._criteria:
                fields["human"] = None  # Ratings that nobody asked for cannot spoil a row.
            case = parse_case(fields, needs_reply="reply" in self._columns.required)
            return Task(case, case_id, original=record.original)
        except InputError as error:
            within = record.place if record.sheet else f"{record.place} of the file"
            place = f"Row {number}" if record.line == number and not record.sheet else f"Row {number} ({within})"
            return Task(InputError(f"{place}: {error}"), case_id, original=record.original)

    def __iter__(self) -> Iterator[Task]:
        return (self._task(number, record) for number, record in enumerate(self._records(), 1))


@contextmanager
def open_cases(
    file: str,
    *,
    needs_reply: bool = True,
    columns: Mapping[str, str] | None = None,
    rated: Collection[str] = (),
    decoder: Decoder | None = None,
) -> Iterator[CaseFile]:
    """Open and check a file of cases, or standard input for `-`.

    `columns` maps keys to the user's column names. `rated` names the criteria whose human ratings are wanted.
    """
    chosen = columns or {}
    if unknown := [key for key in chosen if key not in ALIASES and not _RATING_COLUMN.fullmatch(key)]:
        raise InputError(f"--column cannot map {unknown[0]}; the keys are {', '.join(ALIASES)}_CRITERION.")
    required = ["customer_query", "reply"] if needs_reply else ["customer_query"]
    wanted = Columns(ALIASES, required, chosen, "name the right one with --column {key}=NAME")
    with seekable(file) as stream:
        yield CaseFile(stream, "Standard input" if file == "-" else file, wanted, rated, decoder or Decoder())
