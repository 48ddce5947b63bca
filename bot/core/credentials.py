"""Passwords and keys in running text: by their own shape, or by the words that introduce them."""

import re
from collections.abc import Iterator

_FLAGS = re.ASCII | re.IGNORECASE
_BY_SHAPE = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
    r"|\b(?:sk|xox[a-z]|xapp|glpat)-[\w-]{10,}|\b(?:[spr]k_(?:live|test)|gh[pousr]|github_pat|whsec|hf|npm)_\w{10,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{30,}|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    re.ASCII,
)
_IN_ADDRESS = re.compile(r"://[^\s:/@]{1,64}:([^\s/@]{1,128})@")
_LINK = r" ?(?:(?:is|was)\b|[:=：]|就?是|为)?[\s:：]{0,8}[\"'`“‘*]{0,3}"
_KEY_NAME = r"(?:(?:api|access|secret|license)[ _-]?key|token|secret|bearer|密钥|令牌)[\"']?"
_KEY = re.compile(rf"{_KEY_NAME}{_LINK}([\w.+/=~-]{{12,}})", _FLAGS)
_PASSWORD = re.compile(
    r"(?:(?<![a-z])(?:password|passcode|passphrase|passwd|pwd|pw|pin|cvv|cvc)\b|密码|口令)[\"'*]?"
    r"(?P<link>(?: for \S{1,64})? ?(?:(?:is now|is|was|(?:has been )?(?:re)?set to|to)\b"
    r"|[:=：]|就?是|(?:重置|改)?[为成])?)"
    r"[ :：]*(?P<quote>[\"'`“‘]?)(?P<value>[!-~]{3,128})",
    _FLAGS,
)
_CLAUSE_END = re.compile(r"\s*(?:$|[\n.,;!?)，。]|and\b|but\b|if\b)")
_A_LENGTH = re.compile(r" ?(?:char|letter|digit|day|time|minute|hour|位|个|天|次)", _FLAGS)
# What a password is said to be, as opposed to what it is.
_A_STATE = re.compile(
    r"\w+(?:ed|ing|ly|ble|ive|ary|ect|ure)|wrong|right|fine|okay|weak|strong|safe|short|long|valid|invalid|blank|empty"
    r"|lost|gone|unknown|forgotten|stolen|broken|reset|different|same|new|old|here|there|below|above|known|hidden|shown"
    r"|not|now|still|too|the|work|use|log|login|continue|proceed|sign|anyone|case-sensitive|private|good|bad|set|sent",
    _FLAGS,
)


def _password(match: re.Match[str], text: str) -> str | None:
    value = match["value"].rstrip(".,;?)*")
    if match["quote"]:
        value = re.split("[\"'`]", match["value"])[0]
    if len(value) < 3 or value.startswith(("[", "http", "@c", "(")) or _A_LENGTH.match(text, match.end()):
        return None
    link, word = match["link"].strip().lower(), value.rstrip("!")
    # Digits, a symbol or a capital inside: no ordinary word.
    if re.search(r"\d|[a-z][A-Z]|\w[!@#$%^&*_+]\w", word):
        return (
            value if link or (len(value) >= 6 and not re.fullmatch(r"\d+[/:.-][\d/:.-]+|\d+[a-z]{1,2}", word)) else None
        )
    ends_clause = match["quote"] or value != match["value"] or _CLAUSE_END.match(text, match.end())
    introduced = link and (link != "to" or match["quote"])
    return word if introduced and ends_clause and word.isalpha() and not _A_STATE.fullmatch(word) else None


def find_secrets(text: str) -> Iterator[str]:
    yield from (secret.strip() for secret in _BY_SHAPE.findall(text))
    yield from _IN_ADDRESS.findall(text)
    yield from (key.rstrip(".") for key in _KEY.findall(text) if any(map(str.isdigit, key)))
    position = 0
    while match := _PASSWORD.search(text, position):
        position = match.start("value")
        if password := _password(match, text):
            yield password
