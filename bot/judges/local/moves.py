"""What a reply does when it does not answer: ask for details, or point the way."""

import re

from bot.judges.local.reading import Reading
from bot.judges.local.words import LINK, MASK, plain

_WANTS_DETAILS = re.compile(
    r"\b(?:(?:could|can|would|will) you(?: please| kindly)?|please|kindly|mind) (?:\w+ )?"
    r"(?:tell|shar|send|confirm|provid|giv|let|clarify|describ|attach|dm)"
    r"|\b(?:may|can|could) (?:i|we) (?:have|get|ask|know)\b|\b(?:let (?:us|me) know|tell (?:us|me))"
    r" (?:wh|how m|more|the|your)"
    r"|(?:请|麻烦|方便|能否)您?(?:提供|告知|告诉|发|确认|描述)|请问",
    re.IGNORECASE,
)
_DIAGNOSES = re.compile(
    r"\b(?:which|what|when|where|(?:are|do|did|have|were) you)\b.*\b(?:version|device|browser|error|order|account|model"
    r"|plan|tried|using|see|seeing|happen\w*|start\w*|message)\b"
    r"|\b(?:does|is) (?:this|it|the \w+) (?:happen|persist|occur)"
    r"|您.*(?:订单|版本|型号|账号|报错|提示)",
    re.IGNORECASE,
)
_HANDS_ON = re.compile(
    r"\b(?:dm|direct message|private message|get back to you|follow up|escalat\w+|look(?:ing)? into|investigating"
    r"|(?:contact|call|email|message|reach(?: out to)?|write to|chat with) (?:us|our|them|the|your|\w+ support)"
    r"|(?:open|submit|raise|make|create|file) a (?:\w+ )?(?:ticket|request|case)"
    r"|(?:pass|forward|shar)\w* (?:this|it|your)"
    r"|(?:check|confirm)\w* with|find out)\b|联系|工单|转交|反馈给|核实|稍后|尽快",
    re.IGNORECASE,
)
_SUGGESTS = re.compile(r"\b(?:try|tried|trying|see if|troubleshoot\w*)\b|试试|尝试|试一下", re.IGNORECASE)


def clarifying_question(reading: Reading, closeness: float) -> str | None:
    """The reply's request for details, if it is one that support would make or is near the customer's matter."""
    for sentence in reading.content:
        asks = sentence in reading.questions_back
        if _WANTS_DETAILS.search(plain(sentence)) or (asks and (closeness > 0.4 or _DIAGNOSES.search(sentence))):
            return sentence
    return None


def points_the_way(reading: Reading, closeness: float) -> bool:
    """A link, an address, a hand-over, a promise to come back, or something apt to try."""
    if closeness > 0.15 and _SUGGESTS.search(reading.body):
        return True
    return any(
        LINK.search(sentence) or MASK.search(sentence) or _HANDS_ON.search(sentence) for sentence in reading.content
    )
