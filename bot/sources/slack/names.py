"""Finding whom a message calls by a name from the directory, typed without an @."""

import re
from collections.abc import Iterator

from bot.core import Json

_WORD = re.compile(r"\w+(?:[.'’-]\w+)*")
_OPENING_WORDS = 3


def profile_of(user: Json) -> Json:
    """Return the profile in a user object, or the one that an export puts in a message."""
    profile = user.get("profile") or user.get("user_profile")
    return profile if isinstance(profile, dict) else {}


def names_of(user: Json) -> frozenset[str]:
    """Return the first word of each name in a user object or a message."""
    names = (part.get(field) for part in (user, profile_of(user)) for field in ("name", "real_name", "display_name"))
    words = (_WORD.search(name) for name in names if isinstance(name, str))
    return frozenset(word[0].casefold() for word in words if word and len(word[0]) > 1)


def words_of_address(text: str) -> Iterator[str]:
    """Yield the words that stand where a name would: at the start, or at the end after a comma.

    Many names are words too, so after the first word it takes a capital, an @ or a break to set one apart.
    """
    words = list(_WORD.finditer(text))
    for number, word in enumerate(words[:_OPENING_WORDS]):
        is_set_apart = word is words[-1] or text[word.end()] != " " or text[word.start() - 1] == "@"
        # A mention that has been written out is no name.
        if word[0] in ("customer", "colleague") and text[: word.start()].endswith("@"):
            continue
        if number == 0 or is_set_apart or (number == 1 and word[0].istitle()):
            yield word[0].casefold()
    if words and text[: words[-1].start()].rstrip().endswith((",", "，")):
        yield words[-1][0].casefold()
