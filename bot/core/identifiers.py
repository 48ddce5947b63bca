"""Hashing ids and contacts, and drawing a sample by a hash."""

import hashlib
import json


def hashed_contact(label: str) -> str:
    """Hash an email address or a name, so that a person can be found again without either being stored."""
    return f"person:{fingerprint(label.strip().casefold())[:20]}"


def fingerprint(*parts: str | None) -> str:
    """Return a stable hash of the parts."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def hashed_user(user: str) -> str:
    """Hash a user's id, for a key or a row that must not name them."""
    return fingerprint(user)[:16]


def falls_in_sample(reply_key: str, percent: float) -> bool:
    """Whether a reply is sampled. A hash of its key decides, which is repeatable and blind to author and text."""
    return int(fingerprint(reply_key)[:12], 16) < percent / 100 * 16**12
