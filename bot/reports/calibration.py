"""The judge beside reviewers' blind scores."""

from pydantic import BaseModel

from bot.store import grades, ratings
from bot.store.database import Store


class Calibration(BaseModel):
    """Of the criterion scores that both gave, how many were within a point."""

    replies: int
    scores: int
    within_one: int


def calibration(store: Store, since: float, before: float) -> Calibration:
    rated = ratings.by_grade(store, since, before)
    gaps = []
    for grade_id, judged in grades.judged_scores(store, rated).items():
        both = [(judged[name], given) for name, given in rated[grade_id].items() if judged.get(name) is not None]
        gaps += [abs(score - sum(given) / len(given)) for score, given in both]
    return Calibration(replies=len(rated), scores=len(gaps), within_one=sum(gap <= 1 + 1e-9 for gap in gaps))
