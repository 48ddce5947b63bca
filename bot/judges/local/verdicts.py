"""From the model's probabilities to scores, evidence and feedback."""

from typing import Literal, cast

from bot.core.verdict import SCORED_KINDS, Claim, CriterionScore, Evidence, Kind, Question, Verdict
from bot.core.wording import GOOD
from bot.judges.local.feedback import say
from bot.judges.local.predictions import MarkedSentence, PagePrediction, Prediction

_LIKELY, _SURE = 0.5, 0.8
_CONTRADICTED = 3
_POOR = 6
_MOST_CLAIMS = 3
_SHORT_QUESTION = 100
_WRONG_FACTS = ("wrong_figure", "wrong_fact", "invented_promise", "unsafe")
_OTHER_FLAWS = ("off_topic", "missed_question", "empty", "asks_again", "rude", "unclear", "template")
_FLAWS_OF = {"relevance": _OTHER_FLAWS, "completeness": _OTHER_FLAWS, "coherence": ("rude", "unclear", "template")}


def verdict_on(prediction: Prediction, language: str, *, checks_facts: bool = True) -> Verdict:
    unchecked = CriterionScore(score=None, feedback=say(language, "cannot check"))
    accuracy, claims = _accuracy(prediction, language) if checks_facts else (unchecked, [])
    page = prediction.main
    kind = _kind(page)
    is_wrong = accuracy.score is not None and accuracy.score <= _CONTRADICTED
    if kind not in SCORED_KINDS and not is_wrong:
        return Verdict(kind=kind)
    if _rests_on_unread_file(prediction, claims):
        unscored = CriterionScore(score=None, feedback=say(language, "unread file"))
        return Verdict(kind="answer", scores=dict.fromkeys(page.scores, unscored))
    kind = kind if kind in SCORED_KINDS else "answer"
    numbers = page.scores | {"coherence": prediction.coherence}
    scores = {"accuracy": accuracy}
    for criterion in _FLAWS_OF:
        score = round(numbers[criterion], 1)
        message = _finding(page, criterion, score, kind)
        quotes = {"reply": _first(page.ranked("reply")), "question": _question(prediction, missed=score < GOOD)}
        scores[criterion] = CriterionScore(score=score, feedback=say(language, message, **quotes))
    return Verdict(
        kind=kind,
        scores=scores,
        evidence=Evidence(questions=_questions(page, kind), claims=claims),
        facts_checked=bool(claims),
        notes=[] if prediction.is_whole else [say(language, "too long")],
    )


def _rests_on_unread_file(prediction: Prediction, claims: list[Claim]) -> bool:
    """The words alone fall short, and are not themselves wrong, unsafe or rude."""
    page = prediction.main
    is_at_fault = _main_flaw(page) in ("unsafe", "rude") or any(claim.status == "contradicted" for claim in claims)
    falls_short = min(page.scores["relevance"], page.scores["completeness"]) < GOOD
    return bool(prediction.brief.attachments.unread_in_reply) and falls_short and not is_at_fault


def _first(ranked: list[MarkedSentence]) -> str:
    return ranked[0].text if ranked else ""


def _kind(page: PagePrediction) -> Kind:
    unscored = [kind for kind in page.kinds if kind not in SCORED_KINDS]
    is_unscored = sum(page.kinds[kind] for kind in unscored) > _LIKELY
    return cast(Kind, max(unscored if is_unscored else SCORED_KINDS, key=page.kinds.__getitem__))


def _is_checked(page: PagePrediction) -> bool:
    """Without a source, the only thing that accuracy can go by is a plainly unsafe act."""
    if not page.ranked("source"):
        return page.flaws["unsafe"] > _LIKELY and page.scores["accuracy"] <= _CONTRADICTED
    return page.checkable > _LIKELY


