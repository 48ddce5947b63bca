"""The optional fields of a request, and what a server has turned out to need of them."""

import json
import logging
import re
from typing import Any

from bot.core.errors import JudgeSetupError
from bot.settings import Settings

log = logging.getLogger(__name__)

_THINKING_TOKENS = 6000
_EFFORT = "reasoning_effort"
_FORMAT = "response_format"
_TOKEN_CAPS = ("max_completion_tokens", "max_tokens")
# What is learned is the name of a field or value that the server refuses, or one of these.
_NO_EFFORT_NONE = "effort none"
_THINKS = "thinks"
_LITTLE_ROOM = "little room"
_THINKING_OFF = "thinking off"
# What a refusal may say in place of a field's own name.
_OTHER_NAMES = {
    _FORMAT: re.compile(r"json_schema|json_object|response_?schema", re.IGNORECASE),
    "prompt_cache_options": re.compile("prompt_cache_breakpoint"),
}
_ABOUT_THINKING = re.compile(r"reasoning|thinking|budget", re.IGNORECASE)
_NO_SUCH_FIELD = re.compile(r"unsupported.parameter|unrecognized|unknown|extra_forbidden", re.IGNORECASE)


class Dialect:
    """Builds requests in the form that one server accepts.

    It starts from what OpenAI takes. A refusal costs nothing, and what it teaches holds for all later requests.
    """

    def __init__(self, settings: Settings) -> None:
        self.learned: set[str] = set()
        self._is_openai = settings.is_openai or settings.is_azure
        self._caches = settings.is_openai
        effort = {_EFFORT: settings.reasoning_effort} if settings.reasoning_effort else {}
        self._operator_fields: dict[str, Any] = effort | json.loads(settings.extra_body or "{}")

    def request(
        self, messages: list[dict[str, Any]], max_tokens: int, temperature: float, schema: dict[str, Any] | None
    ) -> dict[str, Any]:
        """Build a request's body. The operator's own fields override all others."""
        learned = self.learned
        fields: dict[str, Any] = {
            # OpenAI refuses the old name, and Ollama and DeepSeek ignore the new one.
            **dict.fromkeys(_TOKEN_CAPS[:1] if self._is_openai else _TOKEN_CAPS, max_tokens + self._room_to_think),
            "temperature": temperature,
            _EFFORT: "low" if _NO_EFFORT_NONE in learned else "none",
            "store": False,
        }
        if _TOKEN_CAPS[0] in learned:
            fields["max_tokens"] = max_tokens + self._room_to_think
        if _THINKING_OFF in learned:
            fields["enable_thinking"] = False
        if schema and "json_schema" not in learned:
            strict = {"name": "verdict", "strict": True, "schema": schema}
            fields[_FORMAT] = {"type": "json_schema", "json_schema": strict}
        elif schema and "json_object" not in learned:
            fields[_FORMAT] = {"type": "json_object"}
        if self._caches:
            # Left to itself, OpenAI caches up to the case, which never comes again, and charges more for that.
            fields["prompt_cache_options"] = {"mode": "explicit"}
        fields = {name: value for name, value in fields.items() if name not in learned} | self._operator_fields
        if fields.get("prompt_cache_options") and self._caches:
            fixed = {"type": "text", "text": messages[0]["content"], "prompt_cache_breakpoint": {"mode": "explicit"}}
            messages = [messages[0] | {"content": [fixed]}, *messages[1:]]
        return {"messages": messages} | {name: value for name, value in fields.items() if value is not None}

    @property
    def _room_to_think(self) -> int:
        """The tokens to add to the cap for thinking, since an answer that is cut off has been paid for in vain."""
        thinks = self._operator_fields.get(_EFFORT, "none") != "none" or bool({_NO_EFFORT_NONE, _THINKS} & self.learned)
        return _THINKING_TOKENS if thinks and _LITTLE_ROOM not in self.learned else 0

    def note_thinking(self) -> None:
        self._learn(_THINKS, "The model thinks before it answers, and gets room for that from now on.")

    def make_do_with_less_room(self, sent: dict[str, Any]) -> bool:
        """Give up the room for thinking after a context overflow. Returns False if that room was not the cause."""
        had_room = any(sent.get(cap, 0) > _THINKING_TOKENS and cap not in self._operator_fields for cap in _TOKEN_CAPS)
        return had_room and self._learn(_LITTLE_ROOM, "The model's context is too small to keep room for thinking.")

    def adapt_to(self, refusal: str, sent: dict[str, Any]) -> bool:
        """Learn from a refusal what to change in later requests. Returns False if it is about no optional field.

        `refusal` starts with the field that the server named, if any.
        """
        fields = [name for name in sent if name not in ("messages", "model")]
        for name, others in _OTHER_NAMES.items():
            refusal = others.sub(name, refusal)
        named = re.search(rf"\b(?:{'|'.join(map(re.escape, fields))})\b", refusal) if fields else None
        if "enable_thinking" in refusal and "enable_thinking" not in sent and "enable_thinking" not in self.learned:
            return self._learn(_THINKING_OFF, "The model server wants `enable_thinking`, which is false from now on.")
        if named:
            field = named[0]
        elif _EFFORT in sent and _ABOUT_THINKING.search(refusal):
            field = _EFFORT
        else:
            return False
        if field == "store" and self._is_openai:
            return False
        if field in self._operator_fields:
            remedy = "GRADER_REASONING_EFFORT or GRADER_EXTRA_BODY" if field == _EFFORT else "GRADER_EXTRA_BODY"
            raise JudgeSetupError("setting refused", f"The model server refuses your `{field}`; correct {remedy}.")
        if field == _EFFORT and sent[field] == "none" and not _NO_SUCH_FIELD.search(refusal):
            return self._learn(_NO_EFFORT_NONE, "The model server rejects the effort `none`; `low` is asked instead.")
        option = sent[_FORMAT]["type"] if field == _FORMAT else field
        privacy = "; check what it keeps of prompts" if option == "store" else ""
        return self._learn(option, f"The model server rejects `{option}`, which is left out from now on{privacy}.")

    def _learn(self, need: str, warning: str) -> bool:
        """Remember a need, and warn of it the first time. Always returns True, for callers to pass on."""
        if need not in self.learned:
            self.learned = self.learned | {need}
            log.warning(warning)
        return True
