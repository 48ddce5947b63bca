"""Answers of a judge, keyed by all that it saw, so that none is paid for twice."""

from bot.core.brief import Brief
from bot.core.verdict import Usage, Verdict
from bot.store.database import Store


def find(store: Store, key: str) -> tuple[int, Verdict] | None:
    row = store.row("SELECT judgement_id, verdict FROM judgement_texts WHERE key = ?", [key])
    return (row["judgement_id"], Verdict.model_validate_json(row["verdict"])) if row else None


def save(store: Store, key: str, brief: Brief, verdict: Verdict, now: float) -> tuple[int, Verdict]:
    """If another process judged the same case first, its verdict stands."""
    tokens = verdict.usage.model_dump() if verdict.usage else dict.fromkeys(Usage.model_fields)
    texts = {"key": key, "brief": brief.model_dump_json(), "verdict": verdict.model_dump_json()}
    with store.transaction():
        judgement_id = store.add("judgements", {"judged_at": now, **tokens})
        if store.insert("judgement_texts", {"judgement_id": judgement_id, **texts}, on_conflict="IGNORE"):
            return judgement_id, verdict
        return find(store, key) or (judgement_id, verdict)


def cost_since(store: Store, moment: float) -> float:
    cost: float = store.value("SELECT total(cost) FROM judgements WHERE judged_at >= ?", [moment])
    return cost
