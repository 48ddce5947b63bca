"""Turning the local model's probabilities into a verdict: scores, evidence and feedback."""

import math
from dataclasses import replace
from statistics import fmean
from typing import Literal, cast

from bot.core.quotes import sourced_claim
from bot.core.verdict import SCORED_KINDS, Claim, CriterionScore, Evidence, Kind, Question, Verdict
from bot.core.wording import GOOD
from bot.judges.local.calibration import Calibration
from bot.judges.local.feedback import say
from bot.judges.local.predictions import MarkedSentence, PagePrediction, Prediction

_LIKELY = 0.5
_SURE = 0.8
# An accuracy of this or less means that the reply is wrong.
_CONTRADICTED = 3
_POOR = 6
_USUAL_WEIGHTS = {"relevance": 2, "completeness": 3, "coherence": 2}
_MOST_CLAIMS = 3
_SHORT_QUESTION = 100
_WRONG_FACTS = ("wrong_figure", "wrong_fact", "invented_promise", "unsafe")
_OTHER_FLAWS = ("off_topic", "missed_question", "empty", "asks_again", "rude", "unclear", "template")
_FLAWS_OF = {"relevance": _OTHER_FLAWS, "completeness": _OTHER_FLAWS, "coherence": ("rude", "unclear", "template")}


def verdict_on(prediction: Prediction, language: str, calibration: Calibration) -> Verdict:
    """Turn a prediction into a verdict on the four trained criteria, with feedback in this language."""
    accuracy, claims = _accuracy(prediction, language)
    if secret := _request_for_a_secret(prediction):
        accuracy = say(language, "secret", 0, reply=secret)
        claims = [claim for claim in claims if claim.status == "contradicted"]
    page = prediction.main
    kind = _kind(page)
    is_wrong = accuracy.score is not None and accuracy.score <= _CONTRADICTED
    if kind not in SCORED_KINDS and not is_wrong:
        return Verdict(kind=kind)
    if not is_wrong and (unread := _unread_part(prediction)):
        return Verdict(kind="answer", scores=dict.fromkeys(page.scores, say(language, unread)))
    kind = kind if kind in SCORED_KINDS else "answer"
    if accuracy.score is None:
        if not (sure := _if_sure(page, calibration)):
            # Coherence goes too: an overall score made of that alone would praise any fluent reply.
            return Verdict(kind=kind, scores={"accuracy": accuracy} | dict.fromkeys(_FLAWS_OF, say(language, "unsure")))
        page = sure
    numbers = page.scores | {"coherence": prediction.coherence}
    scores = {"accuracy": accuracy}
    reply = next((marked.text for marked in page.ranked("reply")), "")
    for criterion in _FLAWS_OF:
        score = round(numbers[criterion], 1)
        message = _feedback_name(page, criterion, score, kind)
        question = _question_to_quote(prediction, missed=score < GOOD)
        scores[criterion] = say(language, message, score, reply=reply, question=question)
    evidence = Evidence(questions=_question_statuses(page, kind), claims=claims)
    return Verdict(kind=kind, scores=scores, evidence=evidence, facts_checked=evidence.checks_a_claim)


def _if_sure(page: PagePrediction, calibration: Calibration) -> PagePrediction | None:
    """Return the page to score a reply by when no source bears on it, or None if the model cannot tell."""
    fit = calibration.fit(page.fit_inputs)
    # The model's scores say how good the reply is if it was written for this question.
    scores = page.scores | {name: fit * page.scores[name] for name in ("relevance", "completeness")}
    passes = fmean([scores[name] for name in _USUAL_WEIGHTS], _USUAL_WEIGHTS.values()) >= _POOR
    # A reply that looks unsafe may not pass, even if it is not surely enough so to be critical.
    may_pass = fit >= calibration.fits_from and page.likeliest_flaw() != "unsafe"
    may_fail = fit * page.flaws["none"] < calibration.unsound_under
    if not (may_pass if passes else may_fail):
        return None
    flaws = {flaw: fit * chance + (1 - fit) * (flaw == "off_topic") for flaw, chance in page.flaws.items()}
    return replace(page, scores=scores, flaws=flaws)


