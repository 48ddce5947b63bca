"""The channels that the bot has met, in Slack or in an export: their names, and the accounts that they belong to."""

from typing import NamedTuple

from bot.store.database import Store


class KnownChannel(NamedTuple):
    channel: str
    name: str
    # None if the channel is an account by itself.
    account: str | None = None
    # As of the bot's last look.
    is_joined: bool = False

    @property
    def account_name(self) -> str:
        return self.account or self.name


def by_id(store: Store) -> dict[str, KnownChannel]:
    rows = store.rows("SELECT channel, name, account, is_joined FROM known_channels")
    return {row["channel"]: KnownChannel(**row) for row in rows}


def note(store: Store, channel: str, name: str, *, is_joined: bool | None = None) -> None:
    """Record a channel. An export does not say whether the bot `is_joined`, and its older name replaces no live one."""
    store.write(
        """
        INSERT INTO known_channels (channel, name, is_joined) VALUES (:channel, :name, coalesce(:is_joined, 0))
        ON CONFLICT DO UPDATE SET name = :name, is_joined = coalesce(:is_joined, 0)
        WHERE :is_joined NOT NULL OR NOT is_joined
        """,
        {"channel": channel, "name": name, "is_joined": is_joined},
    )


def set_account(store: Store, channel: str, account: str | None) -> None:
    store.write("UPDATE known_channels SET account = ? WHERE channel = ?", [account, channel])


def mark_as_news(store: Store, channel: str) -> None:
    store.write("UPDATE known_channels SET is_news = 1 WHERE channel = ?", [channel])


def take_news(store: Store) -> list[str]:
    """Return the channels that the reviewers are still to be told of, and count them as told, in a transaction."""
    rows = store.rows("UPDATE known_channels SET is_news = 0 WHERE is_news RETURNING channel")
    return [row["channel"] for row in rows]
