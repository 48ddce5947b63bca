"""Rubrics that reviewers wrote in Slack. Each version is a row, which starts as a draft."""

from dataclasses import dataclass

from bot.core.errors import InputError
from bot.store.database import Store


@dataclass(frozen=True)
class Edition:
    """One version of a rubric. `replaces` is the id of the edition that the reviewer started from, if any."""

    id: int
    name: str
    text: str
    replaces: int | None
    is_saved: bool
    # What its buttons name it by.
    handle: str


_COLUMNS = "id, name, text, replaces, saved_at IS NOT NULL AS is_saved, handle"


def latest(store: Store) -> dict[str, Edition]:
    """Return the latest saved edition of each rubric, by name."""
    rows = store.rows(f"SELECT {_COLUMNS} FROM rubric_editions WHERE saved_at IS NOT NULL ORDER BY id")
    return {row["name"]: Edition(**row) for row in rows}


def load(store: Store, edition_id: int) -> Edition | None:
    row = store.row(f"SELECT {_COLUMNS} FROM rubric_editions WHERE id = ?", [edition_id])
    return Edition(**row) if row else None


def add_draft(store: Store, name: str, text: str, replaces: int | None, now: float) -> Edition:
    row = {"name": name, "text": text, "replaces": replaces, "drafted_at": now}
    draft = load(store, store.add("rubric_editions", row))
    assert draft
    return draft


def save(store: Store, draft: Edition, now: float) -> None:
    """Make a draft the latest edition, or raise InputError if another was saved since the reviewer began."""
    with store.transaction():
        current = latest(store).get(draft.name)
        if (current.id if current else None) != draft.replaces:
            raise InputError(
                f"The rubric {draft.name} was saved again since you began, so this was not; "
                "see `/grade rubrics`, or give yours another name."
            )
        store.write("UPDATE rubric_editions SET saved_at = ? WHERE id = ?", [now, draft.id])


def prune_drafts(store: Store, before: float) -> None:
    store.write("DELETE FROM rubric_editions WHERE saved_at IS NULL AND drafted_at < ?", [before])
