"""Masking time for ten times the text, on the kinds of text that cost most. Linear is a ratio of 10."""

import random
import time
from collections.abc import Callable

from bot.core.masking import masked_text

draw = random.Random(1)
LINES: dict[str, Callable[[], str]] = {
    "contacts": lambda: f"user{draw.getrandbits(30)}@example.com, +44 20 7946 {draw.randrange(10**4):04}, paid\n",
    "addresses alone": lambda: f"{draw.getrandbits(30):x}@example.com, paid, 3, UK\n",
    "log lines": lambda: (
        f"2026-12-01 14:00:07.100 10.0.3.{draw.randrange(250)} GET /a/{draw.getrandbits(20)} 502 9ms\n"
    ),
    "a table of numbers": lambda: " ".join(str(draw.randrange(10**4)) for _ in range(8)) + "\n",
    "bank details": lambda: f"IBAN DE89 3704 {draw.randrange(10**4):04} 0532 0130 00, SSN 536-90-4399, CVV 737\n",
    "labels and key headers": lambda: "password token= curl eyJ sk- -----BEGIN PRIVATE KEY----- a://b: ",
    "labels in sentences": lambda: (
        f"login is jo and Ab{draw.getrandbits(20)} as my password, the phone number on my order is 415–555–2671, "
        "card number 4111 1111 1111 1112, bank 20-45-77 43218765, passport, as asked, is "
    ),
    "labels without values": lambda: "password (*:* login with a, card no is for my ssn, a, is last 4 of 12 M: ",
}


def seconds(line: Callable[[], str], characters: int) -> float:
    text = "".join(line() for _ in range(characters // len(line())))
    started = time.process_time()
    masked_text(text, ["US", "GB", "CN"])
    return time.process_time() - started


for kind, line in LINES.items():
    seconds(line, 1000)
    short, long = seconds(line, 39_000), seconds(line, 390_000)
    print(f"{kind}: {long:.2f} s for 390,000 characters, {long / short:.1f} times the time for 39,000")
