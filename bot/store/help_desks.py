"""A help desk's agents with their Slack accounts, and its customers' ratings."""

from collections.abc import Collection, Iterator

from bot.core.identifiers import fingerprint, hashed_contact
from bot.core.logged_grade import Reply
from bot.store import messages as removed_messages
from bot.store.database import Row, Store

_ERASED = "erased tickets"


def slack_accounts(store: Store) -> dict[str, str]:
    return {row["id"]: row["slack_id"] for row in store.rows("SELECT * FROM desk_agents WHERE slack_id NOT NULL")}


def names(store: Store) -> dict[str, str]:
    return {row["id"]: row["name"] for row in store.rows("SELECT id, name FROM desk_agents WHERE name NOT NULL")}


def note_agent(store: Store, agent: Row, channel: str) -> None:
    """Add or update a help desk's agent, and move their earlier replies to their Slack account if that has changed.

    `agent` has an `id`, `name`, `address` and `slack_id`.
    """
    with store.transaction():
        before = store.value("SELECT slack_id FROM desk_agents WHERE id = :id", agent)
        store.write(
            """
            INSERT INTO desk_agents VALUES (:id, :name, :address, :slack_id) ON CONFLICT DO UPDATE
            SET name = coalesce(:name, name), address = coalesce(:address, address), slack_id = :slack_id
            """,
            agent,
        )
        if agent["slack_id"] != before:
            store.write(
                """
                UPDATE replies SET agent = :slack_id WHERE agent IN (:id, :before) AND channel = :channel
                AND EXISTS (SELECT 1 FROM grades g JOIN judgement_sources s USING (judgement_id)
                            WHERE g.id = replies.grade_id AND s.author = :id UNION SELECT 1 WHERE agent = :id)
                """,
                agent | {"before": before, "channel": channel},
            )


def ids_of(store: Store, person: str) -> list[str]:
    """Return every id that the database may hold for a person, given a Slack id, a desk's id, an address or a name."""
    sql = """
        SELECT id, address, slack_id FROM desk_agents
        WHERE :person IN (id, slack_id) OR address = :hidden OR name = :person COLLATE NOCASE
    """
    wanted = {"person": person, "hidden": hashed_contact(person)}
    linked = [value for row in store.rows(sql, wanted) for value in row.values() if value]
    return list(dict.fromkeys([person, wanted["hidden"], *linked]))


def note_erased_replies(store: Store, agent: str) -> None:
    """Mark an agent's ticket replies as erased, since another format of the export may name the agent differently."""
    for row in list(store.rows("SELECT key FROM replies WHERE agent = ? AND key GLOB 'ticket:*'", [agent])):
        removed_messages.note_deletion(store, _ERASED, fingerprint(row["key"]))


def was_erased(store: Store, reply_key: str) -> bool:
    return removed_messages.is_deleted(store, _ERASED, fingerprint(reply_key))


def forget_agents(store: Store, ids: Collection[str]) -> int:
    return sum(store.write("DELETE FROM desk_agents WHERE id = ?", [agent]) for agent in ids)


def update_ticket(store: Store, reply: Reply) -> None:
    """Update the rating and link of a ticket's reply. A rating often comes only with a later export."""
    store.write(
        """
        UPDATE replies SET satisfaction = coalesce(:satisfaction, satisfaction), permalink = coalesce(:link, permalink)
        WHERE key = :key
        """,
        {"satisfaction": reply.satisfaction, "link": reply.permalink, "key": reply.key},
    )


def rated_tickets(store: Store) -> Iterator[tuple[float, float]]:
    """Yield each rated ticket's mean score with its customer's rating."""
    sql = """
        SELECT avg(overall) AS score, avg(satisfaction) AS rating FROM counted_grades
        WHERE satisfaction NOT NULL AND thread_ts NOT NULL GROUP BY channel, thread_ts
    """
    return ((round(row["score"], 9), round(row["rating"], 9)) for row in store.rows(sql))
