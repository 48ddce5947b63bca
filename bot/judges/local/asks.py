"""Finding what a customer asked."""

import re

from bot.core.speech import is_courtesy
from bot.core.text import sentences
from bot.judges.local.words import plain, terms

MAX_ASKS = 6
_MAX_ASK_CHARS = 300

_ASKING_WORD = "how|what|when|where|which|who|why"
_AUXILIARY = r"(?:can|could|do|does|did|is|are|will|would|should|may) (?:i|we|you|it|there|they|the|my|this|that)"
_OPENS_A_QUESTION = re.compile(
    rf"(?:(?:and|also|hi|hey|so|but)\W+)?(?:(?:{_ASKING_WORD})(?:'s| (?:\w+ )?(?:do|does|did|is|are|can|will|should))"
    rf"|how (?:long|many|much|to)|(?!do (?:it|the|this|that)){_AUXILIARY})\b",
    re.IGNORECASE,
)
_CHINESE_ASKING = re.compile(
    "[吗呢]|怎[么样]|如何|什么|多[少久长大]|几[天个点次号]|哪|是否|能否|能不能|可不可以|有没有|谁"
)
_REQUEST = re.compile(
    r"\b(?:tell me|let me know|(?:want|like|need) to know|wondering)\b|^whether\b|想知道|请告", re.IGNORECASE
)
_SECOND_QUESTION = re.compile(rf",? (?:and|also|plus),? (?=(?:{_ASKING_WORD}|whether|{_AUXILIARY})\b)", re.IGNORECASE)
# A plea for help, or a question for effect, names nothing that a reply could miss.
_EMPTY = re.compile(
    r"\W*(?:(?:can|could|will) (?:you|u|someone|anyone)(?: guys)?(?: please| pls)? (?:help|assist|advise|fix)\b.{0,20}"
    r"|any (?:help|ideas?|suggestions?|advice|thoughts|updates?)|what(?:'s| is) (?:going on|up|wrong|happening).{0,12}"
    r"|what (?:\w+ ){1,2}do(?: now)?"
    r"|(?:is that |am i )?(?:correct|right|ok(?:ay)?|true)|(?:please )?(?:is there|there is|any) (?:an?y? )?"
    r"(?:fix|hope|solution|workaround)(?: for \w+)?|how (?:do|can|to)(?: i| we)? (?:fix|solve|resolve) (?:this|it|that)"
    r"|how are you(?: \w+)?|(?:is )?any(?:one|body) (?:there|here|else)|are you (?:there|kidding(?: me)?|serious)"
    r"|(?:can|may) i ask (?:you )?(?:something|a (?:\w+ )?question)|(?:#\w+ ?)+|[对是好][吗吧]|有人[在吗]+|怎么回事"
    r"|what gives|why|how|really|seriously|(?:please )?help(?: me)?|(?:该|我该)?怎么办|在吗)\W*",
    re.IGNORECASE,
)
# What the screen said is not what the customer asks.
_QUOTED = re.compile(r'["“「][^"“”「」]{12,300}["”」]')
_LEAD_IN = re.compile(
    r"^(?:(?:[.\u2066]?@\w+\u2069?|hi|hello|hey|hiya|dear|good (?:morning|afternoon|evening)|[您你]好)"
    r"(?: (?:there|all|team|guys|sir or madam|(?-i:[A-Z][a-z]+)(?=,| I\b)))?(?:[\s,，:!-]+|(?<=好))"
    r"|(?:i have a |just a )?(?:quick )?question[:,] *)+",
    re.IGNORECASE,
)
_TROUBLE = re.compile(
    r"n['’]t\b|\b(?:cant|cannot|wont|doesnt|dont|not|unable|no longer|never|keeps?|problems?|issues?|trouble|error"
    r"|difficult\w+|fail\w*|broken?|crash\w*|stuck|lost|missing|disappeared|hacked|locked|wrong|forgot\w*|twice)\b"
    r"|不了|不能|无法|没|失败|坏|错|忘",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(
    rf"\b{_AUXILIARY}\b|(?:^|, )(?:can|could|does|do|is|are|will|would)\b|\bany ?way\b"
    r"|吗|是否|能否|能不能|可不可以|有没有",
    re.IGNORECASE,
)
_WANTED_FIGURES = {
    "time": re.compile(
        r"\bhow (?:long|soon|quickly|fast|much (?:time|notice))\b|多久|多长时间|期多长|几天", re.IGNORECASE
    ),
    "amount": re.compile(r"\bhow (?:many|much)\b|多少", re.IGNORECASE),
    "moment": re.compile(
        r"\b(?:when|what time)(?:'s| is| are| do| does| will| can| would)\b|几点|什么时候", re.IGNORECASE
    ),
}


def wanted_figure(ask: str) -> str | None:
    """`time`, `amount` or `moment`, for a question that a figure answers."""
    return next((wanted for wanted, rule in _WANTED_FIGURES.items() if rule.search(ask)), None)


def takes_yes_or_no(ask: str) -> bool:
    return bool(_YES_OR_NO.search(ask)) and not re.match(_ASKING_WORD, plain(ask), re.IGNORECASE)


def is_question(sentence: str) -> bool:
    return sentence.rstrip('!！ "”)').endswith(("?", "？"))


def customer_asks(message: str) -> list[str]:
    """The message's separate questions, as exact substrings. A complaint with none is itself the one thing asked."""
    said = [_LEAD_IN.sub("", sentence[:_MAX_ASK_CHARS]) or sentence for sentence in sentences(message)[:200]]
    quoted = _QUOTED.findall(message[:4000])
    said = [text for text in said if not any(text.lstrip('"”」 ')[:12] in quote for quote in quoted)] or said
    parts = [part for sentence in said for part in re.split(r"(?<=\?)(?=[\u4e00-\u9fff])", sentence)]
    asks = [ask for part in parts if asks_something(part) for ask in _separate(part)]
    pointed = [ask for ask in asks if terms(ask) and not _is_empty(ask)]
    if pointed:
        return list(dict.fromkeys(pointed))[:MAX_ASKS]
    told = [sentence for sentence in said if not is_courtesy(sentence) and not _is_empty(sentence)] or said
    troubles = [sentence for sentence in told if _TROUBLE.search(sentence) and len(terms(sentence)) > 1]
    return troubles[:1] or sorted(told, key=lambda sentence: -len(terms(sentence)))[:1]


def _is_empty(sentence: str) -> bool:
    return bool(_EMPTY.fullmatch(plain(sentence)) or _EMPTY.fullmatch(sentence))


def asks_something(sentence: str) -> bool:
    text = plain(sentence)
    # "Which is a shame." only looks like a question.
    opens = _OPENS_A_QUESTION.match(text) and not re.match(r"which (?:is|does)\b", text, re.IGNORECASE)
    return bool(is_question(text) or opens or _CHINESE_ASKING.search(text) or _REQUEST.search(text))


def _separate(sentence: str) -> list[str]:
    clauses = [clause.strip() for clause in re.split("[,，]", sentence) if _CHINESE_ASKING.search(clause)]
    if len(clauses) > 1:
        return clauses
    return [part.strip() for part in _SECOND_QUESTION.split(sentence) if asks_something(part)] or [sentence]
