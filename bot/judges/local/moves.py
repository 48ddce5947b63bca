"""What a reply does when it does not answer: ask for details, or point the way."""

import re

from bot.judges.local.asks import takes_yes_or_no, wanted_figure
from bot.judges.local.figures import figures
from bot.judges.local.reading import Reading
from bot.judges.local.words import LINK, MASK, plain, terms

_WANTS_DETAILS = re.compile(
    r"\b(?:(?:could|can|would|will) you(?: please| kindly)?|please|kindly|mind) (?:\w+ )?"
    r"(?:tell|shar|send(?! (?:us |me )?an? (?:e-?mail|dm|message|note|tweet|direct|private))|confirm|provid|giv|let"
    r"|clarify|describ|attach)"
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
    r"|send (?:us|me) an?"
    r"|(?:contact|call|email|message|reach(?: out to)?|write to|chat with) (?:us|our|them|the|your|\w+ support)"
    r"|(?:open|submit|raise|make|create|file) a (?:\w+ )?(?:ticket|request|case)"
    r"|(?:pass|forward|shar)\w* (?:this|it|your)"
    r"|(?:check|confirm)\w* with|find out)\b|联系|工单|转交|反馈给|核实|稍后|尽快",
    re.IGNORECASE,
)
_SUGGESTS = re.compile(
    r"\b(?:try|tried|trying|see if|troubleshoot\w*|check your|restart|reinstall|clear (?:your|the))\b|试试|尝试|试一下",
    re.IGNORECASE,
)
_RULING = re.compile(
    r"^(?:yes|yep|yeah|no|nope|absolutely|of course|sure)[,.!]|^(?:unfortunately|sadly|(?:i'm|we're) afraid)\b"
    r"|(?:n't|\bnot)(?: \w+)? (?:possible|available|supported)\b|\bwe (?:currently )?(?:don't|do not) (?:have|offer)"
    r"|^(?:是的|可以的|不可以|不行|不能|当然|没问题)",
    re.IGNORECASE,
)
# The words of a stock hand-over, which would suit any message at all.
_STOCK_WORDS = terms(
    "help assist assistance support team agent specialist expert send email mail dm direct private message contact "
    "reach call phone chat live submit create open raise make file ticket request form link click visit go see check "
    "look take use follow following refer review read try steps article guide page site website center centre here "
    "information info details account name address number id order transaction attach include remember provide "
    "issue problem matter resolve fix sort troubleshooting technical further soon possible quick quicker happy glad "
    "able best back touch together need want recommend suggest outlined tips "
    "联系客服 在线客服 人工客服 提交工单 发送邮件 私信 拨打电话 热线 尽快处理 为 协助 帮助 解决问题 专员 点击链接 详情"
)
_ASKS_THE_WAY = re.compile(
    r"\b(?:how|where|who)\b[^.?!]{0,30}\b(?:contact|reach|send|submit|report|call|email|talk|speak)\b"
    r"|(?:怎么|如何|哪).{0,6}(?:联系|反馈|投诉|提交)",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(r"[\^*/~-][A-Za-z]{1,12}\s*$")


def is_canned(reading: Reading) -> bool:
    """A hand-over with next to nothing of its own, however like the question its stock words are."""
    own = terms(_SIGNATURE.sub("", " ".join(reading.content))) - _STOCK_WORDS
    asks_the_way = _ASKS_THE_WAY.search(reading.question)
    return len(own) < 2 and not own & terms(reading.question) and not asks_the_way and points_the_way(reading, 0)


def answers_in_kind(reading: Reading) -> bool:
    """A yes or no where one is asked for, or a time for "when". Such an answer need repeat none of the question."""
    if len(reading.asks) != 1 or not reading.statements:
        return False
    ask, opening = reading.asks[0], reading.statements[0]
    if wanted := wanted_figure(ask):
        return any(figure.answers(wanted) for figure in figures(opening))
    return takes_yes_or_no(ask) and bool(_RULING.search(plain(opening)))


def clarifying_question(reading: Reading, closeness: float) -> str | None:
    """The reply's request for details, if it is one that support would make or is near the customer's matter."""
    for sentence in reading.content:
        asks = sentence in reading.questions_back
        if _WANTS_DETAILS.search(plain(sentence)) or (asks and (closeness > 0.4 or _DIAGNOSES.search(sentence))):
            return sentence
    return None


def points_the_way(reading: Reading, closeness: float) -> bool:
    """A link, an address, a hand-over, a promise to come back, or something apt to try."""
    if closeness > 0.08 and _SUGGESTS.search(reading.body):
        return True
    hands_on = any(MASK.search(sentence) or _HANDS_ON.search(sentence) for sentence in reading.content)
    return hands_on or bool(LINK.search(reading.brief.reply))
