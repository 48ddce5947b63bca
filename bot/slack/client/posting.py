"""Posting a message exactly once, though any call may fail halfway and the process may die between two."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from slack_sdk.web import SlackResponse

from bot.core import Json
from bot.core.errors import GraderError, NotGradedError
from bot.core.ref import Ref
from bot.jobs.job import Job, MustWait
from bot.jobs.queue import add_job
from bot.slack.blocks import Card
from bot.slack.client.api import Check, SlackApi, SlackRefusedError, SlackUnavailableError, UnansweredWriteError
from bot.slack.client.fetching import fetch_thread
from bot.slack.client.pacing import Urgency, with_urgency
from bot.sources.slack.raw import CARD_EVENT, CARD_MARKER
from bot.store import deliveries
from bot.store.database import Store
from bot.store.deliveries import Delivery
from bot.store.jobs import Queue

_BLOCKS_REFUSED = {
    "invalid_blocks",
    "invalid_blocks_format",
    "msg_blocks_too_long",
    "msg_too_long",
    "invalid_arguments",
}
_OUT_OF_REACH = {"thread_not_found", "message_not_found", "channel_not_found", "not_in_channel", "is_archived"}
_GONE = "message_not_found"
_CLOCK_SKEW_SECONDS = 600
# Seconds from one look to the next.
_LATE_LOOKS = (5, 10, 30, 75)


class LookForLatePost(Job):
    kind = "look for a late post"
    queue: Queue = Queue.PRIVACY
    post: Delivery
    look: int


class ThreadDeletedError(GraderError):
    def __init__(self) -> None:
        super().__init__("The reply or its thread was deleted while it was being graded, so no card was posted.")


def _find_marked(messages: list[Json], marker: str) -> Json | None:
    for message in messages:
        first_block = (message.get("blocks") or [{}])[0]
        if marker in str([message.get("metadata"), first_block.get("block_id")]):
            return message
    return None


class Poster:
    """Posts, updates and deletes the bot's messages, and keeps the database's record of them."""

    def __init__(self, api: SlackApi, store: Store, clock: Callable[[], float]) -> None:
        self._api = api
        self._store = store
        self._clock = clock

    def post_once(self, delivery: Delivery, card: Card, check: Check | None = None) -> Delivery:
        """Post, unless a message with this key is already there. `check` runs before each attempt."""
        recorded = deliveries.find(self._store, delivery.key)
        posted = self.confirm(recorded) if recorded else None
        return posted or self._post(delivery, card, check)

    def confirm(self, delivery: Delivery) -> Delivery | None:
        """Return the delivery if its post arrived. Otherwise give it up, watch for a late arrival and return None."""
        if delivery.ts:
            return delivery
        channel = delivery.destination
        if delivery.is_direct:
            channel = self._api.read("conversations.open", users=channel)["channel"]["id"]
        if message := self._find_post(channel, delivery):
            return self._record_arrival(delivery, channel, message)
        with self._store.transaction():
            deliveries.forget(self._store, delivery)
            self._watch_for(replace(delivery, destination=channel), 0)
        return None

    def _watch_for(self, post: Delivery, look: int) -> None:
        job = LookForLatePost(
            post=Delivery(
                post.marker, post.destination, post.thread_ts, marker=post.marker, started_at=post.started_at
            ),
            look=look,
        )
        add_job(self._store, job, self._clock(), f"{post.marker}:{look}", _LATE_LOOKS[look])

    def remove_late_post(self, job: LookForLatePost) -> None:
        """Delete a post that arrived after it was given up, since it duplicates the one sent in its place."""
        post, next_look = job.post, job.look + 1
        with with_urgency(Urgency.YIELDING):
            message = self._find_post(post.destination, post)
        if message:
            duplicate = replace(post, channel=post.destination, ts=message["ts"])
            # Record it first, in case Slack will not delete it now.
            deliveries.start(self._store, duplicate)
            self.withdraw(duplicate)
        elif next_look < len(_LATE_LOOKS):
            self._watch_for(post, next_look)

    def update(self, delivery: Delivery, card: Card, check: Check | None = None) -> Delivery | None:
        """Replace a message's content. Returns None if the message is gone."""
        try:
            self._send("chat.update", card, delivery.marker, check, channel=delivery.channel, ts=delivery.ts)
        except SlackRefusedError as error:
            if error.code != _GONE:
                raise
            deliveries.forget(self._store, delivery)
            return None
        return deliveries.save(self._store, delivery)

    def withdraw(self, delivery: Delivery) -> bool:
        """Delete a message. Returns False if Slack refuses, and the message then stays on record for another try."""
        try:
            self._api.write("chat.delete", channel=delivery.channel, ts=delivery.ts)
        except SlackRefusedError as error:
            if error.code != _GONE:
                return False
        deliveries.forget(self._store, delivery)
        return True

    def post_direct(self, user: str, card: Card, check: Check) -> None:
        """Send a DM without recording it, so a retry may send it twice."""
        self._send("chat.postMessage", card, None, check, channel=user)

    def post_ephemeral(self, user: str, card: Card, channel: str, thread_ts: str) -> bool:
        """Show a card to one person in a thread. Returns False if that could not be done at once."""
        with with_urgency(Urgency.YIELDING), suppress(SlackRefusedError, SlackUnavailableError, MustWait):
            self._send("chat.postEphemeral", card, None, None, channel=channel, user=user, thread_ts=thread_ts)
            return True
        return False

    def _post(self, delivery: Delivery, card: Card, check: Check | None) -> Delivery:
        # Written first: after a crash, this row says what to look for.
        delivery = replace(delivery, marker=CARD_MARKER + secrets.token_hex(8), started_at=self._clock())
        deliveries.start(self._store, delivery)
        try:
            where = {"channel": delivery.destination, "thread_ts": delivery.thread_ts}
            answer = self._send("chat.postMessage", card, delivery.marker, check, **where)
        except UnansweredWriteError:
            raise
        except Exception:
            deliveries.forget(self._store, delivery)
            raise
        message = answer.get("message") or {"thread_ts": delivery.thread_ts}
        return self._record_arrival(delivery, answer["channel"], message | {"ts": answer["ts"]})

    def _record_arrival(self, delivery: Delivery, channel: str, message: Json) -> Delivery:
        delivery = replace(delivery, channel=channel, ts=message["ts"])
        # Slack puts a reply to a deleted thread in the channel itself, without an error.
        if delivery.thread_ts and not message.get("thread_ts"):
            if not self.withdraw(delivery):
                deliveries.save(self._store, delivery)
            raise ThreadDeletedError
        return deliveries.save(self._store, delivery)

    def _find_post(self, channel: str, delivery: Delivery) -> Json | None:
        """Look for the message with this delivery's marker, in its thread or else in the channel's recent history."""
        try:
            if delivery.thread_ts:
                with suppress(NotGradedError):
                    return _find_marked(
                        fetch_thread(self._api, Ref(channel, "", delivery.thread_ts))[1], delivery.marker
                    )
        except SlackRefusedError as error:
            if error.code not in _OUT_OF_REACH:
                raise
        try:
            pages = self._api.pages("conversations.history", "messages", channel=channel, include_all_metadata=True)
            for page in pages:
                if message := _find_marked(page, delivery.marker):
                    return message
                if page and float(page[-1]["ts"]) < delivery.started_at - _CLOCK_SKEW_SECONDS:
                    break
        except SlackRefusedError as error:
            if error.code not in _OUT_OF_REACH:
                raise
        return None

    def _send(self, method: str, card: Card, marker: str | None, check: Check | None, **where: Any) -> SlackResponse:
        blocks = card.blocks
        if marker and blocks:
            blocks = [blocks[0] | {"block_id": marker}, *blocks[1:]]
        try:
            return self._api.write(
                method,
                check,
                text=card.text,
                # An update that leaves blocks out keeps the old ones.
                blocks=blocks if blocks or method == "chat.update" else None,
                metadata={"event_type": CARD_EVENT, "event_payload": {"marker": marker}} if marker else None,
                unfurl_links=False,
                unfurl_media=False,
                # chat.update would otherwise turn bare addresses into links.
                parse="none",
                **where,
            )
        except SlackRefusedError as error:
            if error.code in _BLOCKS_REFUSED and (simpler := card.simpler()):
                return self._send(method, simpler, marker, check, **where)
            raise
