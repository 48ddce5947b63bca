"""The separate statements in one sentence."""

import re

from bot.judges.local.words import terms

_MAX_CLAUSES = 4
_JOINT = re.compile(
    r"\s*(?:; |\s[—–-]\s|—|,? but |, (?:and|though|although|plus) "
    r"| and (?=(?:you|your|we|it|they|there)\b|(?:\w+ ){1,3}(?:is|are|can|will|\w+n['’]t)\b))\s*"
    # A Chinese clause that sets a time or a case belongs with the next.
    r"|(?<![后前时话])[，,](?=[\u4e00-\u9fff])(?:不过|但是?|而且|另外)?",
    re.IGNORECASE,
)
_CONDITIONAL = re.compile(r"\b(?:if|unless|when|otherwise)\b|如果|假如|若|只要|除非|否则|^[^是可]*的$", re.IGNORECASE)


def clauses(sentence: str) -> list[str]:
    """Exact substrings, or none for a single statement. A condition keeps all that follows it."""
    parts, start = [], 0
    for joint in _JOINT.finditer(sentence):
        if _CONDITIONAL.search(sentence, start, joint.start()):
            break
        # An early "and" more likely joins two names than two statements.
        if joint[0] == " and " and len(sentence[start : joint.start()].split()) < 4:
            continue
        parts.append(sentence[start : joint.start()])
        start = joint.end()
    return [part for part in [*parts, sentence[start:]] if terms(part)][:_MAX_CLAUSES] if parts else []
