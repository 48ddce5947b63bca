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
    """Return a name without case, spacing or punctuation, for comparing it with others."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:200]).casefold())


@dataclass(frozen=True)
class Columns:
    """The keys that a kind of file should have, and the rules for finding their columns."""

    # Each key's other names.
    aliases: Mapping[str, Sequence[str]]
    required: Sequence[str]
    # The column that the user named for a key.
    chosen: Mapping[str, str] = field(default_factory=dict)
    # The advice to give when a column is missing or ambiguous. It may hold `{key}`.
    remedy: str = "rename the column"
    # Whether to take the likeliest of two columns that could each be a key, rather than refuse them.
    first_wins: bool = False
    # The JSON keys that hold records, and the keys that such records take from the object that holds them.
    wrappers: Sequence[str] = ()
    inherited: Sequence[str] = ()

    def candidates(self, key: str, header: Sequence[str]) -> list[int]:
        """Return the indexes of the columns that could be `key`, likeliest first."""
        names = list(map(plain_name, header))
        if key in self.chosen:
            exact = [index for index, name in enumerate(header) if name.strip() == self.chosen[key]]
            return exact or [index for index, name in enumerate(names) if name == plain_name(self.chosen[key])]
        taken = set(map(plain_name, self.chosen.values()))
        for wanted in ([key], self.aliases.get(key, ())):
            free = dict.fromkeys(name for name in map(plain_name, wanted) if name not in taken)
            matching = [index for alias in free for index, name in enumerate(names) if name == alias]
            if matching:
                return matching[:1] if self.first_wins else matching
        return []

    def count_recognised(self, header: Sequence[str]) -> tuple[int, int]:
        """Count the required keys, and then all the keys, that a row has a column name for."""
        present = [key for key in {*self.aliases, *self.chosen} if self.candidates(key, header)]
        return sum(key in self.required for key in present), len(present)

    def positions(self, header: Sequence[str], file_name: str) -> dict[str, int]:
        """Return the index of each key's column. Raises InputError if a column is missing or ambiguous."""
        positions = {}
        for key in dict.fromkeys([*self.aliases, *self.chosen]):
            candidates = self.candidates(key, header)
            remedy = self.remedy.format(key=key)
            if not candidates and (key in self.required or key in self.chosen):
                names = [shorten(name.strip(), 40) for name in header if name.strip()][:_MOST_NAMES_LISTED]
                raise InputError(
                    f"{file_name}: there is no {self.chosen.get(key, key)} column "
                    f"(found: {', '.join(names) or 'none'}); {remedy}."
                )
            if len(candidates) > 1 and key not in ("id", "group", "agent"):
                rivals = " and ".join(header[index].strip() for index in candidates)
                raise InputError(f"{file_name}: the columns {rivals} could each be {key}; {remedy}.")
            if candidates:
                positions[key] = candidates[0]
        return positions

    def renamed(self, record: Mapping[str, object]) -> dict[str, object]:
        """Return a JSON object's values under the keys that their names stand for."""
        if not self.chosen and all(key in self.aliases for key in record):
            return dict(record)
        names, values = list(record), list(record.values())
        fields = {}
        for key in dict.fromkeys([*self.aliases, *self.chosen]):
            is_wanted = key in self.required or key in self.chosen
            # Exports have many unrelated fields, so an optional key's alias is ignored if it holds, say, an object.
            candidates = [
                index
                for index in self.candidates(key, names)
                if is_wanted or plain_name(names[index]) == plain_name(key) or _is_simple_value(values[index])
            ]
            if key in record and key not in self.chosen:
                fields[key] = record[key]
            elif len(candidates) > 1 and is_wanted:
                rivals = " and ".join(names[index] for index in candidates)
                raise InputError(f"{rivals} could each be {key}; {self.remedy.format(key=key)}.")
            elif candidates:
                fields[key] = values[candidates[0]]
        return fields


def _is_simple_value(value: object) -> bool:
    return isinstance(value, str | int | float | list) and not isinstance(value, bool)
