"""Turning the local model's probabilities into a verdict: scores, evidence and feedback."""

from typing import Literal, cast

from bot.core.verdict import SCORED_KINDS, Claim, CriterionScore, Evidence, Kind, Question, Verdict
from bot.core.wording import GOOD
from bot.judges.local.feedback import say
from bot.judges.local.predictions import MarkedSentence, PagePrediction, Prediction

_LIKELY = 0.5
_SURE = 0.8
# An accuracy of this or less means that the reply is wrong.
_CONTRADICTED = 3
_POOR = 6
_MOST_CLAIMS = 3
_SHORT_QUESTION = 100
_WRONG_FACTS = ("wrong_figure", "wrong_fact", "invented_promise", "unsafe")
_OTHER_FLAWS = ("off_topic", "missed_question", "empty", "asks_again", "rude", "unclear", "template")
_FLAWS_OF = {"relevance": _OTHER_FLAWS, "completeness": _OTHER_FLAWS, "coherence": ("rude", "unclear", "template")}


def verdict_on(prediction: Prediction, language: str, *, checks_facts: bool = True) -> Verdict:
    """Turn a prediction into a verdict on the four trained criteria, with feedback in this language."""
    unchecked = say(language, "cannot check")
    accuracy, claims = _accuracy(prediction, language) if checks_facts else (unchecked, [])
    page = prediction.main
    kind = _kind(page)
    is_wrong = accuracy.score is not None and accuracy.score <= _CONTRADICTED
    if kind not in SCORED_KINDS and not is_wrong:
        return Verdict(kind=kind)
    if _rests_on_unread_file(prediction, claims):
        unscored = say(language, "unread file")
        return Verdict(kind="answer", scores=dict.fromkeys(page.scores, unscored))
    kind = kind if kind in SCORED_KINDS else "answer"
    numbers = page.scores | {"coherence": prediction.coherence}
    scores = {"accuracy": accuracy}
    for criterion in _FLAWS_OF:
        score = round(numbers[criterion], 1)
        message = _feedback_name(page, criterion, score, kind)
        quotes = {
            "reply": _top_text(page.ranked("reply")),
            "question": _question_to_quote(prediction, missed=score < GOOD),
        }
        scores[criterion] = say(language, message, score, **quotes)
    return Verdict(
        kind=kind,
        scores=scores,
        evidence=Evidence(questions=_question_statuses(page, kind), claims=claims),
        facts_checked=bool(claims),
        notes=[] if prediction.is_whole else [say(language, "too long").feedback],
    )


def _rests_on_unread_file(prediction: Prediction, claims: list[Claim]) -> bool:
    """Whether the reply has an unread file, and its words fall short without being wrong, unsafe or rude."""
    page = prediction.main
    is_at_fault = _main_flaw(page) in ("unsafe", "rude") or any(claim.status == "contradicted" for claim in claims)
    falls_short = min(page.scores["relevance"], page.scores["completeness"]) < GOOD
    return bool(prediction.brief.attachments.unread_in_reply) and falls_short and not is_at_fault


def _top_text(ranked: list[MarkedSentence]) -> str:
    return ranked[0].text if ranked else ""


def _kind(page: PagePrediction) -> Kind:
    """Return the likeliest kind of reply. It is an unscored one only if those are together more likely than not."""
    unscored = [kind for kind in page.kinds if kind not in SCORED_KINDS]
    is_unscored = sum(page.kinds[kind] for kind in unscored) > _LIKELY
    return cast(Kind, max(unscored if is_unscored else SCORED_KINDS, key=page.kinds.__getitem__))


def _can_score_accuracy(page: PagePrediction) -> bool:
    """Whether the sources bear on the reply or, where there are none, the reply is plainly unsafe."""
    if not page.ranked("source"):
        return page.flaws["unsafe"] > _LIKELY and page.scores["accuracy"] <= _CONTRADICTED
    return page.checkable > _LIKELY


