"""Finding card, bank account and identity numbers, by their check digits or by the label that introduces them.

stdnum is imported when a number needs it, since it takes 70 ms to load.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from bot.core.labels import DATE, LINK, digits_of, is_figure, is_reference

_FLAGS = re.ASCII | re.IGNORECASE
# Each card network's first digits, with the lengths that it issues.
_ISSUED_CARD_NUMBER = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12,17}|(?:35|6\d)\d{14,17}|5[06-8]\d{11,17}"
)
_GAP = r"(?:[ .-]?\r?\n[> ]{0,4}| - |  |[ ./–-])"
_CARD = re.compile(
    rf"(?<![\w#-])([2-6]\d{{3}}(?:\d{{9,15}}|{_GAP}\d{{6}}{_GAP}\d{{4,5}}|(?:{_GAP}\d{{4}}){{3}}))(?![\w-])"
    r"( \d{3}\b)?(?:[\s,|]{1,3}(?:exp[a-z.: ]{1,9})?[01]\d[/|](?:20)?\d\d[\s,|]{1,3}(?P<code>\d{3,4})\b)?",
    _FLAGS,
)
_CARD_LABEL = re.compile(rf"(?:(?<!gift )(?<!loyalty )\b(?:(?:master)?card|visa|amex)|卡)(?: used)?{LINK}$", _FLAGS)
_IBAN = re.compile(rf"\b(?=([a-z]{{2}} ?\d\d(?:{_GAP}?[a-z\d]){{11,30}}))", _FLAGS)
_PAYMENT = re.compile(r"card|visa|amex|pa(?:y|id)|charg|bill|refund|iban|bank|卡", _FLAGS)
# Numbers written so distinctively that they need no label, by the stdnum module that checks them.
_IDENTITY_SHAPES = {
    "be.nn": r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d",
    "br.cpf": r"\d{3}\.\d{3}\.\d{3}-\d\d",
    "ch.ssn": r"756\.\d{4}\.\d{4}\.\d\d",
    "cl.rut": r"\d\d?\.\d{3}\.\d{3}-[\dK]",
    "cn.ric": r"[1-8]\d{5} ?(?:19|20)\d\d[01]\d[0-3]\d ?\d{3}[\dXx]",
    "es.dni": r"\d{8}-?[A-Z]",
    "es.nie": r"[XYZ]-?\d{7}-?[A-Z]",
    "fi.hetu": r"\d{6}(?:A\d{3}\w|-\d{3}[A-Y])",
    "fr.nir": r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} ?\d\d",
    "in_.pan": r"[A-Z]{3}P[A-Z]\d{4}[A-Z]",
    "it.codicefiscale": r"(?i:[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z])",
    "kr.rrn": r"\d{6}-[1-4]\d{6}",
    "mx.curp": r"[A-Z]{4}\d{6}[HM][A-Z]{5}\w\d",
    "us.itin": r"9\d\d-\d\d-\d{4}",
    "us.ssn": r"[0-8]\d\d-\d\d-\d{4}",
}
_IDENTITY = re.compile(rf"(?<![\w./=-])(?:({')|('.join(_IDENTITY_SHAPES.values())}))(?![\w/]|[.-]\w)", re.ASCII)
_OWN_ID = re.compile(r"(?:^|\n|\b(?:my|your|his|her) )id\b\D*$", _FLAGS)
# One order number in ten would pass each of these checks, so they count only soon after a word such as "ID".
_PLAIN_IDENTITIES = (
    *("ca.sin", "de.idnr", "fr.nir", "gb.nhs", "il.idnr", "in_.aadhaar", "nl.bsn", "no.fodselsnummer", "pl.pesel"),
    *("br.cpf", "ro.cnp", "se.personnummer", "th.pin", "tr.tckimlik", "za.idnr"),
)
_ACCOUNT_LABELS = (
    r"iban|(?:bank|checking|savings|current) acc(?:oun)?t"
    r"|(?:account|acct?|a/c)(?=[ ._]{0,2}(?:n(?:um(?:ber)?|o|r)\b|#))"
    r"|sort[ _-]?code|s/c|(?:routing|transit)(?=[ _]n|\W{0,3}\d{5})|aba|bsb|clabe|cbu|rib|blz|bankleitzahl"
    r"|konto-?(?:nr|nummer)|rekeningnummer|num[eé]ro de compte|n[uú]mero d[ea] (?:cuenta|conta)|cuenta bancaria"
)
_IDENTITY_LABELS = (
    r"ssn|itin|social (?:security|insurance)|national (?:insurance|id(?:entity)?)(?: card)?|nino|ni(?= n)|nhs|passport"
    r"|(?:tax(?:payer)?|personal|resident)[ _](?:id(?:entity|entification)?|file)|id(?:entity)? card|identity(?= n)"
    r"|driv(?:er'?s?|ing) licen[cs]e|medicare|aadh?aar(?: card)?|pan card|nric|hkid|cnic|tfn|ppsn?|dni|nif|cpf|curp|bsn"
    r"|pesel|cnp|cpr|oib|egn|amka|ahv|hetu|(?-i:SIN|PAN|NIE|NIR|NIK|RUT|TIN|EIN)|(?<=my )(?:sin|pan|nie|social)"
    r"|(?:ss|dl)(?= ?#| n(?:o|umber)\b)"
    r"|c[eé]dula|codice fiscale|s[eé]curit[eé] sociale|seguridad social|pas+[ae]porte?|reisepass|steuer-?id|kimlik"
    r"|henkilötunnus|isikukood|kennitala|rodné číslo"
    r"|(?:person|fødsels|burgerservice|rijksregister|steuer(?:identifikations)?"
    r"|(?:sozial|renten)versicherungs|(?:personal)?ausweis|(?:reise)?pass)-?(?:nummer|nr)"
)
_LABEL = re.compile(
    rf"(?<![a-z])(?=[a-z])(?:(?P<account>{_ACCOUNT_LABELS})|(?P<any_account>account|acct?|a/c|konto)|{_IDENTITY_LABELS}"
    r"|(?P<any_id>my id|id n(?:umber|o)))(?![a-z])"
    r"|(?P<chinese_account>银行[账帐][号户]|收款账[号户]|口座番号)|身[份分][证證]|护照|マイナンバー|주민등록번호|СНИЛС|ИНН",
    _FLAGS,
)
_BANKING = re.compile(r"bank|sort.?code|\bs/c|routing|transit|bsb|blz|swift|barclays|hsbc|lloyds|natwest", _FLAGS)
# As in "my routing and account numbers are 021000021 and 31926819".
_SECOND_OF_A_PAIR = re.compile(r"(?:routing|sort code)\D{1,40}[\d-]{6,9} ?(?:and|/|,) ?(\d{6,17})\b", _FLAGS)
# A British sort code and account number. Unless a bank is named, they could be a date and an order number.
_SORT_CODE_AND_ACCOUNT = re.compile(r"(?<![\w./-])(\d\d([ -]?)\d\d\2\d\d)[ ,/]{1,3}(\d{8})(?![\w-])", re.ASCII)
_NO_DATE = re.compile(r"(?!(?:0[1-9]|1[0-2])-[0-3]|\d\d-(?:0[1-9]|1[0-2]))\d\d-")
_LAST_FOUR = re.compile(
    rf"last (?:4|four)(?: digits)? of (?:[a-z]{{2,5}} )?(?:ssn|social(?: security)?){LINK}(\d{{4}})\b", _FLAGS
)
_PRICE = re.compile(r"\d+\.\d\d")
_GROUP = r"[a-z]{0,6}\d[a-z\d]{0,33}+"
_LABELLED = re.compile(
    rf"{LINK}(?:, [a-z' ]{{1,30}},(?= is\b){LINK})?"
    rf"(?P<aside>[^\d\n.!?。]{{1,40}}?)??(?<![a-z\d])(?P<number>(?=[\w./-]{{7}}\w){_GROUP}(?:[./+-]{_GROUP}){{0,9}}"
    rf"|(?:[a-z]{{2}} (?=\d\d \d\d \d\d ?[a-d]\b)|[a-z]{{2}}\d\d [a-z]{{4}} )?"
    rf"{_GROUP}(?:[ ./-]{_GROUP}){{0,9}}(?: (?-i:[A-D])\b)?)",
    _FLAGS,
)


def _passes(check: str, number: str) -> bool:
    module = import_module(f"stdnum.{check}")
    number = re.sub(r"[\s>/–]", "", number)
    # Full validation refuses Chinese people born before their county got its code, and some banks' IBANs.
    if check == "cn.ric":
        return bool(module.calc_check_digit(number) == number[-1].upper())
    return bool(module.is_valid(number, check_country=False) if check == "iban" else module.is_valid(number))


@cache
def _iban_length(country: str) -> int:
    """Return the length of a country's IBANs, which shows where one ends and the next word starts, or 0."""
    from stdnum import numdb

    layout = numdb.get("iban").info(country)[0][1].get("bban")
    return 4 + sum(map(int, re.findall(r"\d+", layout))) if layout else 0


