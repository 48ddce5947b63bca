"""The migration from Slack's `channel, thread_ts, ts` to a Ref and the messages table. Once released, never edit it."""

import json
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from bot.core.identifiers import fingerprint, hashed_contact

SCRIPT = """
    -- Every message that was quoted, announced or removed. It holds no text.
    CREATE TABLE messages (
        source TEXT NOT NULL,
        conversation TEXT NOT NULL,
        message TEXT NOT NULL,
        at REAL NOT NULL DEFAULT 0,
        author TEXT,
        -- Hashes of the author's other ids, with spaces between.
        aliases TEXT NOT NULL DEFAULT '',
        role TEXT,
        -- Of its sentences as last read, and of those that were edited out.
        checksums TEXT,
        cut TEXT NOT NULL DEFAULT '',
        edited_at REAL NOT NULL DEFAULT 0,
        removed INTEGER NOT NULL DEFAULT 0,
        -- The reply that it was graded as a part of.
        reply_id INTEGER,
        -- When it was last compared with its source, if a case has quoted it.
        checked_at REAL,
        -- For a customer's first message: the working seconds until a reply.
        is_question INTEGER NOT NULL DEFAULT 0,
        waited REAL,
        -- For sampling: its event came; it mentions someone; it ends a sampled reply; a short hash of its writer.
        is_heard INTEGER NOT NULL DEFAULT 0,
        mentions INTEGER NOT NULL DEFAULT 0,
        is_drawn INTEGER NOT NULL DEFAULT 0,
        run TEXT,
        PRIMARY KEY (source, message)
    ) WITHOUT ROWID;
    CREATE TEMP TABLE old_replies AS
    SELECT *, coalesce(channel, '') AS source, coalesce(thread_ts, ts, '') AS conversation,
           iif(key GLOB 'ticket:*', substr(key, 8 + instr(substr(key, 8), ':')), coalesce(ts, key)) AS message
    FROM replies;
    -- A ticket's messages had invented timestamps, so each author of a ticket stands for all that they wrote in it.
    CREATE TEMP TABLE old_sources AS
    SELECT *, CASE WHEN source = '' THEN channel WHEN source NOT GLOB 'desk:*' THEN ts
              ELSE conversation || ':earlier-' || dense_rank() OVER (PARTITION BY source, conversation ORDER BY author)
              END AS message
    FROM (
        SELECT s.*, iif(s.ts = '', '', s.channel) AS source, coalesce((
            SELECT max(r.thread_ts) FROM grades g JOIN replies r ON r.id = g.reply_id
            WHERE g.judgement_id = s.judgement_id AND r.channel = s.channel
                  AND (r.ts IS NULL OR (r.thread_ts != r.ts AND r.thread_ts <= s.ts))
        ), iif(s.channel GLOB 'desk:*', '', s.ts)) AS conversation
        FROM judgement_sources s
    );
    INSERT INTO messages (source, conversation, message, at, author, checked_at)
    SELECT source, min(conversation), message, iif(source GLOB 'desk:*', 0, CAST(ts AS REAL)), max(author), 0
    FROM old_sources GROUP BY source, message;
    INSERT INTO messages (source, conversation, message, at, author, role, reply_id)
    SELECT source, conversation, message, coalesce(replied_at, 0), agent, 'agent', iif(grade_id, id, NULL)
    FROM old_replies WHERE conversation != ''
    ON CONFLICT DO UPDATE SET conversation = excluded.conversation, role = 'agent', reply_id = excluded.reply_id;
    UPDATE messages SET role = 'agent', reply_id = part.id FROM (
        SELECT r.id, s.channel, s.ts, g.message_count, row_number() OVER (PARTITION BY r.id ORDER BY s.ts) AS place
        FROM replies r JOIN grades g ON g.id = r.grade_id JOIN judgement_sources s USING (judgement_id)
        WHERE g.message_count > 1 AND s.channel = r.channel AND s.ts > r.ts
    ) part WHERE source = part.channel AND message = part.ts AND place < message_count AND reply_id IS NULL;
    INSERT INTO messages (source, conversation, message, at, aliases, role, is_question, waited)
    SELECT channel, ts, ts, asked_at, coalesce(asker, ''), 'customer', 1, waited FROM questions WHERE true
    ON CONFLICT DO UPDATE SET aliases = excluded.aliases, role = 'customer', is_question = 1, waited = excluded.waited;
    INSERT OR IGNORE INTO erased_replies SELECT ts FROM deleted_messages WHERE channel = 'erased tickets';
    INSERT OR REPLACE INTO messages (source, conversation, message, removed)
    SELECT channel, ts, ts, 1 FROM deleted_messages WHERE channel != 'erased tickets';
    -- The first release kept no record of an erased customer. It shows in a reply that lost its customer and its text.
    INSERT OR IGNORE INTO erased_replies
    SELECT fingerprint(r.channel || ':' || r.thread_ts) FROM replies r JOIN grades g ON g.id = r.grade_id
    WHERE r.customer IS NULL AND r.thread_ts != r.ts
          AND g.judgement_id NOT IN (SELECT judgement_id FROM judgement_texts)
          AND g.judgement_id <= (SELECT CAST(value AS INTEGER) FROM state WHERE name = 'last_unsourced_judgement')
          AND g.graded_at <= (SELECT max(at) FROM audit WHERE action = 'erased a person');
    DROP TABLE questions;
    DROP TABLE deleted_messages;
    DROP TABLE heard_messages;
    CREATE INDEX messages_by_conversation ON messages (conversation, source);
    CREATE INDEX messages_by_time ON messages (source, at);
    CREATE INDEX messages_by_reply ON messages (reply_id) WHERE reply_id IS NOT NULL;
    CREATE INDEX messages_to_check ON messages (checked_at) WHERE checked_at IS NOT NULL;
    CREATE INDEX messages_that_waited ON messages (at, waited) WHERE waited IS NOT NULL;

    DROP TABLE judgement_sources;
    CREATE TABLE judgement_sources (
        source TEXT NOT NULL,
        message TEXT NOT NULL,
        judgement_id INTEGER NOT NULL REFERENCES judgements,
        PRIMARY KEY (source, message, judgement_id)
    ) WITHOUT ROWID;
    INSERT INTO judgement_sources SELECT source, message, judgement_id FROM old_sources
    UNION SELECT r.source, r.message, g.judgement_id FROM old_replies r JOIN grades g ON g.reply_id = r.id
    WHERE r.key GLOB 'ticket:*' AND g.judgement_id IN (SELECT judgement_id FROM old_sources);
    CREATE INDEX sources_by_judgement ON judgement_sources (judgement_id);

    PRAGMA defer_foreign_keys = ON;
    DROP VIEW reply_grades;
    DROP VIEW counted_grades;
    DROP TABLE replies;
    CREATE TABLE replies (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        source TEXT NOT NULL,
        conversation TEXT NOT NULL,
        message TEXT NOT NULL,
        origin TEXT NOT NULL,
        label TEXT,
        team TEXT,
        permalink TEXT,
        agent TEXT,
        customer TEXT,
        replied_at REAL,
        counted_at REAL NOT NULL,
        satisfaction REAL,
        not_graded TEXT,
        -- The current grade, and a copy of its standing scores: reports over a million replies need no join.
        grade_id INTEGER,
        setup_id INTEGER,
        overall REAL,
        critical INTEGER,
        facts_checked INTEGER,
        scores TEXT,
        UNIQUE (source, message)
    );
    INSERT INTO replies
    SELECT id, source, conversation, message, origin, label, team, permalink, agent, customer, replied_at, counted_at,
           satisfaction, not_graded, grade_id, setup_id, overall, critical, facts_checked, scores
    FROM old_replies;
    DROP TABLE old_replies;
    DROP TABLE old_sources;
    CREATE INDEX replies_by_agent ON replies (agent, counted_at);
    CREATE INDEX replies_by_conversation ON replies (conversation, source);
    CREATE INDEX replies_by_customer ON replies (customer, replied_at);
    CREATE INDEX replies_not_graded ON replies (counted_at) WHERE not_graded IS NOT NULL;
    CREATE INDEX replies_counted ON replies (counted_at, setup_id, overall, critical, facts_checked, origin, source)
    WHERE origin != 'pasted' AND origin != 'file' AND overall IS NOT NULL;
    CREATE VIEW counted_grades AS
    SELECT * FROM replies WHERE origin != 'pasted' AND origin != 'file' AND overall IS NOT NULL;
    -- For people, in Datasette or the sqlite-utils command.
    CREATE VIEW reply_grades AS
    SELECT c.grade_id, datetime(c.counted_at, 'unixepoch') AS counted_at, c.source AS channel, c.agent, c.origin,
           c.overall AS overall_score, c.scores, c.critical, c.facts_checked,
           b.name AS rubric, s.rubric_version, s.judge, s.model, c.permalink
    FROM counted_grades c
    JOIN setups s ON s.id = c.setup_id
    JOIN rubrics b ON b.version = s.rubric_version;

    ALTER TABLE follow_ups RENAME channel TO source;
    ALTER TABLE follow_ups RENAME thread_ts TO conversation;
    ALTER TABLE follow_ups RENAME ts TO message;
    ALTER TABLE follow_ups DROP permalink;
    ALTER TABLE follow_ups ADD at REAL NOT NULL DEFAULT 0;
    UPDATE follow_ups SET at = message;
    DROP INDEX follow_ups_open;
    CREATE INDEX follow_ups_open ON follow_ups (source, conversation, kind, at) WHERE closed_as IS NULL;

    -- An agent with no id in the export went by their address.
    UPDATE replies SET agent = without_address(agent) WHERE source GLOB 'desk:*' AND agent GLOB '*@*';
    UPDATE messages SET author = without_address(author) WHERE source GLOB 'desk:*' AND author GLOB '*@*';
    UPDATE desk_agents SET name = substr(name, 1, instr(name, '@') - 1) WHERE name GLOB '*@*';
    UPDATE desk_agents SET id = without_address(id), address = coalesce(address, address_in(id)) WHERE id GLOB '*@*';

    -- A verdict said `holding` where it now has a kind, or no scores.
    UPDATE judgement_texts SET verdict = json_set(verdict, '$.kind', NULL, '$.scores', json('{}'))
    WHERE json_extract(verdict, '$.holding')
          AND coalesce(json_extract(verdict, '$.kind'), 'answer') IN ('answer', 'details');
    UPDATE jobs SET payload = typed_payload(kind, payload) WHERE payload IS NOT NULL
"""