def _accuracy(prediction: Prediction, language: str) -> tuple[CriterionScore, list[Claim]]:
    """Return the accuracy score and its claims. One wrong statement spoils a reply, so the worst page counts."""
    checked = [page for page in prediction.pages if page.ranked("reply") and _can_score_accuracy(page)]
    if not checked:
        why = "not covered" if prediction.brief.sources else "no source"
        return say(language, why), []
    page = min(checked, key=lambda page: page.scores["accuracy"])
    score = round(page.scores["accuracy"], 1)
    flaw = page.likeliest_flaw(_WRONG_FACTS)
    statement = page.ranked("reply")[0]
    sources = page.ranked("source")
    is_unsafe = score <= _CONTRADICTED and flaw == "unsafe"
    # An unsafe act is wrong whatever the sources say, so it is not pinned on one that the model did not mark.
    if not sources or (is_unsafe and sources[0].decisive <= _LIKELY):
        return say(language, "unsafe", score, reply=statement.text), []
    if score <= _CONTRADICTED:
        message = "forbidden" if is_unsafe else flaw
        claims = [_claim(statement, "contradicted", sources[0])]
    elif score < GOOD:
        message = "doubtful"
        claims = [Claim(quote=statement.text, status="unverifiable")]
    else:
        message = "supported"
        claims = _supported_claims(page)
    return say(language, message, score, reply=statement.text, source=sources[0].text), claims


def _most_decisive(ranked: list[MarkedSentence]) -> list[MarkedSentence]:
    return [marked for marked in ranked[:_MOST_CLAIMS] if marked.decisive > _SURE] or ranked[:1]


def _supported_claims(page: PagePrediction) -> list[Claim]:
    """Pair each decisive statement with the decisive source most like it, since the model marks the two apart."""
    sources = _most_decisive(page.ranked("source"))
    claims = []
    for statement in _most_decisive(page.ranked("reply")):
        source = max(sources, key=lambda s: len({*s.sentence.tokens} & {*statement.sentence.tokens}))
        claims.append(_claim(statement, "supported", source))
    return claims


def _claim(statement: MarkedSentence, status: Literal["supported", "contradicted"], source: MarkedSentence) -> Claim:
    passage = source.sentence.passage
    assert passage
    return Claim(
        quote=statement.text,
        status=status,
        source_quote=source.text,
        source_title=passage.title or passage.id,
        source_url=passage.url,
        source_id=passage.id,
    )


def _main_flaw(page: PagePrediction) -> str:
    return page.likeliest_flaw(list(page.flaws))


def _feedback_name(page: PagePrediction, criterion: str, score: float, kind: Kind) -> str:
    """Choose the feedback for a score. A flaw is named only beside a score that it could have lowered."""
    if score >= GOOD:
        return "details" if kind == "details" and criterion == "completeness" else f"good {criterion}"
    flaw = _main_flaw(page)
    if flaw in _FLAWS_OF[criterion]:
        return flaw
    if flaw == "unsafe" and criterion != "coherence":
        return "unsafe"
    if criterion == "completeness" and _skips_a_question(page, kind):
        return "missed_question"
    if flaw in _WRONG_FACTS and criterion == "completeness" and _can_score_accuracy(page):
        return "misleads"
    return f"fair {criterion}"


def _asking_sentences(page: PagePrediction) -> list[MarkedSentence]:
    return [marked for marked in page.marked if marked.sentence.place == "question" and marked.asks > _LIKELY]


def _skips_a_question(page: PagePrediction, kind: Kind) -> bool:
    """Whether the reply is to several questions, and is incomplete without being wrong."""
    return (
        kind == "answer"
        and len(_asking_sentences(page)) > 1
        and page.scores["completeness"] < _POOR < page.scores["accuracy"]
    )


def _question_to_quote(prediction: Prediction, *, missed: bool) -> str:
    """Return the customer's words to quote in feedback: with `missed`, those most likely left unanswered."""
    if asks := _asking_sentences(prediction.main):
        return max(asks, key=lambda marked: marked.missed if missed else marked.asks).text
    asked = prediction.main.ranked("question")
    if asked and len(prediction.brief.question) > _SHORT_QUESTION:
        return max(asked, key=lambda marked: marked.asks).text
    return prediction.brief.question


def _question_statuses(page: PagePrediction, kind: Kind) -> list[Question]:
    """Return each thing that the customer asked, marked as answered, deferred or missed."""
    asks = _asking_sentences(page)
    is_incomplete = page.scores["completeness"] < _POOR
    missed = []
    if asks and is_incomplete and (_main_flaw(page) in _OTHER_FLAWS or _skips_a_question(page, kind)):
        missed = [ask for ask in asks if ask.missed > _LIKELY] or [max(asks, key=lambda ask: ask.missed)]
    otherwise: Literal["deferred", "answered"] = "deferred" if kind == "details" else "answered"
    return [Question(text=ask.text, status="missed" if ask in missed else otherwise) for ask in asks]
