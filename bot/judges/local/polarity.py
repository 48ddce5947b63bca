"""Whether one sentence denies what another affirms, by rule, in English and Chinese."""

import re
from collections.abc import Sequence

from bot.judges.local.words import HAN_RUN, folded, share, terms

_CLAUSE_BREAK = re.compile(
    r"(?<![后前时]),|[;:!。—–]| - |\b(?:but|so|however|although|because|and (?=we|you|it|there))\b|但是?|不过"
)
_CONDITION = re.compile(
    r"\b(?:if|unless|when|as long as|in case)\b.*|(?:如果|假如|若|只要|除非|如(?=[未没不无有需])).*|.*是指.*"
)
_NOT_A_DENIAL = re.compile(
    r"\bno (?:problem|worries)|n't (?:worry|hesitate|forget)|\bnot (?:only|just|sure)|\bno (?:more|later|less) than"
    r"|不好意思|不客气|不用担心|不[仅但错同少断]|不超过|没问题|没关系|无论|无理由|无线|不得不|未[^\W\d]{1,3}的"
    r"|(?:不|没有)[^\W\d]{1,3}的(?![哦哈呢啊呀话])(?=\w)"
)
_DENIAL = re.compile(
    r"n't\b|\b(?:not|no|never|cannot|none|neither|nor|unable|unavailable|impossible|prohibited|forbidden|excluded?s?"
    r"|ineligible|non-?refundable|unsupported|non-[a-z]+able|nobody|nothing|nope|stops? \w+ing)\b"
    r"|不|没有|没办?法|无法|无需|无须|禁[止用]|严禁|[请切]勿"
)
# "No refunds after 30 days" agrees with "refunds within 30 days": the two speak of different cases.
_LIMIT = re.compile(
    r"\b(?:after|beyond|over|past|outside|once|already|without|until|more than|older|longer|other|except|before"
    r"|now|anymore|too late|has (?!been)\w+ed)\b"
    r"|超过|超出|逾期|已|未|后|前|以外|其他|不满|不足|别人|他人|现在"
)
_MODALITY = re.compile(
    r"\b(?:possible|available|able|allow\w*|offer\w*|provide\w*|support\w*|need|currently|accept\w*)\b"
    r"|^(?:支持|能够?|可以?|需要?|会|允许|提供|用|予)"
)
_FREE = re.compile(r"(?<!feel )\bfree\b(?! (?:plan|tier|trial))|免费(?!版|试用)")
_FREE_IN_OTHER_WORDS = re.compile(
    r"\bcomplimentary|\b(?:no|without(?: an?y?)?) (?:\w+ )?(?:charge|cost|fee)s?\b|\bis on us\b"
    r"|\b(?:won't|don't|will not|do not|doesn't) (?:charge|cost)\b|\bfree of charge\b"
    r"|包邮|免运费|免收|[不无][需须用]?要?(?:额外)?(?:收取?|支?付)|(?:我们|商家|卖家|平台|本店|公司)承担"
)
_PAID = re.compile(
    r"\b(?:fees?|pay|costs?|charged?|paid)\b|收费|付费|收取|自费|自理|(?:您|买家|自行|自己|用户)(?:承担|支付)"
)
_OPPOSITES = [
    (_FREE, _PAID),
    (re.compile(r"\b(?:required|mandatory|must)\b|必须|必填"), re.compile(r"\boptional\b|可选|选填|自愿")),
    (re.compile(r"\bautomatic|自动"), re.compile(r"\bmanual|手动")),
    (re.compile(r"\b(?:enabled|turned on)\b|开启"), re.compile(r"\b(?:disabled|turned off)\b|关闭")),
    (re.compile(r"\b(?:kept|retained|saved)\b|保留"), re.compile(r"\b(?:deleted|erased|lost)\b|删除|清空|清除")),
]


