"""Finding passwords, one-time codes and keys in running text, by their shape or by their label."""

import re
from collections.abc import Iterator
from functools import cache

from bot.core.labels import LINK, is_figure

_FLAGS = re.ASCII | re.IGNORECASE
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,40}-----|(?:(?:\s|\\n)*+(?:[A-Za-z0-9+/=]{16,}|[\w-]+: .*))*+)"
)
_VENDORS_KEYS = (
    r"(?:sk|xox[a-z]|xapp|gl(?:pat|dt|rt|ptt)|pypi|sq0(?:atp|csp)|pat-(?:na|eu)1|dp\.(?:st|pt))[-.][\w.-]{10,}\w",
    r"(?:[spr]k_(?:live|test)|gh[pousr]|github_pat|whsec|hf|npm|shp(?:at|ss|ca)|do[por]_v1|sntry[su]|lin_api|ntn|sbp)"
    r"_\w{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|SK[0-9a-f]{32}\b|dapi[0-9a-f]{32}\b|[0-9a-f]{32}-us\d{1,2}\b|key-[0-9a-f]{32}\b",
    r"(?:AIza|ya29\.|GOCSPX-|ATATT)[\w=-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}|(?:bot)?\d{8,10}:AA[\w-]{33}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}",
)
_BY_SHAPE = re.compile(rf"{_PRIVATE_KEY}|(?<![\w-])(?:{'|'.join(_VENDORS_KEYS)})", re.ASCII)
# Secrets known by where they stand, as in a URL or a header. Each alternative has one group, for the secret itself.
_BY_CONTEXT = re.compile(
    r"://[^\s:/@]{0,64}:([^\s/]{3,128})@"
    r"|(?:hooks\.slack\.com/(?:services|triggers|workflows)|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})"
    r"|authorization[\"']?[:=] ?[\"']?(?:basic|bearer|token|digest|bot) ([\w.+/=~-]{8,})"
    r"|\bbasic ((?=[a-z+/]*[\d=])[a-z\d+/]{14,}={0,2})"
    r"|\bcurl\b[^\n]{0,300}? (?:-u|--user) ?[\"']?[^\s:]{0,64}:([^\s\"']{3,128})"
    r"|[?&;](?:sig|signature|x-amz-signature|key|code)=([\w%.+/=~-]{20,})"
    r"|(?<![a-z])(?:session(?:_?id)?|jsessionid|phpsessid|sid)=([\w%.+/=~-]{16,})",
    _FLAGS,
)
_WHAT_FOR = r"(?: (?:for|für|pour|para|voor|d[eu])(?: [^\s:]{1,64}){1,4}?(?= (?:is|was|ist|lautet|est?)\b| ?:))?"
_GAP = r"(?:[\s:：]|```){0,8}"
_KEY = re.compile(
    r"(?:(?:api|access|account|secret|private|license|signing|encryption|master)[ _-]?key"
    r"|(?:token|secret|bearer)(?![a-z_])|密钥|令牌)[\"']?"
    rf"{_WHAT_FOR} ?(?:(?:is|was)\b|[:=：]|就?是|为)?{_GAP}[\"'`“‘*]{{0,3}}([\w.+/=~-]{{12,}})",
    _FLAGS,
)
_PASSWORD = re.compile(
    r"(?:(?:(?<![a-z])(?:password|passcode|passphrase|passwd|pwd|pw|(?P<digits>pin)|mot de passe|mdp"
    r"|contrase[ñÑn]a|clave|senha|palavra-passe|wachtwoord|lösenord|adgangskode|passord|salasana|hasło|heslo|şifrem?"
    r"|parola|kata sandi)|(?:pass|kenn)wort|(?<=[a-z])password(?=\W*[:=])|_pass(?=\W*[:=]))\b"
    r"|密[码碼]|口令|パスワード|비밀번호|[Пп]ароль|mật khẩu)[\"'*]?"
    rf"(?P<link>{_WHAT_FOR} ?(?:(?:is now|is|was|will be|(?:has been )?(?:re)?set to|to|from)\b"
    r"|[:=：]|- |(?P<foreign>(?:ist|lautet|war|est|es|era|é|è|är|er|on|jest) |[は는])|就?是|(?:重置|改)?[为成])?)"
    rf"{_GAP}(?:[\"'`“‘„«「] ?(?P<quoted>[^\"'`“”’»」\n]{{3,128}})[\"'`“”’»」]|(?P<value>[!-~À-ɏ]{{3,128}}))",
    _FLAGS,
)
_CARD_CODE = (
    r"(?:cv[vcn]2?|csc)(?: code)?|(?:security|(?:3|three)[ -]digit) code|digits(?= on the back)|cryptogramme"
    r"|sicherheitscode|(?:karten)?prüf(?:nummer|ziffer)|c[oó]d(?:e|igo|ice) d[ei] s[eéi][cg]ur[a-zçé]{3,5}"
)
_ONE_TIME_CODE = (
    r"(?:one[ -]time|verification|security|2fa|mfa|two[ -](?:factor|step)|auth(?:enticat(?:ion|or))?|sms|log-?in"
    r"|sign-in|backup|recovery|reset|pin|(?:6|six)[ -]digit)[ _-](?:code|pin|passcode)s?|t?otp(?: code)?"
    r"|2fa(?! 20\d\d\b)"
    r"|code(?: [a-z]{1,9}){0,3}? (?:sent|texted|sms|text|authenticator)(?: (?:to|me|you|by|app|sms|text|message)){0,3}"
    r"|(?-i:TAN|PIN)|(?:bestätigungs|verifizierungs|einmal|verificatie)-?code"
    r"|c[oó]d(?:e|igo|ice) d[ei] v[eé]rifica[a-zçãó]{0,4}"
)
# Letters and then digits, as in SHA256 or E1234, are a name or an error code.
_CODE_VALUE = (
    r"\d{3}[ -]\d{3}|\d{4} \d{4}|(?:G-)?\d{4,8}"
    r"|(?=[a-z-]{0,10}\d)(?![a-z]+\d+(?![\w-]))(?:[a-z\d]{4,5}(?:-[a-z\d]{4,5}){1,3}|(?-i:[A-Z\d]{6,8}))"
)
_CODE = re.compile(
    rf"(?:(?<![a-z])(?=[a-z236])(?:{_CARD_CODE}|(?P<one_time>{_ONE_TIME_CODE}))(?![a-z])"
    r"|(?:安全|[验驗][证證])[码碼]|認証コード|인증번호)"
    rf"{LINK}(?P<code>{_CODE_VALUE}|\d{{3}})(?!-?\w)"
    rf"|(?<![\w#])(?P<first>\d{{4,8}})(?= is (?:your|my|the)(?: [a-z]{{1,20}})? (?:{_ONE_TIME_CODE})"
    r"|(?<=code \d{6}) (?:by|via|from) (?:the |my )?(?:sms|text|authenticator))",
    _FLAGS,
)
# A user name and a password: after a word such as "login", or with "admin" or an email address as the name.
_LOGIN = re.compile(
    r"(?:(?:\b(?:log(?:ged|ging)?[ -]?(?:in|on)|sign(?:ed|ing)?[ -]?in|credentials|creds|user(?:name)?|pass(?:word)?"
    r"|pwd?|zugangsdaten|identifiants|credenciales|usuario)"
    r"(?: (?:details|info|with|as|using|is|are|was|sind|sont|son)){0,3}"
    r"[\s:=]|[账帐]号(?:密码)?[是为：:]?)[\s:`]{0,3}(?P<user>[\w.@+\\-]{2,64}+)"
    r"|\b(?:admin|root)(?=[ /:]{1,3}\w{1,30}[!@#$%^&*]\w{0,30}\d|[ /:]{1,3}\w{1,30}\d[!@#$%^&*])"
    r"|@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,9})"
    r"`?(?: ?/ ?|:|[,\s]{1,3}(?:and )?(?:pass|p(?=:))(?: is |[ :=]{1,3}))`?(?P<password>[!-.0-~]{6,128}+)(?!/)",
    _FLAGS,
)
_COMMON_USERS = ("admin", "administrator", "root", "user", "guest", "test", "demo", "support")
_NOT_USERS = ("id", "page", "screen", "flow", "sso", "saml", "okta", "google", "apple", "microsoft", "chrome")
_CHANGE = re.compile(r"(?:set|chang|updat)\w*(?: \S+){0,3} $", _FLAGS)
_REPLACEMENT = re.compile(r" to ([!-~]{3,128})")
_CLAUSE_END = re.compile(r"\s*(?:$|[\n.,;!?)，。]|and\b|but\b|if\b)")
# A price, version, path, address, masking tag, or placeholder in a sample.
_NOT_A_SECRET = re.compile(
    r"\$[\d.,]+$|v?\d+(?:\.\d+){2}\S*$|[\[(<{/]|~/|http|@c|\$[{(A-Z_]+\}?$|[*x.]+$|(?:os|process)\.env"
)
_PLACEHOLDER = re.compile(r"[A-Z]+(?:_[A-Z]+)+|(?i:pass(?:word)?)")
_A_NAME_IN_CODE = re.compile(r"[a-z]+(?:[A-Z][a-z]{2,})+")
# Everyday words that zxcvbn's word lists lack, or count as names or passwords.
_MORE_EVERYDAY_WORDS = re.compile(r"\w+(?:ed|ing|ly|ble)|strong|long|blank|hidden|private|secret|simple")