def _payment_numbers(text: str) -> Iterator[tuple[str, int, str]]:
    def is_payment(start: int) -> bool:
        return bool(_PAYMENT.search(text, max(0, start - 60), start))

    position = 0
    while card := _CARD.search(text, position):
        start, position = card.span(1)
        if "\n" in card[1]:
            # The card may start on the next line. Among other figures, or over three lines, this is a table.
            around = text[max(0, start - 2) : start] + "_" + text[position : position + 5]
            position = start + 1
            if card[1].count("\n") > 1 or re.search(r"\d _|_ +\d{4}", around):
                continue
        # Three more digits are the end of a long card number, or its security code.
        issued = [n for n in (card[1] + (card[2] or ""), card[1]) if _ISSUED_CARD_NUMBER.fullmatch(digits_of(n))]
        number = next((n for n in issued if _passes("luhn", digits_of(n))), None)
        is_labelled = issued and _CARD_LABEL.search(text, max(0, start - 60), start)
        if is_labelled and not number and not is_reference(text, start):
            number = issued[0]
        if number and (is_labelled or not is_reference(text, start) or (" " in number and is_payment(start))):
            yield "card", start, number
            if card["code"] and not is_figure(text, card.end()):
                yield "secret", card.start("code"), card["code"]
    for run in _IBAN.finditer(text):
        start, length = run.start(), _iban_length(run[1][:2].upper())
        iban = length and re.match(rf"(?:\W*\w){{{length}}}\b", run[1])
        if iban and _passes("iban", iban[0]) and (is_payment(start) or not is_reference(text, start)):
            yield "account", start, iban[0]


