"""Reading the words around a number, which say more about it than its digits do."""

import re

_FILLER = (
    r"[\s:：=#*_\"`)-]|'(?!s)|\((?![\d+])|(?<=no|nr|[eé]l|c[ct]|um|ax|ef)\.|n[°º]|号码?|是|为|は|[éè]"
    r"|(?:numbers?|num|no|nr|nummer|n[uú]m[eé]ro|is|was|are|(?:it)?'s|its|ist|lautet|est|es|är|er)(?![a-z])"
)
_WHAT_FOR = r"(?:for|of|on|from|in)(?: [a-z']{1,15}){1,5}?(?= (?:is|was)\b|:)"
# What stands between a label and its value, as in "number is" or "for my account:".
LINK = rf"(?:{_FILLER}|{_WHAT_FOR}){{0,12}}+"
DATE = re.compile(r"(?:(?:19|20)\d\d([-./])\d\d?\1\d\d?|[0-3]?\d([-./ ])[0-3]?\d\2(?:19|20)\d\d)(?![-./]?\d)")
_REFERENCE = re.compile(
    r"(?:(?:\b(?:order|invoice|ticket|tracking|ref|reference|serial|case|sku|imei|id|rma|po"
    # These are everyday nouns too, which may just end a clause.
    r"|(?:parcel|shipment|booking|part|item|transaction|error(?!:))(?!,| - )"
    r"|version|isbn|commande|facture|suivi|colis|pedido|factura|ordine|fattura"
    r"|(?:bestell|rechnung|sendung|auftrag|ticket|artikel|order)(?:ung|s?n(?:umme)?r)?)"
    rf"(?:s|[ _]?(?:id|code|number)(?: {_WHAT_FOR})?)?(?![a-z])|单号|订单|运单|编号|序列号)"
    rf"(?:{_FILLER}|[^\w.?!。]){{0,16}}+"
    # The later numbers of a list, and the later groups of a long tracking number.
    r"|(?:order|invoice|ticket|tracking)(?: number)?s:? (?:[\d-]{6,24}(?:,| and| or) )+|tracking\D{1,12}(?:\d{4} )+"
    r"|[a-z\d]-|#)$",
    re.IGNORECASE,
)
_AFTER_A_FIGURE = re.compile(
    r"[.,:/-]\d| ?(?:[%€£元位个天次秒]|(?:USD|EUR|GBP|ms)\b"
    r"|(?:char(?:acter)?|letter|digit|day|time|second|minute|hour|dollar|euro|zeichen|caract[eè]re|chiffre|d[ií]gito)s?\b)"
    r"|(?<!\d{4}) error",
    re.IGNORECASE,
)


def is_reference(text: str, start: int) -> bool:
    """Whether the text before `start` introduces an order number, an error code or the like."""
    return bool(_REFERENCE.search(text, max(0, start - 60), start))


def is_figure(text: str, end: int) -> bool:
    """Whether the text after `end` makes a number a price, a length or a status, or part of a date or version."""
    return bool(_AFTER_A_FIGURE.match(text, end))


def digits_of(text: str) -> str:
    return re.sub(r"\D", "", text)
