"""Putting a reading in the place of the last one, with the follow-ups, waits and alerts that follow from it."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from bot.core.follow_ups import FollowUp
from bot.core.issue import Finding, Issue, State
from bot.core.ref import desk_of
from bot.core.working_hours import WorkingHours
from bot.issues.tracking import update_follow_ups
from bot.issues.windows import Post
from bot.jobs.job import ShowAlert
from bot.jobs.queue import add_job
from bot.store import findings, follow_ups, grades, issues
from bot.store.database import Store

_BY_A_PERSON = ("done", "not needed")


def _changed(found: list[Issue], stored: list[Issue], touched: set[str]) -> tuple[list[Issue], list[Issue]]:
    """Return the found and the stored issues that these messages bear on. The rest were only context."""
    while True:
        new = [issue for issue in found if not touched.isdisjoint(issue.places)]
        reach = touched.union(*(issue.places for issue in new))
        # One that the model has left out altogether stays as it was.
        old = [issue for issue in stored if any(issue.places.keys() & other.places.keys() for other in new)]
        reach = reach.union(*(issue.places for issue in old))
        if reach == touched:
            return new, old
        touched = reach


def _as_successor(issue: Issue, earlier: Issue, shown: Collection[str]) -> Issue:
    """Give an issue the identity of its earlier reading, and the messages of that which the model was not shown."""
    unseen = {message: place for message, place in earlier.places.items() if message not in shown}
    if earlier.ref.message in unseen:
        issue = replace(issue, ref=earlier.ref, permalink=earlier.permalink, asked_at=earlier.asked_at)
    # A reviewer's word is on the issue as it stood.
    corrected_state = earlier.corrected_state if issue.last_at <= earlier.last_at else None
    return replace(issue, id=earlier.id, places=unseen | issue.places, corrected_state=corrected_state)


def record(
    store: Store, found: list[Issue], shown: list[Post], unread: list[Post], hours: WorkingHours, now: float
) -> None:
    """Store a reading inside the caller's transaction."""
    if not found:
        leave_to_the_rules(store, unread, now)
        return
    source, posts = unread[0].conversation.source, {post.id: post for post in shown}
    threads = {post.trace.ref.conversation for post in unread}
    touched = {post.id for post in shown if post.trace.ref.conversation in threads}
    new, old = _changed(found, issues.holding(store, source, posts), touched)
    findings.retire(store, [issue.id for issue in old])
    saved = []
    for issue in new:
        if earlier := next((other for other in old if other.places.keys() & issue.places.keys()), None):
            old.remove(earlier)
        saved.append(issues.save(store, _as_successor(issue, earlier, posts) if earlier else issue))
    for merged in old:
        issues.delete(store, merged.id)

    finding_ids = {finding: id_ for issue in saved for finding, id_ in findings.save(store, issue, now).items()}
    for issue in saved:
        # A help desk has no working hours to count in.
        if not desk_of(source):
            _note_waits(store, issue, hours)
        if issue.is_watched and (alert := findings.start_alert(store, issue.id)):
            add_job(store, ShowAlert(alert=alert, is_new=True), now)
    _follow_up(store, [issue for issue in saved if issue.is_watched], finding_ids, now)


def leave_to_the_rules(store: Store, unread: list[Post], now: float) -> None:
    """With no reading to say otherwise, a reply settles the questions and promises before it in its thread."""
    for post in (post for post in unread if post.role == "agent" and not post.message.addresses):
        for item in follow_ups.in_conversations(store, post.conversation.source, [post.trace.ref.conversation]):
            if item.finding_id and item.kind != "missed" and item.at < post.message.at:
                follow_ups.close(store, item.id, "dealt with", now)


def _note_waits(store: Store, issue: Issue, hours: WorkingHours) -> None:
    """Time each reply from the first of the customer's asks that were waiting for it."""
    known = issues.messages_of(store, issue)
    waits: dict[str, float] = {}
    waiting = None
    for message in known.values():
        place = issue.places[message.ref.message]
        if place.is_ask:
            waiting = waiting or message
        elif place.is_reply and waiting:
            waits[waiting.ref.message], waiting = hours.between(waiting.at, message.at), None
    # In a channel that is not watched, the rules may still be waiting for a question's reply.
    for id_, message in known.items() if issue.is_watched else ((id_, known[id_]) for id_ in waits):
        is_first = id_ == issue.ref.message and issue.places[id_].is_ask
        follow_ups.note_wait(store, message.ref, waits.get(id_), is_first=is_first)


def _items_of(store: Store, issue: Issue) -> list[FollowUp]:
    items = follow_ups.in_conversations(store, issue.ref.source, issues.conversations_of(store, issue.id))
    return [item for item in items if item.ref.message in issue.places]


def _follow_up(store: Store, watched: list[Issue], finding_ids: Mapping[Finding, int], now: float) -> None:
    """Make the issues' open follow-ups match what they owe. Those of critical grades stay until a correction."""
    kept: set[int] = set()
    items = {issue.id: _items_of(store, issue) for issue in watched}
    for issue in watched:
        own = items[issue.id]
        done_at = max(
            (i.closed_at or 0 for i in own if i.closed_as in _BY_A_PERSON and i.kind != "critical"), default=0
        )
        usable = [item for item in own if not (item.reply_id or item.closed_as in _BY_A_PERSON)]
        asked_since = [
            m for id_, m in issues.messages_of(store, issue).items() if issue.places[id_].is_ask and m.at > done_at
        ]
        for finding in issue.owed:
            finding_id = finding_ids[finding]
            if finding.at < done_at and not any(item.ref == finding.ref and not item.closed_as for item in usable):
                # A person has closed this, and only the customer's asking again brings it back.
                if not asked_since:
                    continue
                finding = replace(finding, kind="unanswered", ref=asked_since[0].ref, at=asked_since[0].at)
            same = [
                item
                for item in usable
                if item.ref == finding.ref and (item.kind == finding.kind or item.id not in kept)
            ]
            existing = min(same, key=lambda item: item.kind != finding.kind, default=None)
            kept.add(follow_ups.open_for(store, finding, finding_id, existing))
        if issue.corrected_state == "waiting on us":
            kept.update(item.id for item in own)
    for item in {item.id: item for own in items.values() for item in own}.values():
        if item.reply_id and (logged := grades.current_of(store, item.reply_id)):
            update_follow_ups(store, logged, now)
        elif item.id not in kept and item.kind != "critical":
            follow_ups.close(store, item.id, "dealt with", now)


def correct(store: Store, issue: Issue, state: State, risks: Collection[str], now: float) -> None:
    """Record a reviewer's word on an issue's state and on which risks stand, and have its follow-ups match."""
    standing = {finding.risk for finding in issue.risks}
    dismissed = [finding for finding in issue.risks if finding.risk not in risks]
    added = [Finding("risk", issue.ref, issue.asked_at, None, risk) for risk in risks if risk not in standing]
    findings.overrule(store, issue, dismissed, added, now)
    if state == issue.final_state:
        return
    issues.correct(store, issue.id, state)
    still_open = [item for item in _items_of(store, issue) if not item.closed_as and item.kind != "critical"]
    if state != "waiting on us":
        for item in still_open:
            follow_ups.close(store, item.id, "not needed", now)
    elif issue.is_watched and not still_open:
        owed = Finding("unanswered", issue.ref, issue.asked_at, None)
        follow_ups.open_for(store, owed, findings.note(store, issue, owed, now), None)
