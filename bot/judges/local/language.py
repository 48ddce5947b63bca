"""Whether the local judge can read a brief, and in which language it should answer."""

import re
from functools import cache
from typing import Any

from bot.core.brief import Brief
from bot.core.text import HAN_CHARACTER, language

_NOT_PROSE = re.compile(r"```.*?```|`[^`]*`|https?://\S+|@\w+|:[a-z_]+:|\[\w+ \d+\]", re.DOTALL)
_CHARS_READ = 2000
_FEWEST_CHINESE_CHARACTERS = 4
_FEWEST_WORDS_TO_TELL = 5
_SURELY_NOT = 0.001
_LIKELY = 0.7


def has_chinese(brief: Brief) -> bool:
    """Whether there is enough Chinese that the English model, which knows almost none, would miss something."""
    texts = [brief.question, brief.reply, "".join(source.text for source in brief.sources)]
    return any(5 * len(HAN_CHARACTER.findall(text)) >= max(len(text), 20) for text in texts)


def language_of(brief: Brief) -> str:
    """Return `en`, `zh` or `other`. A reply may be a word or two, so it is read together with its question."""
    question, reply = (_NOT_PROSE.sub(" ", text[:_CHARS_READ]) for text in (brief.question, brief.reply))
    script = language(reply if any(map(str.isalpha, reply)) else question)
    if script != "en":
        return script
    # Chinese support writing is full of English product names.
    if len(HAN_CHARACTER.findall(reply)) >= max(_FEWEST_CHINESE_CHARACTERS, len(reply.split())):
        return "zh"
    if language(question) == "zh":
        return "zh" if len(reply.split()) < _FEWEST_WORDS_TO_TELL else "en"
    both = f"{question}\n{reply}".lower()
    chances = dict(_identifier().rank(both))
    is_foreign = chances["en"] < _SURELY_NOT and max(chances.values()) > _LIKELY
    return "other" if is_foreign and len(both.split()) >= _FEWEST_WORDS_TO_TELL else "en"


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
