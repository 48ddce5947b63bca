"""Removing words, whatever their source and cause: an edit, a deletion, a comment made private, or an erasure.

Each ends in `_drop_words`, which takes the text out of the database, and so out of the lessons, and has the cards and
posted digests drawn again. `left_out` and `require_storable` keep it from coming back.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from bot.core.errors import EditedError, InputError, RemovedError
from bot.core.ref import Ref, Trace
from bot.core.task import Task
from bot.jobs.job import RedrawCards, RedrawDigests
from bot.jobs.queue import add_job
from bot.store import audit, deliveries, follow_ups, grades, judgements, messages, privacy
from bot.store.database import Store
from bot.store.messages import Known


class Removal(NamedTuple):
    """A source's news of a message. A `deleted` one was still said, and keeps its grade; an `unsaid` one does not."""

    ref: Ref
    how: Literal["deleted", "unsaid", "reworded"] = "deleted"


class _DryRunError(Exception):
    """Rolls an erasure back."""


def _drop_words(store: Store, judgement_ids: Sequence[int], now: float) -> int:
    """Drop these judgements' texts, and return how many there were. Call it inside a transaction."""
    if not judgement_ids:
        return 0
    moments = privacy.replies_judged_by(store, judgement_ids)
    for grade_id in moments:
        add_job(store, RedrawCards(grade_id=grade_id), now)
    if moments and deliveries.digests_after(store, min(moments.values())):
        add_job(store, RedrawDigests(moments=list(moments.values())), now)
    store.owes_scrub = True
    return privacy.drop_text(store, judgement_ids)


def remove(store: Store, removal: Removal, now: float) -> None:
    ref = removal.ref
    with store.transaction():
        _drop_words(store, judgements.quoting(store, ref), now)
        if removal.how == "reworded":
            return
        known = messages.find(store, [ref]).get(ref.message)
        if removal.how == "unsaid" and known and known.reply_id:
            grades.withdraw(store, known.reply_id, now)
        messages.mark_removed(store, ref)
        follow_ups.forget_message(store, ref)


def _is_news(trace: Trace, known: Known | None, *, adds: bool) -> bool:
    if known is None:
        return adds
    if known.removed or trace.edited_at < known.edited_at or known.outdates(trace):
        return False
    is_described = (known.role, known.author) == (trace.role or known.role, trace.author or known.author)
    return trace.checksums != known.checksums or (adds and not is_described)


def note_versions(store: Store, traces: Sequence[Trace], now: float, *, adds: bool = False) -> None:
    """Compare messages as they are now with their record, and drop the text of any that lost words.

    Only with `adds` is a message or its author recorded for the first time.
    """
    recorded = messages.find(store, [trace.ref for trace in traces])
    if not (news := [trace for trace in traces if _is_news(trace, recorded.get(trace.ref.message), adds=adds)]):
        return
    with store.transaction():
        recorded = messages.find(store, [trace.ref for trace in news])
        for trace in news:
            known = recorded.get(trace.ref.message)
            if not _is_news(trace, known, adds=adds):
                continue
            cut: frozenset[str] = frozenset()
            if known and known.checksums is None:
                # An earlier release kept no checksums, so any edit since the grade may have cut words.
                _drop_words(store, judgements.quoting(store, trace.ref, before=trace.edited_at), now)
            elif known and known.checksums:
                cut = (known.cut | known.checksums) - trace.checksums
                if known.checksums - trace.checksums:
                    _drop_words(store, judgements.quoting(store, trace.ref), now)
            messages.note(store, trace if adds else replace(trace, author=None, aliases=()), cut)


def left_out(store: Store, traces: Sequence[Trace]) -> tuple[set[str], set[str]]:
    """Return the ids of the messages that were removed or erased, and of those that have lost words since."""
    recorded = messages.find(store, [trace.ref for trace in traces])
    removed = privacy.erased_among(store, traces) | {message for message, known in recorded.items() if known.removed}
    edited = {t.ref.message for t in traces if (known := recorded.get(t.ref.message)) and known.outdates(t)}
    return removed, edited - removed


def require_storable(store: Store, task: Task) -> None:
    """Raise RemovedError or EditedError if a task holds removed words. Call it inside the transaction that writes."""
    removed, edited = left_out(store, task.reply.traces)
    if removed or (task.requester and privacy.is_erased(store, task.requester, task.asked_at)):
        raise RemovedError
    if edited:
        raise EditedError


def ids_of(store: Store, label: str, *, everyone: bool = False) -> list[str]:
    """Return all the ids of the person with this id, address or name. Raises InputError unless that is one person."""
    label = label.strip().removeprefix("<@").removesuffix(">").partition("|")[0]
    people = privacy.people_called(store, label)
    if len(people) > 1 and not everyone:
        listed = "".join(f"\n  {person}" for person in people)
        raise InputError(
            f"{len(people)} people may be called {label}; give one of these ids, or add --everyone:{listed}"
        )
    ids = [known for person in people.values() for known in person]
    if label.startswith("@") or not (ids or label.isupper() or privacy.is_named(store, label)):
        raise InputError(f"Nobody is known as {label}; for someone in Slack, give their member id, such as U012AB3CD.")
    return list(dict.fromkeys(ids or [label]))


def erase(store: Store, ids: Sequence[str], now: float, *, really: bool) -> dict[str, int]:
    """Erase a person under all their ids, and return counts of what was removed. Unless `really`, only count."""
    counts = Counter[str]()
    with suppress(_DryRunError), store.transaction():
        for person in ids:
            theirs, unknown = privacy.judgements_of(store, person)
            counts["stored cases that hold their words"] += _drop_words(store, theirs, now)
            counts["old cached answers of the judge, whose authors are unknown"] += _drop_words(store, unknown, now)
            counts.update(privacy.unlink(store, person, now))
        if not really:
            raise _DryRunError
        if any(counts.values()):
            audit.note(store, now, None, privacy.ERASURE_ACTION, None)
    return counts
