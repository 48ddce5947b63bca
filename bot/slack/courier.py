"""Posting a message exactly once, though any call may fail halfway and the process may die between two."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from slack_sdk.web import SlackResponse

from bot.conversations.slack import CARD_EVENT, CARD_MARKER
from bot.conversations.slack_links import Place
from bot.conversations.slack_text import Json
from bot.core.errors import InputError, NotGradedError
from bot.slack.api import SlackApi, SlackRefusedError
from bot.slack.cards.blocks import Card
from bot.slack.reading import fetch_thread
from bot.store import deliveries
from bot.store.database import Store
from bot.store.deliveries import Delivery

_BLOCKS_REFUSED = {
    "invalid_blocks",
    "invalid_blocks_format",
    "msg_blocks_too_long",
    "msg_too_long",
    "invalid_arguments",
}
_OUT_OF_REACH = {"thread_not_found", "message_not_found", "channel_not_found", "not_in_channel", "is_archived"}
_CLOCK_SKEW_SECONDS = 600
THREAD_DELETED = "The reply or its thread was deleted while it was being graded, so no card was posted."


class Courier:
    def __init__(self, api: SlackApi, store: Store, clock: Callable[[], float]) -> None:
        self._api, self._store, self._clock = api, store, clock

    def post_once(self, delivery: Delivery, card: Card) -> Delivery:
        """Post, unless a message with this key is already there."""
        known = deliveries.find(self._store, delivery.key)
        return (known and self.settle(known)) or self._post(delivery, card)

    def settle(self, delivery: Delivery) -> Delivery | None:
        """Find out whether an unclear post arrived. If it did not, it is forgotten."""
        if delivery.ts:
            return delivery
        channel = delivery.destination
        if delivery.is_direct:
            channel = self._api.read("conversations.open", users=channel)["channel"]["id"]
        if message := self._search(channel, delivery):
            return self._arrived(delivery, channel, message)
        deliveries.forget(self._store, delivery.key)
        return None

    def update(self, delivery: Delivery, card: Card) -> Delivery | None:
        """None if the message is gone."""
        try:
            self._send("chat.update", card, delivery.marker, channel=delivery.channel, ts=delivery.ts)
        except SlackRefusedError as error:
            if error.code != "message_not_found":
                raise
            deliveries.forget(self._store, delivery.key)
            return None
        return deliveries.save(self._store, delivery)

    def withdraw(self, delivery: Delivery) -> None:
        try:
            self._api.write("chat.delete", channel=delivery.channel, ts=delivery.ts)
        except SlackRefusedError as error:
            if error.code not in _OUT_OF_REACH:
                raise
        deliveries.forget(self._store, delivery.key)

    def direct(self, user: str, card: Card) -> None:
        """A DM that may be repeated."""
        self._send("chat.postMessage", card, None, channel=user)

    def _post(self, delivery: Delivery, card: Card) -> Delivery:
        # Written first: after a crash, this row says what to look for.
        marker = CARD_MARKER + secrets.token_hex(8)
        delivery = deliveries.save(self._store, replace(delivery, marker=marker, started_at=self._clock()))
        try:
            answer = self._send(
                "chat.postMessage", card, marker, channel=delivery.destination, thread_ts=delivery.thread_ts
            )
        except SlackRefusedError:
            deliveries.forget(self._store, delivery.key)
            raise
        message = answer.get("message") or {"thread_ts": delivery.thread_ts}
        if arrived := self._arrived(delivery, answer["channel"], message | {"ts": answer["ts"]}):
            return arrived
        raise InputError(THREAD_DELETED)

    def _arrived(self, delivery: Delivery, channel: str, message: Json) -> Delivery | None:
        delivery = replace(delivery, channel=channel, ts=message["ts"])
        # Slack puts a reply to a deleted thread in the channel itself, without an error.
        if delivery.thread_ts and not message.get("thread_ts"):
            self.withdraw(delivery)
            return None
        return deliveries.save(self._store, delivery)

    def _search(self, channel: str, delivery: Delivery) -> Json | None:
        def ours(messages: list[Json]) -> Json | None:
            marks = ((m, [m.get("metadata"), (m.get("blocks") or [{}])[0].get("block_id")]) for m in messages)
            return next((message for message, mark in marks if delivery.marker in str(mark)), None)

        try:
            if delivery.thread_ts:
                with suppress(NotGradedError):
                    return ours(fetch_thread(self._api, Place(channel, delivery.thread_ts))[1])
        except SlackRefusedError as error:
            if error.code not in _OUT_OF_REACH:
                raise
        try:
            for page in self._api.pages(
                "conversations.history", "messages", channel=channel, include_all_metadata=True
            ):
                if (found := ours(page)) or (
                    page and float(page[-1]["ts"]) < delivery.started_at - _CLOCK_SKEW_SECONDS
                ):
                    return found
        except SlackRefusedError as error:
            if error.code not in _OUT_OF_REACH:
                raise
        return None

    def _send(self, method: str, card: Card, marker: str | None, **where: Any) -> SlackResponse:
        blocks = card.blocks
        if marker and blocks:
            blocks = [blocks[0] | {"block_id": marker}, *blocks[1:]]
        try:
            return self._api.write(
                method,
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
                return self._send(method, simpler, marker, **where)
            raise