def prepare(db: Database) -> None:
    """Give the script its functions, and take in the jobs that wait in files, so that they are converted too."""
    db.conn.create_function("fingerprint", 1, fingerprint)
    db.conn.create_function("address_in", 1, _address_in)
    db.conn.create_function("without_address", 1, lambda agent: f"{agent.partition(':')[0]}:{_address_in(agent)[-12:]}")
    db.conn.create_function("typed_payload", 2, _typed_payload)
    path = Path(db.execute("PRAGMA database_list").fetchone()[2])
    for file in path.parent.iterdir() if path.name else ():
        if file.name.startswith(f"{path.name}.job-") and (content := file.read_bytes()):
            job = {"requester": None, "queue": 0, "delay": 0} | json.loads(content)
            db.execute(
                """
                INSERT OR IGNORE INTO jobs (key, kind, payload, requester, background, state, created_at, run_at)
                VALUES (:key, :kind, :payload, :requester, :queue, 'queued', :now, :now + :delay)
                """,
                job | {"payload": json.dumps(job["payload"])},
            )


def _address_in(agent: str) -> str:
    return hashed_contact(agent.partition(":")[2].removeprefix("bot "))


def _typed_payload(kind: str, stored: str) -> str:
    old: dict[str, Any] = json.loads(stored)
    new = old | {"done": [step for step in ("audited", "noted", "refreshed") if old.get(f"is_{step}")]}
    if old.get("has_begun"):
        new["done"].append("checked")
    if "extras" in old:
        new["additions"] = old["extras"]
    if place := old.get("place"):
        new["ref"] = [place["channel"], place.get("thread_ts") or "", place["ts"]]
    if kind in ("forget", "sample"):
        new["ref"] = [old["channel"], old.get("thread_ts") or old["ts"], old["ts"]]
    if post := old.get("post"):
        new["post"] = post | {"key": post["marker"]}
    if "thread_ts" in old:
        new["conversation"] = old["thread_ts"]
    return json.dumps(new, ensure_ascii=False)
