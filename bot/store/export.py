"""Queries for exporting the database, one grade a row."""

from collections.abc import Iterator

from bot.store.database import Row, Store
from bot.store.scope import Scope


def replies_by_channel(store: Store, scope: Scope) -> dict[str, int]:
    sql = f"SELECT source, count(*) AS n FROM replies r WHERE source != '' AND grade_id NOT NULL AND {scope.sql}"
    return {row["source"]: row["n"] for row in store.rows(f"{sql} GROUP BY source", scope.parameters)}


def people_in(store: Store, scope: Scope) -> set[str]:
    """Return the ids of the agents and requesters of these grades."""
    sql = f"SELECT DISTINCT r.agent, g.requester FROM replies r JOIN grades g ON g.reply_id = r.id WHERE {scope.sql}"
    return {person for row in store.rows(sql, scope.parameters) for person in row.values() if person}


def grade_rows(store: Store, scope: Scope, *, with_text: bool) -> Iterator[Row]:
    """Stream the grades in the scope, oldest first."""
    return store.rows(
        f"""
        SELECT g.id AS grade_id,
               coalesce(r.label, iif(r.conversation = '', '', r.source || ':') || r.message) AS id,
               iif(iif(u.id, u.overall, g.overall) IS NULL, 'skipped', 'graded') AS status,
               iif(u.id, u.overall, g.overall) AS overall_score, g.overall AS judge_overall_score,
               g.scores, u.scores AS final_scores, coalesce(u.critical, g.critical) AS critical,
               coalesce((SELECT 'disputed' FROM disputes WHERE grade_id = g.id AND closed_at IS NULL), u.outcome)
                   AS review,
               g.facts_checked, r.grade_id = g.id AND g.counts AS current,
               g.origin, r.origin AS counted_as,
               r.team, nullif(r.source, '') AS channel,
               iif(r.conversation = '' OR r.source GLOB 'desk:*', NULL, r.message) AS ts,
               r.permalink, r.agent, g.requester,
               strftime('%Y-%m-%dT%H:%M:%SZ', r.replied_at, 'unixepoch') AS replied_at,
               strftime('%Y-%m-%dT%H:%M:%SZ', r.counted_at, 'unixepoch') AS counted_at,
               strftime('%Y-%m-%dT%H:%M:%SZ', g.graded_at, 'unixepoch') AS graded_at,
               b.name AS rubric, s.rubric_version, s.judge, s.model, s.server,
               j.prompt_tokens, j.completion_tokens, j.cost
               {", t.brief, t.verdict" if with_text else ""}
        FROM grades g
        CROSS JOIN replies r ON r.id = g.reply_id
        JOIN judgements j ON j.id = g.judgement_id
        JOIN setups s ON s.id = g.setup_id
        JOIN rubrics b ON b.version = s.rubric_version
        LEFT JOIN rulings u ON u.id = (SELECT max(id) FROM rulings WHERE grade_id = g.id)
        LEFT JOIN judgement_texts t ON t.judgement_id = g.judgement_id
        WHERE {scope.sql}
        ORDER BY g.id
        """,
        scope.parameters,
    )


def criterion_names(store: Store) -> list[str]:
    sql = "SELECT c.key FROM rubrics b, json_each(b.definition, '$.criteria') c ORDER BY b.rowid, c.id"
    return list(dict.fromkeys(row["key"] for row in store.rows(sql)))
