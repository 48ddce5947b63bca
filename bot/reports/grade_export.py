"""Exports recorded grades, as records shaped like those of `grader grade --json` or as a table."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from bot.core.verdict import CriterionScore
from bot.store import known_channels
from bot.store.database import Store
from bot.store.export import criterion_names, grade_rows
from bot.store.scope import Scope

Record = dict[str, Any]

_BEFORE_SCORES = ("grade_id", "id", "counted_at", "channel", "agent", "status", "overall_score")
_AFTER_SCORES = (
    *("review", "judge_overall_score"),
    *("critical", "facts_checked", "current", "origin", "counted_as", "requester", "replied_at", "graded_at"),
    *("permalink", "rubric", "rubric_version", "judge", "model", "prompt_tokens", "completion_tokens", "cost"),
)
_NAMED = ("agent", "channel", "requester")
_TEXTS = ("customer_query", "reply", "context", "suggested_reply")


def records(
    store: Store, scope: Scope, *, with_text: bool = False, people: Mapping[str, str] | None = None
) -> Iterator[Record]:
    """Yield a record for each grade. Feedback and evidence quote the messages, so they need `with_text` too."""
    names = {found.channel: found.name for found in known_channels.by_id(store).values()} | dict(people or {})
    for row in grade_rows(store, scope, with_text=with_text):
        row |= {f"{column}_name": names.get(row[column]) for column in _NAMED}
        for flag in ("critical", "facts_checked", "current"):
            row[flag] = bool(row[flag])
        judged = json.loads(row.pop("scores"))
        ruled = row.pop("final_scores")
        final = json.loads(ruled) if ruled else judged
        row["detailed_scores"] = {
            name: {"score": None if row["review"] == "voided" else final.get(name), "judge_score": judged.get(name)}
            for name in judged | final
        }
        if with_text:
            brief, verdict = (json.loads(row.pop(column) or "{}") for column in ("brief", "verdict"))
            for name, result in row["detailed_scores"].items():
                said = verdict.get("scores", {}).get(name)
                result["feedback"] = CriterionScore(**said).comment if said else None
            brief.pop("attachments", None)
            row |= {"customer_query": brief.pop("question", None), **brief}
            row |= {key: verdict.get(key) for key in ("evidence", "suggested_reply")}
        yield row


def table(
    store: Store, scope: Scope, *, with_text: bool = False, people: Mapping[str, str] | None = None
) -> tuple[list[str], Iterator[list[Any]]]:
    """Return the header and the rows, with a column for each criterion that any rubric has had."""
    names = criterion_names(store)
    name_columns = [f"{column}_name" for column in _NAMED]
    fixed_columns = {*_BEFORE_SCORES, *_AFTER_SCORES, *_TEXTS, *name_columns}
    header = [*_BEFORE_SCORES, *(f"{name}_score" if name in fixed_columns else name for name in names), *_AFTER_SCORES]
    header += [f"judge_{name}" for name in names]
    if with_text:
        header += [*_TEXTS, *(f"{name}_feedback" for name in names)]

    def cells(record: Record) -> list[Any]:
        results = [record["detailed_scores"].get(name, {}) for name in names]
        row = [record[key] for key in _BEFORE_SCORES] + [result.get("score") for result in results]
        row += [record[key] for key in _AFTER_SCORES] + [result.get("judge_score") for result in results]
        if with_text:
            row += [record.get(key) for key in _TEXTS] + [result.get("feedback") for result in results]
        return row + [record[key] for key in name_columns]

    return header + name_columns, map(cells, records(store, scope, with_text=with_text, people=people))