def reversal(claim: str, source: str, nearby: Sequence[str] = ()) -> float:
    """From 0 to 1: how much of a clause the source repeats with the opposite sense.

    A clause that one of the `nearby` source sentences bears out is an exception to the rule, not its reverse.
    """
    strongest = 0.0
    sourced = _clauses(source)
    for clause, negative in _clauses(claim):
        if not sourced:
            break
        # On a tie the clause that agrees wins.
        other, other_negative = max(sourced, key=lambda pair: (_overlap(clause, pair[0]), pair[1] == negative))
        if _opposed(clause, other):
            reversed_ = negative == other_negative
        else:
            denied, affirmed = (clause, other) if negative else (other, clause)
            whole_denied, whole_affirmed = (claim, source) if negative else (source, claim)
            reversed_ = (
                negative != other_negative
                and _limits(_up_to(whole_denied, denied)) <= _limits(folded(whole_affirmed))
                and _reaches(denied, affirmed)
            )
        overlap = _overlap(clause, other)
        if reversed_ and not any(
            sense == negative and not _opposed(clause, backer) and _overlap(clause, backer) >= overlap
            for sentence in nearby
            for backer, sense in _clauses(sentence)
        ):
            # Known opposites need less in common than a bare denial does.
            strongest = max(strongest, overlap, 0.3 if overlap and _opposed(clause, other) else 0)
    return strongest


def opposes(claim: str, source: str) -> bool:
    """Whether the nearest clauses differ in sense for the same case, in whatever words. Too weak to trust alone."""
    pairs = [(own, other) for own in _clauses(claim) for other in _clauses(source)]
    if not pairs:
        return False
    (clause, negative), (other, other_negative) = max(
        pairs, key=lambda pair: (_overlap(pair[0][0], pair[1][0]), pair[0][1] == pair[1][1])
    )
    if _opposed(clause, other):
        return negative == other_negative
    denied, affirmed = (claim, source) if negative else (source, claim)
    return negative != other_negative and _limits(folded(denied)) <= _limits(folded(affirmed))


def _limits(text: str) -> set[str]:
    return set(_LIMIT.findall(text.replace("once", "after")))


def _worded(sentence: str) -> str:
    """With one word for "free", since "no charge" looks like a denial and is not."""
    return _FREE_IN_OTHER_WORDS.sub(lambda match: "free" if match[0].isascii() else "免费", folded(sentence))


def _clauses(sentence: str) -> list[tuple[str, bool]]:
    """Each clause that asserts something, and whether it is a denial."""
    parts = (_CONDITION.sub("", part).strip() for part in _CLAUSE_BREAK.split(_worded(sentence)))
    return [(part, bool(_DENIAL.search(_NOT_A_DENIAL.sub(" ", part)))) for part in parts if terms(part)]


def _up_to(sentence: str, clause: str) -> str:
    """The clause with what leads into it, where its limits are stated."""
    return _worded(sentence).partition(clause)[0] + clause


def _overlap(one: str, other: str) -> float:
    first, second = (terms(re.sub("支持|允许|提供|需要", " ", clause)) for clause in (one, other))
    return len(first & second) / max(2, min(len(first), len(second)))


def _opposed(one: str, other: str) -> bool:
    def side(clause: str, pair: tuple[re.Pattern[str], re.Pattern[str]]) -> int | None:
        return next((index for index, rule in enumerate(pair) if rule.search(clause)), None)

    return any({side(one, pair), side(other, pair)} == {0, 1} for pair in _OPPOSITES)


def _reaches(denied: str, affirmed: str) -> bool:
    """Whether the very thing denied, and not just the same subject, is what the other clause affirms."""
    after = _MODALITY.sub(" ", _DENIAL.split(denied, maxsplit=1)[-1])
    if not HAN_RUN.search(denied):
        after = " ".join([word for word in after.split() if terms(word)][:3])
    elif len(verb := after.strip(" 的了哦哈呢啊.")) == 1:
        return verb in affirmed
    elif not verb:
        return "不了" in denied
    elif share(terms(affirmed), terms(after)) >= 0.4:
        return True
    return share(terms(after) or terms(_MODALITY.sub(" ", denied)), terms(affirmed)) >= 0.5