@cache
def _everyday_words() -> frozenset[str]:
    """Return common English words.

    zxcvbn files each word in the list where it is most frequent, so these leave out passwords such as "swordfish".
    """
    from zxcvbn.frequency_lists import FREQUENCY_LISTS

    return frozenset([*FREQUENCY_LISTS["english_wikipedia"], *FREQUENCY_LISTS["us_tv_and_film"]])


def _password(match: re.Match[str], text: str) -> str | None:
    """Return the password in a match of _PASSWORD, or None if what follows the label is ordinary prose."""
    # The link is what joins the label to the value, such as "is" or ":".
    link = match["link"].strip().lower()
    before = text[max(0, match.start() - 40) : match.start()]
    if link in ("to", "from") and not (_CHANGE.search(before) or _REPLACEMENT.match(text, match.end())):
        return None
    if match["quoted"]:
        return match["quoted"] if link and not _NOT_A_SECRET.match(match["quoted"]) else None
    value = match["value"].rstrip(".,;?)*`")
    if len(value) < 3 or _NOT_A_SECRET.match(value) or (value[0].isdigit() and is_figure(text, match.end())):
        return None
    word = value.rstrip("!")
    if match["digits"] and not word.isdecimal():
        return None
    # No ordinary word has a digit, or a symbol or capital inside it.
    if re.search(r"\d|[a-z][A-Z]|\w[!@#$%^&*_+]\w", word):
        bare_but_likely = len(value) >= 6 and not re.fullmatch(r"\d+[/:.-][\d/:.-]+|\d+[a-z]{1,2}", word)
        return value if link or bare_but_likely else None
    ends_clause = value != match["value"] or _CLAUSE_END.match(text, match.end())
    # There is no list of other languages' everyday words, so "Passwort ist falsch" must pass for prose.
    if match["foreign"] or link in ("", "to", "from", "-") or not (ends_clause and word.isalpha() and word.isascii()):
        return None
    return None if word.lower() in _everyday_words() or _MORE_EVERYDAY_WORDS.fullmatch(word.lower()) else word


