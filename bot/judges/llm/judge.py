"""One call for all criteria, and at most one more to repair a broken answer."""

from bot.core.brief import Brief
from bot.core.errors import JudgeError
from bot.core.quotes import verified
from bot.core.rubric import Rubric
from bot.core.text import counted
from bot.core.verdict import Usage, Verdict
from bot.judges.llm.answer import BrokenAnswerError, read_verdict
from bot.judges.llm.chat import Chat, NotACompletionError
from bot.judges.llm.failures import PicturesRefusedError
from bot.judges.llm.prompt import PROMPT_VERSION, grading_messages, verdict_schema, with_pictures
from bot.settings import Settings

_BASE_TOKENS = 1200
_TOKENS_PER_CRITERION = 150


class LlmJudge:
    name = "llm"
    version = PROMPT_VERSION

    def __init__(self, settings: Settings) -> None:
        self._chat = Chat(settings)
        self.model = settings.model

    def assess(self, brief: Brief, rubric: Rubric) -> Verdict:
        try:
            return self._assess(brief, rubric)
        except PicturesRefusedError:
            unseen = counted(len(brief.attachments.pictures), "screenshot")
        verdict = self._assess(brief.model_copy(update={"attachments": brief.attachments.without_pictures()}), rubric)
        verdict.notes.append(f"{unseen} could not be read: the model's server did not accept pictures.")
        return verdict

    def _assess(self, brief: Brief, rubric: Rubric) -> Verdict:
        messages = grading_messages(brief, rubric)
        schema = verdict_schema(brief, rubric)
        room = _BASE_TOKENS + _TOKENS_PER_CRITERION * len(rubric.criteria)
        deadline = self._chat.deadline()
        spent: list[Usage | None] = []
        for _ in range(2):
            try:
                answer = self._chat.ask(
                    with_pictures(messages, brief), schema=schema, max_tokens=room, deadline=deadline
                )
            except NotACompletionError as error:
                failure: JudgeError = error
                continue
            spent.append(answer.usage)
            # Even if it parses: a score of 1 may be what is left of 10.
            if answer.cut_off:
                failure = JudgeError("answer cut off", "The model's answer was cut off; use a model that thinks less.")
                room *= 3
                continue
            try:
                return _finished(read_verdict(answer.text, brief, rubric), brief, rubric, spent)
            except BrokenAnswerError as fault:
                failure = JudgeError(
                    "unusable answer", f"The model's answer was unusable ({fault}); try again, or use another model."
                )
                repair = f"\nYour first answer was unusable ({fault}). Give one complete JSON object and nothing else."
                messages = [messages[0], {"role": "user", "content": messages[1]["content"] + repair}]
        raise failure


def _finished(verdict: Verdict, brief: Brief, rubric: Rubric, spent: list[Usage | None]) -> Verdict:
    evidence = verified(verdict.evidence, brief)
    facts_scored = all(
        verdict.scores[name].score is not None for name, criterion in rubric.criteria.items() if criterion.checks_facts
    )
    # Articles are found by search and may be beside the point, so only a quotation shows that one was used.
    compared = any(claim.status != "unverifiable" for claim in evidence.claims) or (
        not evidence.claims and bool(brief.context or brief.expected_answers)
    )
    return verdict.model_copy(
        update={"evidence": evidence, "facts_checked": facts_scored and compared, "usage": Usage.total(spent)}
    )