def _accuracy(prediction: Prediction, language: str) -> tuple[CriterionScore, list[Claim]]:
    """One wrong statement spoils a reply, so its worst page counts."""
    checked = [page for page in prediction.pages if page.ranked("reply") and _is_checked(page)]
    if not checked:
        why = "not covered" if prediction.brief.sources else "no source"
        return CriterionScore(score=None, feedback=say(language, why)), []
    page = min(checked, key=lambda page: page.scores["accuracy"])
    score, flaw = round(page.scores["accuracy"], 1), page.likeliest_flaw(_WRONG_FACTS)
    said, sources = page.ranked("reply")[0], page.ranked("source")
    # An unsafe act is wrong whatever the sources say, so it is not pinned on one that the model did not mark.
    if not sources or (score <= _CONTRADICTED and flaw == "unsafe" and sources[0].decisive <= _LIKELY):
        return CriterionScore(score=score, feedback=say(language, "unsafe", reply=said.text)), []
    if score <= _CONTRADICTED:
        message, claims = "forbidden" if flaw == "unsafe" else flaw, [_claim(said, "contradicted", sources[0])]
    elif score < GOOD:
        message, claims = "doubtful", [Claim(quote=said.text, status="unverifiable")]
    else:
        message, claims = "supported", _supported(page)
    feedback = say(language, message, reply=said.text, source=sources[0].text)
    return CriterionScore(score=score, feedback=feedback), claims


def _likeliest(ranked: list[MarkedSentence]) -> list[MarkedSentence]:
    return [marked for marked in ranked[:_MOST_CLAIMS] if marked.decisive > _SURE] or ranked[:1]


def _supported(page: PagePrediction) -> list[Claim]:
    """The model marks statements and sources apart, so each statement goes with the marked source most like it."""
    sources = _likeliest(page.ranked("source"))
    return [
        _claim(said, "supported", max(sources, key=lambda s: len({*s.sentence.tokens} & {*said.sentence.tokens})))
        for said in _likeliest(page.ranked("reply"))
    ]


def _claim(said: MarkedSentence, status: Literal["supported", "contradicted"], source: MarkedSentence) -> Claim:
    passage = source.sentence.passage
    assert passage
    return Claim(
        quote=said.text,
        status=status,
        source_quote=source.text,
        source_title=passage.title or passage.id,
        source_url=passage.url,
        source_id=passage.id,
    )


def _main_flaw(page: PagePrediction) -> str:
    return page.likeliest_flaw(list(page.flaws))


def _finding(page: PagePrediction, criterion: str, score: float, kind: Kind) -> str:
    """Which feedback a score gets. A flaw is named only beside a score that it could have lowered."""
    if score >= GOOD:
        return "details" if kind == "details" and criterion == "completeness" else f"good {criterion}"
    flaw = _main_flaw(page)
    if flaw in _FLAWS_OF[criterion]:
        return flaw
    if flaw == "unsafe" and criterion != "coherence":
        return "unsafe"
    if criterion == "completeness" and _skips_one(page, kind):
        return "missed_question"
    if flaw in _WRONG_FACTS and criterion == "completeness" and _is_checked(page):
        return "misleads"
    return f"fair {criterion}"


def _asks(page: PagePrediction) -> list[MarkedSentence]:
    return [marked for marked in page.marked if marked.sentence.place == "question" and marked.asks > _LIKELY]


def _skips_one(page: PagePrediction, kind: Kind) -> bool:
    """An answer to several questions that is incomplete without being wrong."""
    return kind == "answer" and len(_asks(page)) > 1 and page.scores["completeness"] < _POOR < page.scores["accuracy"]


def _question(prediction: Prediction, *, missed: bool) -> str:
    """The words of the customer's to quote."""
    if asks := _asks(prediction.main):
        return max(asks, key=lambda marked: marked.missed if missed else marked.asks).text
    asked = prediction.main.ranked("question")
    if asked and len(prediction.brief.question) > _SHORT_QUESTION:
        return max(asked, key=lambda marked: marked.asks).text
    return prediction.brief.question


def _questions(page: PagePrediction, kind: Kind) -> list[Question]:
    asks = _asks(page)
    missed = []
    if asks and page.scores["completeness"] < _POOR and (_main_flaw(page) in _OTHER_FLAWS or _skips_one(page, kind)):
        missed = [ask for ask in asks if ask.missed > _LIKELY] or [max(asks, key=lambda ask: ask.missed)]
    return [
        Question(text=ask.text, status="missed" if ask in missed else "deferred" if kind == "details" else "answered")
        for ask in asks
    ]
