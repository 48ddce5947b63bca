"""Asking a model, and changing a request that its server refuses until it is accepted."""

import json
import logging
import threading

from bot.core import Json
from bot.core.errors import JudgeSetupError, SettingsError
from bot.core.identifiers import fingerprint
from bot.judges.llm.client import Calls, Client
from bot.judges.llm.failures import BadRequestError
from bot.judges.llm.servers import HARMLESS_NEEDS, THINKS, Dialect, probe_for
from bot.settings import Settings

log = logging.getLogger(__name__)


class Chat:
    """Asks one model on one server. `version` changes with the server, and any setting that could change an answer."""

    def __init__(self, settings: Settings) -> None:
        if not settings.has_llm:
            raise SettingsError("This needs a language model; set OPENAI_API_KEY, or OPENAI_BASE_URL for your own.")
        self.version = fingerprint(settings.server_address, settings.reasoning_effort, settings.extra_body)[:8]
        self.dialect = Dialect(settings)
        self.client = Client(settings)
        self._learning = threading.Lock()
        # An answered probe is paid for, so it is not sent again.
        self._probes_answered: set[str] = set()

    def ask(
        self, messages: list[Json], calls: Calls, *, max_tokens: int, temperature: float = 0, schema: Json | None = None
    ) -> str:
        """Return the model's answer. After a refusal, the request is sent again in any form that might mend it."""
        tried: set[str] = set()
        while True:
            request = self.dialect.request(messages, max_tokens, temperature, schema, tried)
            try:
                completion = self.client.complete(request, calls)
                break
            except BadRequestError as refusal:
                tried.add(self._need_behind(refusal, request, tried, calls))
        if completion.shows_thinking:
            self._learn(THINKS)
        return completion.answer_to(messages, is_json=schema is not None)

    def _need_behind(self, refusal: BadRequestError, sent: Json, tried: set[str], calls: Calls) -> str:
        """Return what to change in a refused request, or raise the refusal if nothing might mend it.

        A case's own text can cause a refusal, or be echoed in one. So only a probe's refusal changes later requests.
        """
        suspects = [pair for pair in self.dialect.suspects(refusal, sent) if pair[1] not in tried]
        for field, need in suspects:
            if need in self.dialect.needs or self._probe_confirms(field, need, sent, calls):
                if need in self.dialect.operator_fields:
                    effort = "GRADER_REASONING_EFFORT or " if field == "reasoning_effort" else ""
                    remedy = f"The model server refuses your `{field}`; correct {effort}GRADER_EXTRA_BODY."
                    raise JudgeSetupError("setting refused", remedy)
                self._learn(need)
                return need
        for _, need in suspects:
            if need in HARMLESS_NEEDS:
                return need
        raise refusal

    def _probe_confirms(self, field: str, need: str, sent: Json, calls: Calls) -> bool:
        probe = probe_for(field, sent)
        key = json.dumps(probe, sort_keys=True)
        try:
            if key not in self._probes_answered:
                self.client.complete(probe, calls)
                self._probes_answered.add(key)
        except BadRequestError as refusal:
            return (field, need) in self.dialect.suspects(refusal, probe)
        return False

    def _learn(self, need: str) -> None:
        with self._learning:
            if need not in self.dialect.needs:
                self.dialect.needs |= {need}
                told = f"needs {need}" if " " in need else f"rejects `{need}`"
                privacy = "; check what it keeps of prompts" if need == "store" else ""
                log.warning("The model server %s, and requests allow for that from now on%s.", told, privacy)
