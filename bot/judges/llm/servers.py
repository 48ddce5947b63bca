"""What each model server needs in a request: a table of the known ones, and what a refusal says about any other."""

import json
import re
from collections.abc import Iterator, Set
from urllib.parse import urlsplit

from bot.core import Json
from bot.judges.llm.failures import TOO_LONG, BadRequestError
from bot.settings import Settings

_THINKING_TOKENS = 6000
_EFFORT = "reasoning_effort"
_FORMAT = "response_format"
_TOKEN_CAPS = ("max_completion_tokens", "max_tokens")
# A need is the name of a field or format that the server refuses, or one of these.
THINKS = "room to think"
LITTLE_ROOM = "no room to think"
_EFFORT_LOW = "the effort low"
_THINKING_OFF = "enable_thinking set to false"
# These may be tried for one request without a probe: they change neither its privacy nor the checks on its answer.
HARMLESS_NEEDS = frozenset({"json_schema", "json_object", LITTLE_ROOM})

_OLD_FIELDS_ONLY = {"max_completion_tokens", "store"}
# By the end of the host's name. Any other server is sent both caps, since Ollama ignores the new one.
_KNOWN_SERVERS: dict[str, set[str]] = {
    "openai.com": {"max_tokens"},
    "azure.com": {"max_tokens"},
    "googleapis.com": _OLD_FIELDS_ONLY,
    "mistral.ai": _OLD_FIELDS_ONLY | {_EFFORT},
    "deepseek.com": {"json_schema"},
    "aliyuncs.com": {"json_schema", _THINKING_OFF},
}

# What a refusal may say in place of a field's own name.
_OTHER_NAMES = {
    _FORMAT: re.compile(r"json_schema|json_object|response_?schema", re.IGNORECASE),
    "prompt_cache_options": re.compile("prompt_cache_breakpoint"),
}
_ABOUT_THINKING = re.compile(r"reasoning|thinking|budget", re.IGNORECASE)
_NO_SUCH_FIELD = re.compile(r"unsupported.parameter|unrecognized|unknown|extra_forbidden", re.IGNORECASE)
_PROBE_SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}


class Dialect:
    """Builds requests in the form that one server accepts. `needs` holds for every request to it."""

    def __init__(self, settings: Settings) -> None:
        host = f".{urlsplit(settings.model_url).hostname}"
        self.needs = frozenset().union(*(needs for end, needs in _KNOWN_SERVERS.items() if host.endswith(f".{end}")))
        self._must_not_store = settings.is_openai or settings.is_azure
        self._caches = settings.is_openai
        effort = {_EFFORT: settings.reasoning_effort} if settings.reasoning_effort else {}
        self.operator_fields: Json = effort | json.loads(settings.extra_body or "{}")

    def request(
        self, messages: list[Json], max_tokens: int, temperature: float, schema: Json | None, also: Set[str] = set()
    ) -> Json:
        """Build a request's body, with the needs in `also` for it alone. The operator's fields override all others."""
        needs = self.needs | also
        operator_effort = self.operator_fields.get(_EFFORT, "none")
        # An answer that is cut off has been paid for in vain, so a model that thinks gets room for it.
        if LITTLE_ROOM not in needs and (needs & {_EFFORT_LOW, THINKS} or operator_effort != "none"):
            max_tokens += _THINKING_TOKENS
        fields: Json = dict.fromkeys(_TOKEN_CAPS, max_tokens)
        fields |= {"temperature": temperature, _EFFORT: "low" if _EFFORT_LOW in needs else "none", "store": False}
        if _THINKING_OFF in needs:
            fields["enable_thinking"] = False
        if schema and "json_schema" not in needs:
            fields[_FORMAT] = _strict_format(schema)
        elif schema and "json_object" not in needs:
            fields[_FORMAT] = {"type": "json_object"}
        if self._caches:
            # Left to itself, OpenAI caches up to the case, which never comes again, and charges more for that.
            fields["prompt_cache_options"] = {"mode": "explicit"}
        fields = {name: value for name, value in fields.items() if name not in needs} | self.operator_fields
        if fields.get("prompt_cache_options") and self._caches:
            messages = [_cached(messages[0]), *messages[1:]]
        return {"messages": messages} | {name: value for name, value in fields.items() if value is not None}

    def suspects(self, refusal: BadRequestError, sent: Json) -> Iterator[tuple[str, str]]:
        """Yield each field that a refusal may be about, the likeliest first, with the need that would mend it."""
        words = refusal.words
        if refusal.cause == TOO_LONG:
            for cap in _TOKEN_CAPS:
                if sent.get(cap, 0) > _THINKING_TOKENS and cap not in self.operator_fields and "max_" in words:
                    yield cap, LITTLE_ROOM
            return
        if "enable_thinking" in words and "enable_thinking" not in sent:
            yield _TOKEN_CAPS[0], _THINKING_OFF
        for name, others in _OTHER_NAMES.items():
            words = others.sub(name, words)
        named = [*re.findall(r"\w+", words), *([_EFFORT] if _ABOUT_THINKING.search(words) else [])]
        for field in dict.fromkeys(named):
            if field not in sent or field == "messages" or (field == "store" and self._must_not_store):
                continue
            if field in self.operator_fields:
                yield field, field
            elif field == _EFFORT and sent[field] == "none" and not _NO_SUCH_FIELD.search(words):
                yield field, _EFFORT_LOW
            else:
                yield field, sent[field]["type"] if field == _FORMAT else field


def _cached(message: Json) -> Json:
    part = {"type": "text", "text": message["content"], "prompt_cache_breakpoint": {"mode": "explicit"}}
    return message | {"content": [part]}


def _strict_format(schema: Json) -> Json:
    return {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": schema}}


def probe_for(field: str, sent: Json) -> Json:
    """Build a request that tries one field of a refused request, and holds nothing of its case or rubric."""
    # Whether a temperature is allowed depends on the fields that make the model think.
    kept = sent.keys() - {_FORMAT} if field == "temperature" else {field, *_TOKEN_CAPS, "enable_thinking"}
    probe = {name: value for name, value in sent.items() if name in kept}
    if "json_schema" in probe.get(_FORMAT, ()):
        probe[_FORMAT] = _strict_format(_PROBE_SCHEMA)
    message = {"role": "user", "content": 'Answer with the JSON object {"ok": true}.'}
    return probe | {"messages": [_cached(message) if "prompt_cache_options" in probe else message]}
