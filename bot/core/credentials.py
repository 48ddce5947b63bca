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
_WHAT_FOR = r"(?: for(?: [^\s:]{1,64}){1,4}?(?= (?:is|was)\b|:))?"
_GAP = r"(?:[\s:：]|```){0,8}"
_KEY = re.compile(
    r"(?:(?:api|access|secret|license)[ _-]?key|(?:token|secret|bearer)(?![a-z_])|密钥|令牌)[\"']?"
    rf"{_WHAT_FOR} ?(?:(?:is|was)\b|[:=：]|就?是|为)?{_GAP}[\"'`“‘*]{{0,3}}([\w.+/=~-]{{12,}})",
    _FLAGS,
)
_PASSWORD = re.compile(
    r"(?:(?<![a-z])(?:password|passcode|passphrase|passwd|pwd|pw|pin|cvv|cvc)\b|密码|口令)[\"'*]?"
    rf"(?P<link>{_WHAT_FOR} ?(?:(?:is now|is|was|will be|(?:has been )?(?:re)?set to|to|from)\b"
    r"|[:=：]|- |就?是|(?:重置|改)?[为成])?)"
    rf"{_GAP}(?:[\"'`“‘](?P<quoted>[^\"'`”’\n]{{3,128}})[\"'`”’]|(?P<value>[!-~]{{3,128}}))",
    _FLAGS,
)
_REPLACEMENT = re.compile(r" to ([!-~]{3,128})")
_CLAUSE_END = re.compile(r"\s*(?:$|[\n.,;!?)，。]|and\b|but\b|if\b)")
_A_LENGTH = re.compile(r" ?(?:char|letter|digit|day|time|minute|hour|位|个|天|次)", _FLAGS)
# What a password is said to be, as opposed to what it is.
_A_STATE = re.compile(
    r"\w+(?:ed|ing|ly|ble|ive|ary|ect|ure)|wrong|right|fine|okay|weak|strong|safe|short|long|valid|invalid|blank|empty"
    r"|lost|gone|unknown|forgotten|stolen|broken|reset|different|same|new|old|here|there|below|above|known|hidden|shown"
    r"|not|now|still|too|the|work|use|log|login|continue|proceed|sign|anyone|case-sensitive|private|good|bad|set|sent"
    r"|mandatory|optional",
    _FLAGS,
)


def _password(match: re.Match[str], text: str) -> str | None:
    link = match["link"].strip().lower()
    if match["quoted"]:
        return match["quoted"] if link and not match["quoted"].startswith("[") else None
    value = match["value"].rstrip(".,;?)*`")
    is_price = re.fullmatch(r"\$[\d.,]+", value)
    if len(value) < 3 or is_price or value.startswith(("[", "http", "@c", "(")) or _A_LENGTH.match(text, match.end()):
        return None
    word = value.rstrip("!")
    # Digits, a symbol or a capital inside: no ordinary word.
    if re.search(r"\d|[a-z][A-Z]|\w[!@#$%^&*_+]\w", word):
        bare_but_likely = len(value) >= 6 and not re.fullmatch(r"\d+[/:.-][\d/:.-]+|\d+[a-z]{1,2}", word)
        return value if link not in ("", "from") or bare_but_likely else None
    ends_clause = value != match["value"] or _CLAUSE_END.match(text, match.end())
    # "Reset your password: Settings" gives directions, and "a password is mandatory" a rule.
    general = re.search(
        r"\b(?:a|(?:reset|change|update) your) $", text[max(0, match.start() - 12) : match.start()], _FLAGS
    )
    introduced = link not in ("", "to", "from", "-") and not general
    return word if introduced and ends_clause and word.isalpha() and not _A_STATE.fullmatch(word) else None


def find_secrets(text: str) -> Iterator[str]:
    yield from (secret.strip() for secret in _BY_SHAPE.findall(text))
    yield from _IN_ADDRESS.findall(text)
    yield from (key.rstrip(".") for key in _KEY.findall(text) if re.search(r"\d|[a-z][A-Z].*[a-z][A-Z]", key))
    position = 0
    while match := _PASSWORD.search(text, position):
        position = match.end("link")
        if password := _password(match, text):
            yield password
            if match["link"].endswith("from") and (new := _REPLACEMENT.match(text, match.end())):
                yield new[1].rstrip(".,;")
