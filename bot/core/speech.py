"""What a support message does: greet, stall or ask. English and Chinese, by rule."""

import re

from bot.core.text import sentences

# Rules run on short clauses only, which also keeps their time bounded.
_LONGEST_CLAUSE = 120
_CLAUSE_BREAK = re.compile(r"[,;，、；—–~～]| - |\b(?:and|but|so(?! much| sorry)|while)\b", re.IGNORECASE)
_DECORATION = re.compile(r"@\w+|:[a-z_+\d-]+:|[^\w\s']")
_MATTER = r"(?:it|this|that|(?:this|that|the|your) (?:one|issue|problem|case|order|account|ticket|request|logs?))"
_SOON = (
    r"(?: (?:for you|now|right now|right away|shortly|soon|asap|as soon as (?:possible|(?:i|we) (?:can|know more))"
    r"|in a (?:bit|moment|minute)|with (?:the|our|my) \w+(?: team)?|with an update|please))*"
)
_COURTESY = re.compile(
    r"(?:hi|hello|hey|dear|good (?:morning|afternoon|evening))(?: \w+)?"
    r"|(?:many )?(?:thanks|thank you|cheers)(?: (?:so|very) much| a lot| again)?(?: \w+| for(?: \w+){1,4})?"
    r"|(?:(?:i'm|i am|we're|we are) )?(?:so |very |really )?(?:sorry|apologies)(?: (?:about|for|to hear)(?: \w+){1,3})?"
    r"|ok(?:ay)?|sure|got it|great|perfect|noted|understood|no problem|(?:good|great) question|please"
    r"|[您你]好|亲亲?|好的?|收到|嗯+|明白了?|(?:非常|很|十分)?(?:抱歉|不好意思|对不起).{0,10}|(?:谢谢|感谢|多谢).{0,8}"
)
_STALLING = re.compile(
    r"(?:(?:i|we|our team|the team)(?:'m|'re|'ll| am| are| is| will)? |let me |let us )?(?:just |still |currently )?"
    rf"(?:(?:look|dig)(?:ing)? into|check(?:ing)?(?: on)?|investigat(?:e|ing)|(?:tak|hav)(?:e|ing) a look(?: at)?"
    rf"|(?:working )?on(?= {_MATTER})|looking|find out|get back to you|come back to you|update you|follow up"
    rf"|keep you (?:posted|updated)|let you know)(?: {_MATTER})?{_SOON}"
    r"|(?:will|i'll) (?:get back to you|update you|follow up|keep you posted)" + _SOON + "|"
    r"(?:please )?(?:(?:just |give me )?(?:one|a|a few) (?:moment|sec|second|minute|min)s?|hold on|hang on|hang tight"
    rf"|bear with (?:me|us)|stand by){_SOON}"
    r"|请?您?稍(?:等|候)(?:一下|片刻|一会儿?)?[哦哈呢]?"
    r"|(?:我们?|这边|让我)?(?:这边)?(?:先|来|去|正在|马上|这就)*(?:[帮为给][您你])?"
    r"(?:看看|查查|看|查询|查看|查|核实|确认|处理|排查|了解)(?:一?下|中)?(?:情况|这个问题)?[哦哈呢]?"
    r"|(?:我们?)?(?:稍后|尽快|一会儿?|有结果后?)(?:再|就|会)?(?:[给跟][您你])?(?:回复|答复|联系)[您你]?"
)
# "Check your account" is advice; only the agent's own checking is a stall.
_ADVICE = re.compile(r"(?:just )?(?:check|look into|take a look|have a look|find out|investigate|follow up)\b")


def _clauses(text: str) -> list[str]:
    parts = (part for sentence in sentences(text) for part in _CLAUSE_BREAK.split(sentence))
    plain = (" ".join(_DECORATION.sub(" ", part.lower().replace("’", "'")).split()) for part in parts)
    return [clause for clause in plain if clause]


def _matches(rule: re.Pattern[str], clause: str) -> bool:
    return len(clause) <= _LONGEST_CLAUSE and rule.fullmatch(clause) is not None


def is_courtesy(text: str) -> bool:
    """Nothing but a greeting, thanks or an apology."""
    return all(_matches(_COURTESY, clause) for clause in _clauses(text))


def is_holding(text: str) -> bool:
    """Nothing but a promise to come back, such as "Looking into it"."""
    content = [clause for clause in _clauses(text) if not _matches(_COURTESY, clause)]
    return bool(content) and not _ADVICE.match(content[0]) and all(_matches(_STALLING, clause) for clause in content)


def only_asks(text: str) -> bool:
    """Questions back to the customer, with no answer among them."""
    content = [sentence for sentence in sentences(text) if not is_courtesy(sentence) and not is_holding(sentence)]
    return bool(content) and all(sentence.endswith(("?", "？")) for sentence in content)
