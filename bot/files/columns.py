"""Recognising columns by the names that people give them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from bot.core.errors import InputError
from bot.core.text import shorten

_MOST_NAMES_LISTED = 30


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """Without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:200]).casefold())


@dataclass(frozen=True)
class Columns:
    """`aliases` gives each key's other names; `chosen`, the names that the user mapped.

    Two columns that could each be a key are refused, unless `first_wins`. `wrappers` are JSON keys that hold records,
    which take the keys in `inherited` from what holds them.
    """

    aliases: Mapping[str, Sequence[str]]
    required: Sequence[str]
    chosen: Mapping[str, str] = field(default_factory=dict)
    remedy: str = "rename the column"
    first_wins: bool = False
    wrappers: Sequence[str] = ()
    inherited: Sequence[str] = ()

    def candidates(self, key: str, header: Sequence[str]) -> list[int]:
        """The columns that could be `key`, likeliest first."""
        names = list(map(plain_name, header))
        if key in self.chosen:
            exact = [at for at, name in enumerate(header) if name.strip() == self.chosen[key]]
            return exact or [at for at, name in enumerate(names) if name == plain_name(self.chosen[key])]
        taken = set(map(plain_name, self.chosen.values()))
        for wanted in ([key], self.aliases.get(key, ())):
            free = dict.fromkeys(name for name in map(plain_name, wanted) if name not in taken)
            if found := [at for alias in free for at, name in enumerate(names) if name == alias]:
                return found[:1] if self.first_wins else found
        return []

    def recognised(self, header: Sequence[str]) -> tuple[int, int]:
        """How much a row looks like the header: its required columns, then all."""
        known = [key for key in {*self.aliases, *self.chosen} if self.candidates(key, header)]
        return sum(key in self.required for key in known), len(known)

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Where each key is in a table, or an InputError that lists the columns found."""
        found = {}
        for key in dict.fromkeys([*self.aliases, *self.chosen]):
            candidates = self.candidates(key, header)
            if not candidates and (key in self.required or key in self.chosen):
                names = [shorten(name.strip(), 40) for name in header if name.strip()][:_MOST_NAMES_LISTED]
                raise InputError(
                    f"there is no {self.chosen.get(key, key)} column (found: {', '.join(names) or 'none'}); "
                    f"{self.remedy.format(key=key)}."
                )
            if len(candidates) > 1 and key not in ("id", "group", "agent"):
                rivals = " and ".join(header[at].strip() for at in candidates)
                raise InputError(f"the columns {rivals} could each be {key}; {self.remedy.format(key=key)}.")
            if candidates:
                found[key] = candidates[0]
        return found

    def renamed(self, record: Mapping[str, object]) -> dict[str, object]:
        """A JSON object under our keys. Exports have many others, so an alias that holds an object is one of those."""
        if not self.chosen and all(key in self.aliases for key in record):
            return dict(record)
        names, values = list(record), list(record.values())
        found = {}
        for key in dict.fromkeys([*self.aliases, *self.chosen]):
            is_wanted = key in self.required or key in self.chosen
            candidates = [
                at
                for at in self.candidates(key, names)
                if is_wanted or plain_name(names[at]) == plain_name(key) or _is_plain(values[at])
            ]
            if key in record and key not in self.chosen:
                found[key] = record[key]
            elif len(candidates) > 1 and is_wanted:
                rivals = " and ".join(names[at] for at in candidates)
                raise InputError(f"{rivals} could each be {key}; {self.remedy.format(key=key)}.")
            elif candidates:
                found[key] = values[candidates[0]]
        return found


def _is_plain(value: object) -> bool:
    return isinstance(value, str | int | float | list) and not isinstance(value, bool)