def _labelled_numbers(text: str) -> Iterator[tuple[str, int, str]]:
    """Yield the numbers that have a label. One right after its label counts even if it is mistyped."""
    for label in _LABEL.finditer(text):
        if not (value := _LABELLED.match(text, label.end())):
            continue
        number, (start, end) = value["number"], value.span("number")
        if len(digits_of(number)) < 6 or DATE.match(number) or _PRICE.fullmatch(number) or is_figure(text, end):
            continue
        if label["any_account"] and not _BANKING.search(text, max(0, start - 60), end + 25):
            continue
        if label["account"] or label["any_account"] or label["chinese_account"]:
            if not value["aside"]:
                yield "account", start, number
        elif not (value["aside"] or label["any_id"]) or (
            len(number) >= 9
            and not is_reference(text, start if value["aside"] else label.start())
            and any(_passes(check, number) for check in _PLAIN_IDENTITIES)
        ):
            yield "identity", start, number


def find_account_numbers(text: str) -> Iterator[tuple[str, int, str]]:
    """Yield the kind, position and text of each number. The same one may come more than once."""
    yield from _payment_numbers(text)
    yield from _labelled_numbers(text)
    yield from (("account", pair.start(1), pair[1]) for pair in _SECOND_OF_A_PAIR.finditer(text))
    for pair in _SORT_CODE_AND_ACCOUNT.finditer(text):
        start = pair.start()
        if (_NO_DATE.match(pair[1]) or _BANKING.search(text, max(0, start - 40), start)) and not is_reference(
            text, start
        ):
            yield from (("account", pair.start(part), pair[part]) for part in (1, 3))
    yield from (("identity", last.start(1), last[1]) for last in _LAST_FOUR.finditer(text))
    for shape in _IDENTITY.finditer(text):
        check = list(_IDENTITY_SHAPES)[(shape.lastindex or 0) - 1]
        own_id = _OWN_ID.search(text, max(0, shape.start() - 20), shape.start())
        if (own_id or not is_reference(text, shape.start())) and _passes(check, shape[0]):
            yield "identity", shape.start(), shape[0]
