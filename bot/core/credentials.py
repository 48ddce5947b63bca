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
# Bold or italics may close after the colon, as in "*Password:* ".
_GAP = r"(?:[\s:：]|```|(?<=[:：])[*_]{1,2}(?=\s)){0,8}"
_KEY = re.compile(
    r"(?:(?:api|access|account|secret|private|license|signing|encryption|master)[ _-]?key"
    r"|(?:token|secret|bearer)(?![a-z_])|密钥|令牌)[\"']?"
    rf"{_WHAT_FOR} ?(?:(?:is|was)\b|[:=：]|就?是|为)?{_GAP}[\"'`“‘*]{{0,3}}([\w.+/=~-]{{12,}})",
    _FLAGS,
)
_PASSWORD = re.compile(
    r"(?:(?:(?<![a-z])(?:pas{1,3}w(?:or|ro|o|r)d|passcode|passphrase|passwd|pwd|pw|(?P<digits>pin)|mot de passe|mdp"
    r"|contrase[ñÑn]a|clave|senha|palavra-passe|wachtwoord|lösenord|adgangskode|passord|salasana|hasło|heslo|şifrem?"
    r"|parola|kata sandi)|(?:pass|kenn)wort|(?<=[a-z])password(?=\W*[:=])|_pass(?=\W*[:=]))\b"
    r"|密[码碼]|口令|パスワード|비밀번호|[Пп]ароль|mật khẩu)[\"'*]{0,2}"
    rf"(?P<link>{_WHAT_FOR} ?(?:(?:is now|is|was|will be|(?:has been )?(?:re)?set to|to|from)\b"
    r"|[:=：]|- |(?P<foreign>(?:ist|lautet|war|est|es|era|é|è|är|er|on|jest) |[は는])|就?是|(?:重置|改)?[为成])?)"
    rf"{_GAP}(?P<bracket>\((?=\S{{6,64}}\)))?"
    r"(?:[\"'`“‘„«「] ?(?P<quoted>[^\"'`“”’»」\n]{3,128})[\"'`“”’»」]|(?P<value>[!-~À-ɏ]{3,128}))",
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
# With no card in sight, "security code 403" is a status. Beside a delivery, "pin code 560001" is an Indian postcode.
_STATUS = re.compile(r"security code (?:40[0-5]|429|50[0-4])", _FLAGS)
_A_CARD = re.compile(r"card|visa|amex|pay|back|\d{4}|\d/\d", _FLAGS)
_POSTCODE = re.compile(r"pin.code\D*[1-8]\d\d ?\d{3}", _FLAGS)
_DELIVERY = re.compile(r"\b(?:delivery?|ship(?:ping)?|postal|serviceable)\b", _FLAGS)
_SENT = re.compile(r"\b(?:sent|sms|text(?:ed)?|otp)\b", _FLAGS)
_LOG_IN = r"log(?:ged|ging)?[ -]?(?:in|on)|sign(?:ed|ing)?[ -]?in|credentials|creds|pass(?:word)?"
# A user name and a password: after a word such as "login", or with "admin" or an email address as the name.
_LOGIN = re.compile(
    rf"(?:(?:\b(?:{_LOG_IN}|user(?:name)?|u(?=:)|pwd?|zugangsdaten|identifiants|credenciales|usuario)"
    r"(?: (?:details|info|with|as|using|is|are|was|sind|sont|son)){0,3}"
    r"[\s:=]|[账帐]号(?:密码)?[是为：:]?)[\s:`*]{0,3}(?P<user>[\w.@+\\-]{2,64}+)"
    r"|\b(?:admin|root)(?=[ /:]{1,3}\w{1,30}[!@#$%^&*]\w{0,30}\d|[ /:]{1,3}\w{1,30}\d[!@#$%^&*])"
    r"|@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,9})"
    r"`?(?: ?/ ?|:|[,\s]{1,3}(?:and )?(?:pass|p(?=:))(?: is |[ :=]{1,3}))`?(?P<password>[!-.0-~]{6,128}+)(?!/)",
    _FLAGS,
)
# Where only the sentence marks a password: "my login is jsmith and ...", "I tried ... as my password".
_IN_A_SENTENCE = re.compile(
    rf"\b(?:{_LOG_IN})(?:(?: (?:details|info|with|using|is|are|was|were)){{1,3}}:?|:)\*{{0,2}} "
    r"(?P<user>[\w.+-]{1,64}@[\w.-]{1,64}|(?-i:[a-z])[\w.-]{1,63})(?:,? and|,) (?P<second>[!-~]{6,64}+)"
    r"|(?<!\S)(?P<first>[!-~]{6,64}+) as (?:my|the|your|a)(?: new| temporary)? password\b(?! (?:manager|hint|reset))",
    _FLAGS,
)
_NUMBERED_THING = re.compile(
    r"(?:windows|win|office|microsoft|iphone|ipad|ios|android|chrome|ubuntu)\d{1,3}|1password"
    r"|(?:order|invoice|ticket|error|step)[#_-]?\d+",
    _FLAGS,
)
_COMMON_USERS = ("admin", "administrator", "root", "user", "guest", "test", "demo", "support")
_NOT_USERS = ("id", "page", "screen", "flow", "sso", "saml", "okta", "google", "apple", "microsoft", "chrome")
_PUNCTUATION = ".,;?)*`\"'"
_CHANGE = re.compile(r"(?:set|chang|updat)\w*(?: \S+){0,3} $", _FLAGS)
_REPLACEMENT = re.compile(r" to ([!-~]{3,128})")
_OTHER_ONE = re.compile(r"[ ,.a-z]{0,16}\b(?:new|old|current) one(?: is| was|:) ([!-~]{6,128})", _FLAGS)
_CLAUSE_END = re.compile(r"\s*(?:$|[\n.,;!?)，。]|and\b|but\b|if\b)")
# A price, version, path, address, masking tag, placeholder in a sample, or way of encrypting.
_NOT_A_SECRET = re.compile(
    r"\$[\d.,]+$|v?\d+(?:\.\d+){2}\S*$|[\[(<{/]|~/|http|@c|\$[{(A-Z_]+\}?$|[*x.]+$|(?:os|process)\.env"
    r"|(?i:(?:aes|sha|rsa)-?(?:[123]|128|256|512|2048|4096)(?:-[a-z]+)?|\d+-bit|md5|pbkdf2|argon2(?:id)?|base64)$"
)
_PLACEHOLDER = re.compile(r"[A-Z]+(?:_[A-Z]+)+|(?i:pass(?:word)?)")
_A_NAME_IN_CODE = re.compile(r"[a-z]+(?:[A-Z][a-z]{2,})+")
# Everyday words that zxcvbn's word lists lack, or count as names or passwords.
_MORE_EVERYDAY_WORDS = re.compile(r"\w+(?:ed|ing|ly|ble)|strong|long|blank|hidden|private|secret|simple")


@cache
def everyday_words() -> frozenset[str]:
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
    if match["bracket"]:
        return next(_if_password_like(value), None)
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
    return None if word.lower() in everyday_words() or _MORE_EVERYDAY_WORDS.fullmatch(word.lower()) else word


def _is_key(value: str) -> bool:
    is_random = re.search(r"\d|[a-z][A-Z].*[a-z][A-Z]", value[:200])
    # A key in Base64 may start with a slash, as a path does.
    return bool(is_random and not (_NOT_A_SECRET.match(value.lstrip("/")) or _A_NAME_IN_CODE.fullmatch(value)))


def _is_other(value: str) -> bool:
    """Whether this is a menu path, a file, a date or an order number, standing where a password might."""
    return bool(_NOT_A_SECRET.match(value) or re.search(r"\.[a-z]{2,4}$|\d\.\d|=|^[a-z]+[-_#]\d+$", value))


def _if_password_like(value: str) -> Iterator[str]:
    """Yield a value that has no label of its own, if it looks like nothing but a password."""
    value = value.strip(_PUNCTUATION)
    is_mixed = re.search(r"[a-z]", value) and re.search(r"\d|\w[!@#$%^&*]\w", value)
    if is_mixed and not (
        _is_other(value) or _NUMBERED_THING.fullmatch(value.rstrip("!")) or re.search(r"/|^\d+-", value)
    ):
        yield value


def _is_user(name: str) -> bool:
    return name in _COMMON_USERS or not (name in _NOT_USERS or name in everyday_words())


def _login_passwords(text: str) -> Iterator[str]:
    for login in _LOGIN.finditer(text):
        user, password = (login["user"] or "").lower(), login["password"].rstrip(_PUNCTUATION)
        is_mixed = re.search(r"[a-z]", password) and re.search(r"\d|\w[!@#$%^&*]", password)
        if (is_mixed or (user in _COMMON_USERS and password.isdigit())) and _is_user(user) and not _is_other(password):
            yield password
    for sentence in _IN_A_SENTENCE.finditer(text):
        if sentence["first"] or _is_user(sentence["user"].lower()):
            yield from _if_password_like(sentence["first"] or sentence["second"])


def _is_secret_code(code: re.Match[str], text: str) -> bool:
    around = text[max(0, code.start() - 60) : code.end() + 40]
    return not (
        is_figure(text, code.end())
        # Three digits may be a card's code. After any other label they are a status.
        or (code["one_time"] and len(code["code"]) == 3)
        or (_STATUS.fullmatch(code[0]) and not _A_CARD.search(around))
        or (_POSTCODE.fullmatch(code[0]) and _DELIVERY.search(around) and not _SENT.search(around))
    )


def find_secrets(text: str) -> Iterator[str]:
    """Yield each password, code, key or token in the text. The same one may come more than once."""
    yield from _BY_SHAPE.findall(text)
    for in_context in _BY_CONTEXT.finditer(text):
        secret = in_context[in_context.lastindex or 0].rstrip(".")
        if not (_NOT_A_SECRET.match(secret) or _PLACEHOLDER.fullmatch(secret)):
            yield secret
    yield from filter(_is_key, (key.rstrip(".") for key in _KEY.findall(text)))
    yield from (code["code"] or code["first"] for code in _CODE.finditer(text) if _is_secret_code(code, text))
    position = 0
    while match := _PASSWORD.search(text, position):
        position = match.end("link")
        if password := _password(match, text):
            yield password
            if match["link"].endswith("from") and (new := _REPLACEMENT.match(text, match.end())):
                yield new[1].rstrip(".,;")
            if other := _OTHER_ONE.match(text, match.end()):
                yield from _if_password_like(other[1])
    yield from _login_passwords(text)
