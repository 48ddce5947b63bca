"""The LLM judge. It makes one call for all criteria, and at most one more to repair a broken answer."""

from collections.abc import Iterable

from bot.core.brief import Brief
from bot.core.errors import JudgeError
from bot.core.rubric import Rubric
from bot.core.text import counted
from bot.core.verdict import Usage, Verdict
from bot.judges.llm.chat import Chat
from bot.judges.llm.client import Calls
from bot.judges.llm.evidence import InventedQuotationError, held_to_evidence
from bot.judges.llm.failures import CutOffError, NotACompletionError, PicturesRefusedError
from bot.judges.llm.prompt import PROMPT_VERSION, grading_messages, verdict_schema, with_pictures
from bot.judges.llm.verdict_parsing import BrokenAnswerError, read_verdict
from bot.settings import Settings

_BASE_TOKENS = 1200
_TOKENS_PER_CRITERION = 200


class LlmJudge:
    name = "llm"

    def __init__(self, settings: Settings) -> None:
        self._chat = Chat(settings)
        self.model, self.server = settings.model, settings.server
        self.version = f"{PROMPT_VERSION}-{self._chat.version}"

    def server_needs(self, known: Iterable[str] = ()) -> set[str]:
        dialect = self._chat.dialect
        if not dialect.needs.issuperset(known):
            dialect.needs = dialect.needs.union(known)
        return set(dialect.needs)

    def assess(self, brief: Brief, rubric: Rubric) -> Verdict:
        with self._chat.client.calls() as calls:
            try:
                verdict = self._assess(brief, rubric, calls)
            except PicturesRefusedError:
                unseen = counted(len(brief.attachments.pictures), "screenshot")
                without_pictures = brief.model_copy(update={"attachments": brief.attachments.without_pictures()})
                verdict = self._assess(without_pictures, rubric, calls)
                verdict.notes.append(f"{unseen} could not be read: the model's server did not accept pictures.")
        if brief.lessons:
            verdict.notes.append(f"The judge was shown {counted(len(brief.lessons), 'lesson')} from reviewers.")
        return verdict.model_copy(update={"usage": Usage.total(calls.spent)})

    def _assess(self, brief: Brief, rubric: Rubric, calls: Calls) -> Verdict:
        """Ask for a verdict, and ask once more if the answer is cut off or unusable."""
        messages = grading_messages(brief, rubric)
        schema = verdict_schema(rubric)
        room = _BASE_TOKENS + _TOKENS_PER_CRITERION * len(rubric.criteria)
        has_invented = False
        for _ in range(2):
            try:
                answer = self._chat.ask(with_pictures(messages, brief), calls, schema=schema, max_tokens=room)
                return held_to_evidence(read_verdict(answer, rubric), brief, rubric, has_invented=has_invented)
            except NotACompletionError as error:
                failure: JudgeError = error
            except CutOffError as error:
                failure = error
                room *= 3
            except BrokenAnswerError as fault:
                has_invented = isinstance(fault, InventedQuotationError)
                failure = JudgeError(
                    "unusable answer", f"The model's answer was unusable ({fault}); try again, or use another model."
                )
                repair = f"\nYour first answer was unusable ({fault}). Give one complete JSON object and nothing else."
                messages = [messages[0], {"role": "user", "content": messages[1]["content"] + repair}]
        raise failure
