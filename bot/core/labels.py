"""Reading the words around a number, which say more about it than its digits do."""

import re

# What stands between a label and its value, as in "number is" or "for my account:".
LINK = (
    r"(?:[\s:：=#*_\"'`)-]|\((?![\d+])|(?<=no|nr|[eé]l|c[ct]|um|ax)\.|n[°º]|号码?|是|为|は|[éè]"
    r"|(?:numbers?|num|no|nr|nummer|n[uú]m[eé]ro|is|was|are|it'?s"
    r"|ist|lautet|est|es|är|er)(?![a-z])|(?:for|of|on|from|in)(?: [a-z']{1,15}){1,5}?(?= (?:is|was)\b|:)){0,12}+"
)
DATE = re.compile(r"(?:(?:19|20)\d\d([-./])\d\d?\1\d\d?|[0-3]?\d([-./ ])[0-3]?\d\2(?:19|20)\d\d)(?![-./]?\d)")
_REFERENCE = re.compile(
    r"(?:(?:\b(?:order|invoice|ticket|tracking|ref|reference|serial|case|sku|imei|id|parcel|shipment|booking|rma|po"
    r"|transaction|error|status|version|build|isbn|commande|facture|suivi|colis|pedido|factura|ordine|fattura)\b"
    r"|\b(?:bestell|rechnung|sendung|auftrag|ticket|artikel|order)(?:ung|s?n(?:umme)?r)?\b|单号|订单|运单|编号|序列号)"
    r"(?:\W|_|number|no|nr|n[°º]|is|ist|est?|lautet|was|id|code|号|是|为)*"
    r"|tracking\D{1,12}(?:\d{4} )+|[a-z\d]-|#)$",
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
    return bool(_REFERENCE.search(text, max(0, start - 40), start))


def is_figure(text: str, end: int) -> bool:
    """Whether the text after `end` makes a number a price, a length or a status, or part of a date or version."""
    return bool(_AFTER_A_FIGURE.match(text, end))


def digits_of(text: str) -> str:
    return re.sub(r"\D", "", text)
