"""Logged grades as records shaped like those of `grader grade --json`."""

import json
from collections.abc import Iterator
from typing import Any

from bot.store.database import Store
from bot.store.export import Filters, grade_rows

Record = dict[str, Any]


def records(store: Store, filters: Filters, *, with_text: bool = False) -> Iterator[Record]:
    """Feedback and evidence quote the messages, so they count as text."""
    for row in grade_rows(store, filters, with_text=with_text):
        for flag in ("critical", "facts_checked", "current"):
            row[flag] = bool(row[flag])
        row["detailed_scores"] = {name: {"score": score} for name, score in json.loads(row.pop("scores")).items()}
        if with_text:
            brief, verdict = (json.loads(row.pop(column) or "{}") for column in ("brief", "verdict"))
            for name, result in row["detailed_scores"].items():
                result["feedback"] = verdict.get("scores", {}).get(name, {}).get("feedback")
            row |= {"customer_query": brief.pop("question", None), **brief}
            row |= {key: verdict.get(key) for key in ("evidence", "suggested_reply")}
        yield row