def _is_key(value: str) -> bool:
    is_random = re.search(r"\d|[a-z][A-Z].*[a-z][A-Z]", value[:200])
    # A key in Base64 may start with a slash, as a path does.
    return bool(is_random and not (_NOT_A_SECRET.match(value.lstrip("/")) or _A_NAME_IN_CODE.fullmatch(value)))


def _login_passwords(text: str) -> Iterator[str]:
    for login in _LOGIN.finditer(text):
        user, password = (login["user"] or "").lower(), login["password"].rstrip(".,;?)*`\"'")
        # A menu path, a file, a date or an order number may stand in the same place.
        is_mixed = re.search(r"[a-z]", password) and re.search(r"\d|\w[!@#$%^&*]", password)
        is_other = _NOT_A_SECRET.match(password) or re.search(r"\.[a-z]{2,4}$|\d\.\d|=|^[a-z]+[-_#]\d+$", password)
        if user in _COMMON_USERS:
            is_pair = is_mixed or password.isdigit()
        else:
            is_pair = is_mixed and user not in _NOT_USERS and user not in _everyday_words()
        if is_pair and not is_other:
            yield password


def find_secrets(text: str) -> Iterator[str]:
    """Yield each password, code, key or token in the text. The same one may come more than once."""
    yield from _BY_SHAPE.findall(text)
    for in_context in _BY_CONTEXT.finditer(text):
        secret = in_context[in_context.lastindex or 0].rstrip(".")
        if not (_NOT_A_SECRET.match(secret) or _PLACEHOLDER.fullmatch(secret)):
            yield secret
    yield from filter(_is_key, (key.rstrip(".") for key in _KEY.findall(text)))
    for code in _CODE.finditer(text):
        # Three digits may be a card's code. After any other label they are a status.
        if not (is_figure(text, code.end()) or (code["one_time"] and len(code["code"]) == 3)):
            yield code["code"] or code["first"]
    position = 0
    while match := _PASSWORD.search(text, position):
        position = match.end("link")
        if password := _password(match, text):
            yield password
            if match["link"].endswith("from") and (new := _REPLACEMENT.match(text, match.end())):
                yield new[1].rstrip(".,;")
    yield from _login_passwords(text)