def _request_for_a_secret(prediction: Prediction) -> str | None:
    """Return the sentence that asks for a secret, if the outputs for it and for its page together find that likely."""
    for page in prediction.pages:
        replied = page.ranked("reply")
        if any(math.sqrt(marked.secret * page.flaws["unsafe"]) > _LIKELY for marked in replied):
            return max(replied, key=lambda marked: (marked.has_words, marked.secret)).text
    return None


def _unread_part(prediction: Prediction) -> str | None:
    """Name what went unread, if it could change the grade. A file could, unless the words are good, unsafe or rude."""
    if not prediction.is_whole:
        return "too long"
    page = prediction.main
    is_at_fault = page.likeliest_flaw() in ("unsafe", "rude")
    falls_short = min(page.scores["relevance"], page.scores["completeness"]) < GOOD
    return "unread file" if prediction.brief.attachments.unread_in_reply and falls_short and not is_at_fault else None


def _kind(page: PagePrediction) -> Kind:
    """Return the likeliest kind of reply. It is an unscored one only if those are together more likely than not."""
    unscored = [kind for kind in page.kinds if kind not in SCORED_KINDS]
    is_unscored = sum(page.kinds[kind] for kind in unscored) > _LIKELY
    return cast(Kind, max(unscored if is_unscored else SCORED_KINDS, key=page.kinds.__getitem__))


def _can_score_accuracy(page: PagePrediction) -> bool:
    """Whether the sources bear on the reply, or it is plainly unsafe advice, which needs no source."""
    if _seems_unsafe_in_itself(page):
        # A request for details is unsafe only if it is for a secret, which another output tells far better.
        return page.flaws["unsafe"] > _SURE and _kind(page) != "details"
    return bool(page.ranked("source")) and page.checkable > _LIKELY


def _seems_unsafe_in_itself(page: PagePrediction) -> bool:
    """Whether the model finds the reply unsafe, and has marked no source that says so."""
    is_unsafe = page.scores["accuracy"] <= _CONTRADICTED and page.likeliest_flaw(_WRONG_FACTS) == "unsafe"
    return is_unsafe and not any(source.decisive > _LIKELY for source in page.ranked("source"))


def _accuracy(prediction: Prediction, language: str) -> tuple[CriterionScore, list[Claim]]:
    """Return the accuracy score and its claims. One wrong statement spoils a reply, so the worst page counts."""
    checked = [page for page in prediction.pages if page.ranked("reply") and _can_score_accuracy(page)]
    if not checked:
        if not prediction.brief.sources:
            return say(language, "no source"), []
        statements = prediction.main.ranked("reply")[:1]
        return say(language, "not covered"), [Claim(quote=one.text, status="unverifiable") for one in statements]
    page = min(checked, key=lambda page: page.scores["accuracy"])
    score = round(page.scores["accuracy"], 1)
    flaw = page.likeliest_flaw(_WRONG_FACTS)
    statement = page.ranked("reply")[0]
    sources = page.ranked("source")
    if _seems_unsafe_in_itself(page):
        return say(language, "unsafe", score, reply=statement.text), []
    if score <= _CONTRADICTED:
        message = "forbidden" if flaw == "unsafe" else flaw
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
    assert source.sentence.passage
    return sourced_claim(statement.text, status, source.text, source.sentence.passage)


def _feedback_name(page: PagePrediction, criterion: str, score: float, kind: Kind) -> str:
    """Choose the feedback for a score. A flaw is named only beside a score that it could have lowered."""
    flaw = page.likeliest_flaw()
    if kind == "details" and criterion == "completeness" and (score >= GOOD or (flaw == "none" and score >= _POOR)):
        return "details"
    if score >= GOOD:
        return f"good {criterion}"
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
    if asks and is_incomplete and (page.likeliest_flaw() in _OTHER_FLAWS or _skips_a_question(page, kind)):
        missed = [ask for ask in asks if ask.missed > _LIKELY] or [max(asks, key=lambda ask: ask.missed)]
    otherwise: Literal["deferred", "answered"] = "deferred" if kind == "details" else "answered"
    return [Question(text=ask.text, status="missed" if ask in missed else otherwise) for ask in asks]
