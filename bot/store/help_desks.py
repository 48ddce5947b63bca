"""A help desk's agents with their Slack accounts, and its customers' ratings."""

from collections.abc import Iterator

from bot.core.logged_grade import Reply
from bot.store.database import Row, Store


def slack_accounts(store: Store) -> dict[str, str]:
    return {row["id"]: row["slack_id"] for row in store.rows("SELECT * FROM desk_agents WHERE slack_id NOT NULL")}


def names(store: Store) -> dict[str, str]:
    return {row["id"]: row["name"] for row in store.rows("SELECT id, name FROM desk_agents WHERE name NOT NULL")}


def note_agent(store: Store, agent: Row) -> None:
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
                UPDATE replies SET agent = :slack_id WHERE agent IN (:id, :before) AND source GLOB 'desk:*'
                AND EXISTS (SELECT 1 FROM grades g JOIN judgement_sources s USING (judgement_id)
                            JOIN messages m USING (source, message)
                            WHERE g.id = replies.grade_id AND m.author = :id UNION SELECT 1 WHERE agent = :id)
                """,
                agent | {"before": before},
            )


def update_ticket(store: Store, reply: Reply) -> None:
    """Update the rating and link of a ticket's reply. A rating often comes only with a later export."""
    store.write(
        """
        UPDATE replies SET satisfaction = coalesce(:rating, satisfaction), permalink = coalesce(:link, permalink)
        WHERE source = :source AND message = :message
        """,
        reply.ref._asdict() | {"rating": reply.satisfaction, "link": reply.permalink},
    )


def rated_tickets(store: Store) -> Iterator[tuple[float, float]]:
    """Yield each rated ticket's mean score with its customer's rating."""
    sql = """
        SELECT avg(overall) AS score, avg(satisfaction) AS rating FROM counted_grades
        WHERE satisfaction NOT NULL AND conversation != '' GROUP BY source, conversation
    """
    return ((round(row["score"], 9), round(row["rating"], 9)) for row in store.rows(sql))
