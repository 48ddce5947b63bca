"""Finding the knowledge gaps that a grade shows: a question that no article covers, or a contradicted article.

Questions are grouped into topics as they come, so that a digest has only to count them.
"""

import math

from bot.core.grade import Grade
from bot.core.wording import question_summary
from bot.judges.encoders.models import Models
from bot.knowledge.search_terms import topic_terms
from bot.store import articles, gaps
from bot.store.database import Row, Store

SAME_MEANING = 0.5
SAME_WORDS = 0.5
_STEM = 5


def describe(question: str, models: Models | None) -> Row:
    """Return what a question is compared by: its stemmed terms and, with the models, its vector."""
    terms = sorted({term[:_STEM].removesuffix("s") for term in topic_terms(question)})
    return {"terms": " ".join(terms), "vector": models.embed([question])[0].tobytes() if models else None}


def _nearness(question: Row, other: Row) -> float:
    """Measure how alike two described questions are. At 1 or more, they are about the same thing."""
    if question["vector"] and other["vector"]:
        import numpy as np

        first, second = (np.frombuffer(topic["vector"], dtype=np.float32) for topic in (question, other))
        return float(first.dot(second)) / SAME_MEANING
    words = set(question["terms"].split())
    others = set(other["terms"].split())
    return len(words & others) / math.sqrt(len(words) * len(others) or 1) / SAME_WORDS


def nearest(question: Row, topics: list[Row]) -> Row | None:
    """Return the topic that is most like a described question, or None if none is about the same thing."""
    best = max(topics, key=lambda topic: _nearness(question, topic), default=None)
    return best if best and _nearness(question, best) >= 1 else None


def uncovered_question(store: Store, grade: Grade, question: str, models: Models | None) -> Row | None:
    """Return the question as `describe` gives it if no source bore on the reply, or else None."""
    claims = grade.evidence.claims
    is_backed = any(claim.status in ("supported", "contradicted") for claim in claims)
    # Search may bring passages about something else. The local judge also misses support that is there.
    may_be_covered = grade.passages and (not claims or grade.judge == "local")
    if grade.overall_score is None or is_backed or may_be_covered:
        return None
    # A team with no help centre is spared the download of the models.
    described = describe(question_summary(grade, question), models if articles.revision(store) else None)
    return described if described["terms"] else None


def record_gaps(store: Store, grade: Grade, grade_id: int, judgement_id: int, question: Row | None, at: float) -> None:
    """Record a grade's knowledge gaps. Call it inside the transaction that records the grade."""
    contradicted = {claim.source_id for claim in grade.evidence.claims if claim.status == "contradicted"}
    if not (question or any(contradicted)) or not gaps.is_new(store, grade_id, judgement_id):
        return
    topic_id = None
    if question:
        topic = nearest(question, gaps.recent_topics(store, at)) or question | {"judgement_id": judgement_id}
        topic_id = gaps.save_topic(store, topic | {"asked_at": at})
    gaps.note(store, grade_id, topic_id, filter(None, contradicted))
