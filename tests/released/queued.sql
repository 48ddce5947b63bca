BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'reply-grader','m001_log','2026-12-26 11:20:47.321437+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'reply-grader','m002_reports','2026-12-26 11:20:47.322083+00:00');
INSERT INTO "_sqlite_migrations" VALUES(3,'reply-grader','m003_channels','2026-12-26 11:20:47.322373+00:00');
INSERT INTO "_sqlite_migrations" VALUES(4,'reply-grader','m004_help_centre','2026-12-26 11:20:47.323344+00:00');
INSERT INTO "_sqlite_migrations" VALUES(5,'reply-grader','m005_quality_loop','2026-12-26 11:20:47.325536+00:00');
CREATE TABLE articles (
            id TEXT PRIMARY KEY,
            title TEXT NOT NULL,
            url TEXT,
            fingerprint TEXT NOT NULL,
            updated_at REAL NOT NULL
        );
CREATE TABLE audit (
            id INTEGER PRIMARY KEY,
            at REAL NOT NULL,
            actor TEXT,
            action TEXT NOT NULL,
            grade_id INTEGER REFERENCES grades,
            detail TEXT NOT NULL
        );
INSERT INTO "audit" VALUES(1,1.79729280161530208586e+09,'UAGENT','disputed',1,'{"criteria": ["completeness"], "reason": "judge wrong"}');
INSERT INTO "audit" VALUES(2,1.79729280163516712187e+09,'ULEAD','changed settings',NULL,'{"channel": "CSUPPORT", "rubric": null, "delivery": "auto", "sample_percent": 100}');
CREATE TABLE channels (
            channel TEXT PRIMARY KEY,
            rubric TEXT,
            context TEXT NOT NULL,
            delivery TEXT NOT NULL,
            revision INTEGER NOT NULL
        , sample_percent INTEGER NOT NULL DEFAULT 0, agents TEXT NOT NULL DEFAULT '[]', sampling_since REAL);
INSERT INTO "channels" VALUES('CSUPPORT',NULL,'','auto',1,100,'[]',1.79729280163516712187e+09);
CREATE TABLE deliveries (
            key TEXT PRIMARY KEY,
            marker TEXT NOT NULL,
            destination TEXT NOT NULL,
            thread_ts TEXT,
            started_at REAL NOT NULL,
            channel TEXT,
            ts TEXT,
            reply_id INTEGER REFERENCES replies,
            grade_id INTEGER,
            job_id INTEGER,
            diversion TEXT
        );
INSERT INTO "deliveries" VALUES('reply:1','reply-grader-ec2ab233306c14fa','CSUPPORT','1797292800.780866',1.79729280086981749531e+09,'CSUPPORT','1797292800.871686',1,1,1,NULL);
INSERT INTO "deliveries" VALUES('reply:2','reply-grader-8bb6d9b6e699fd62','CSUPPORT','1797292800.780904',1.79729280092172932631e+09,'CSUPPORT','1797292800.923538',2,2,2,NULL);
INSERT INTO "deliveries" VALUES('reply:3','reply-grader-a75e983f6ee0dcb6','CSUPPORT','1797292800.780916',1.7972928009826722145e+09,'CSUPPORT','1797292800.984731',3,3,3,NULL);
CREATE TABLE disputes (
            id INTEGER PRIMARY KEY,
            grade_id INTEGER NOT NULL REFERENCES grades,
            criteria TEXT NOT NULL,
            reason TEXT NOT NULL,
            articles TEXT NOT NULL,
            note TEXT,
            opened_at REAL NOT NULL,
            closed_at REAL
        );
INSERT INTO "disputes" VALUES(1,1,'["completeness"]','judge wrong','[]',NULL,1.79729280161530208586e+09,NULL);
CREATE TABLE embeddings (
            fingerprint TEXT PRIMARY KEY,
            vector BLOB NOT NULL
        );
CREATE TABLE erased_replies (fingerprint TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE grades (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            reply_id INTEGER NOT NULL REFERENCES replies,
            judgement_id INTEGER NOT NULL REFERENCES judgements,
            setup_id INTEGER NOT NULL REFERENCES setups,
            origin TEXT NOT NULL,
            requester TEXT,
            graded_at REAL NOT NULL,
            overall REAL,
            critical INTEGER NOT NULL,
            facts_checked INTEGER NOT NULL,
            scores TEXT NOT NULL,
            message_count INTEGER NOT NULL,
            notes TEXT NOT NULL
        , added TEXT NOT NULL DEFAULT '{}');
INSERT INTO "grades" VALUES(1,1,1,1,'requested','ULEAD',1.79729280085892105097e+09,7.6,0,0,'{"accuracy": 9.0, "relevance": 9.0, "completeness": 5.0, "coherence": 8.0}',1,'[]','{}');
INSERT INTO "grades" VALUES(2,2,2,1,'requested','ULEAD',1.79729280091435861593e+09,7.6,0,0,'{"accuracy": 9.0, "relevance": 9.0, "completeness": 5.0, "coherence": 8.0}',1,'[]','{}');
INSERT INTO "grades" VALUES(3,3,3,1,'requested','ULEAD',1.79729280097505354882e+09,7.6,0,0,'{"accuracy": 9.0, "relevance": 9.0, "completeness": 5.0, "coherence": 8.0}',1,'[]','{}');
CREATE TABLE jobs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            key TEXT NOT NULL UNIQUE,
            kind TEXT NOT NULL,
            payload TEXT,
            requester TEXT,
            background INTEGER NOT NULL,
            state TEXT NOT NULL,
            attempts INTEGER NOT NULL DEFAULT 0,
            warned INTEGER NOT NULL DEFAULT 0,
            created_at REAL NOT NULL,
            run_at REAL NOT NULL
        );
INSERT INTO "jobs" VALUES(1,'grade:trigger-0:1797292800.780891','grade',NULL,NULL,0,'done',1,0,1.79729280078475499153e+09,1.79729280078475499153e+09);
INSERT INTO "jobs" VALUES(2,'grade:trigger-1:1797292800.780910','grade',NULL,NULL,0,'done',1,0,1.7972928008782973289e+09,1.7972928008782973289e+09);
INSERT INTO "jobs" VALUES(3,'grade:trigger-2:1797292800.780921','grade',NULL,NULL,0,'done',1,0,1.79729280093891787524e+09,1.79729280093891787524e+09);
INSERT INTO "jobs" VALUES(4,'forget:CSUPPORT:1797292800.780921:0','forget',NULL,NULL,0,'done',1,0,1797292800.99808,1797292800.99808);
INSERT INTO "jobs" VALUES(5,'forget:CSUPPORT:1797292800.780921:180','forget','{"channel": "CSUPPORT", "ts": "1797292800.780921"}',NULL,0,'queued',0,0,1.79729280099902129176e+09,1.79729298099902129177e+09);
INSERT INTO "jobs" VALUES(6,'refresh cards:4:3','refresh cards','{"grade_id": 3}',NULL,0,'queued',1,0,1.79729280103466296193e+09,1.7972928020610334873e+09);
INSERT INTO "jobs" VALUES(7,'grade:trigger-4:1797292800.780949','grade','{"place": {"channel": "CSUPPORT", "ts": "1797292800.780949", "thread_ts": "1797292800.780943"}, "asker": {"user": "ULEAD", "channel": "CSUPPORT", "response_url": "SLACK_URL/respond/ULEAD/trigger-4", "thread_ts": "1797292800.780943"}}','ULEAD',0,'running',1,0,1.79729280156851696972e+09,1.79729280156851696972e+09);
INSERT INTO "jobs" VALUES(8,'grade:trigger-5:1797292800.780933','grade','{"place": {"channel": "CSUPPORT", "ts": "1797292800.780933", "thread_ts": "1797292800.780927"}, "asker": {"user": "ULEAD", "channel": "CSUPPORT", "response_url": "SLACK_URL/respond/ULEAD/trigger-5", "thread_ts": "1797292800.780927"}}','ULEAD',0,'queued',0,0,1.79729280157321953778e+09,1.79729280157321953778e+09);
INSERT INTO "jobs" VALUES(9,'grade:trigger-7:1797292800.780960','grade','{"place": {"channel": "CSUPPORT", "ts": "1797292800.780960", "thread_ts": "1797292800.780955"}, "extras": {"question": "", "context": "Refunds take a week.", "expected_answer": "", "rubric": ""}, "asker": {"user": "ULEAD", "channel": "CSUPPORT", "response_url": "SLACK_URL/respond/ULEAD/trigger-6", "thread_ts": "1797292800.780955"}}','ULEAD',0,'queued',0,0,1.79729280158278512959e+09,1.79729280158278512959e+09);
INSERT INTO "jobs" VALUES(10,'grade pasted:trigger-9:','grade pasted','{"extras": {"question": "Question pasted: do you ship?", "context": "", "expected_answer": "", "rubric": ""}, "reply": "Reply pasted: yes.", "asker": {"user": "UCOLLEAGUE", "channel": "CSUPPORT", "response_url": "SLACK_URL/respond/UCOLLEAGUE/trigger-8", "thread_ts": null}}','UCOLLEAGUE',0,'queued',0,0,1.7972928015987358093e+09,1.7972928015987358093e+09);
INSERT INTO "jobs" VALUES(11,'review news:1','review news','{"grade_id": 1, "what": "dispute"}',NULL,0,'queued',0,0,1.79729280161564207072e+09,1.79729280161564207072e+09);
INSERT INTO "jobs" VALUES(12,'forget:CSUPPORT:1797292800.780910:0','forget','{"channel": "CSUPPORT", "ts": "1797292800.780910"}',NULL,0,'queued',0,0,1.79729280161791491509e+09,1.79729280161791491509e+09);
INSERT INTO "jobs" VALUES(13,'forget:CSUPPORT:1797292800.780910:180','forget','{"channel": "CSUPPORT", "ts": "1797292800.780910"}',NULL,0,'queued',0,0,1797292801.61815,1797292981.61815);
INSERT INTO "jobs" VALUES(14,'sample:CSUPPORT:1797292801.638265','sample','{"channel": "CSUPPORT", "thread_ts": "1797292801.636299", "ts": "1797292801.638265"}',NULL,1,'queued',0,0,1.79729280163986754412e+09,1.79729310163986754416e+09);
CREATE TABLE judgement_sources (
            channel TEXT NOT NULL,
            ts TEXT NOT NULL,
            judgement_id INTEGER NOT NULL REFERENCES judgements,
            author TEXT,
            PRIMARY KEY (channel, ts, judgement_id)
        ) WITHOUT ROWID;
INSERT INTO "judgement_sources" VALUES('CSUPPORT','1797292800.780866',1,'UCUSTOMER');
INSERT INTO "judgement_sources" VALUES('CSUPPORT','1797292800.780891',1,'UAGENT');
INSERT INTO "judgement_sources" VALUES('CSUPPORT','1797292800.780904',2,'UCUSTOMER');
INSERT INTO "judgement_sources" VALUES('CSUPPORT','1797292800.780910',2,'UAGENT');
CREATE TABLE judgement_texts (
            judgement_id INTEGER PRIMARY KEY REFERENCES judgements,
            key TEXT NOT NULL UNIQUE,
            brief TEXT NOT NULL,
            verdict TEXT NOT NULL
        );
INSERT INTO "judgement_texts" VALUES(1,'a528894dc2dee9e67a8aa7cbb6366a48c4da24ac19625becc58684574b302eca','{"question":"Question disputed: how long does a refund take?","reply":"Reply disputed: five business days.","context":"","expected_answers":[],"history":[],"passages":[]}','{"scores":{"accuracy":{"score":9.0,"feedback":"Notes on accuracy."},"relevance":{"score":9.0,"feedback":"Notes on relevance."},"completeness":{"score":5.0,"feedback":"Notes on completeness."},"coherence":{"score":8.0,"feedback":"Notes on coherence."}},"evidence":{"questions":[],"claims":[]},"holding":false,"facts_checked":false,"suggested_reply":null,"usage":{"prompt_tokens":900,"completion_tokens":200,"cost":0.00019}}');
INSERT INTO "judgement_texts" VALUES(2,'f1578408de878c07d7a570cf4873712af132b803c0630fe503fda21d8e341828','{"question":"Question deleted: how long does a refund take?","reply":"Reply deleted: five business days.","context":"","expected_answers":[],"history":[],"passages":[]}','{"scores":{"accuracy":{"score":9.0,"feedback":"Notes on accuracy."},"relevance":{"score":9.0,"feedback":"Notes on relevance."},"completeness":{"score":5.0,"feedback":"Notes on completeness."},"coherence":{"score":8.0,"feedback":"Notes on coherence."}},"evidence":{"questions":[],"claims":[]},"holding":false,"facts_checked":false,"suggested_reply":null,"usage":{"prompt_tokens":900,"completion_tokens":200,"cost":0.00019}}');
CREATE TABLE judgements (
            id INTEGER PRIMARY KEY,
            judged_at REAL NOT NULL,
            prompt_tokens INTEGER,
            completion_tokens INTEGER,
            cost REAL
        );
INSERT INTO "judgements" VALUES(1,1.79729280085827040677e+09,900,200,0.00019);
INSERT INTO "judgements" VALUES(2,1.79729280091397142409e+09,900,200,0.00019);
INSERT INTO "judgements" VALUES(3,1.7972928009745929241e+09,900,200,0.00019);
PRAGMA writable_schema=ON;
CREATE TABLE passages (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            article_id TEXT NOT NULL REFERENCES articles,
            title TEXT NOT NULL,
            text TEXT NOT NULL,
            fingerprint TEXT NOT NULL
        );
CREATE TABLE ratings (
            id INTEGER PRIMARY KEY,
            grade_id INTEGER NOT NULL REFERENCES grades,
            reviewer TEXT,
            scores TEXT NOT NULL,
            rated_at REAL NOT NULL,
            UNIQUE (grade_id, reviewer)
        );
CREATE TABLE replies (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            key TEXT NOT NULL UNIQUE,
            origin TEXT NOT NULL,
            label TEXT,
            team TEXT,
            channel TEXT,
            thread_ts TEXT,
            ts TEXT,
            permalink TEXT,
            agent TEXT,
            customer TEXT,
            replied_at REAL,
            counted_at REAL NOT NULL,
            not_graded TEXT,
            -- The current grade, and a copy of its standing scores: reports over a million replies need no join.
            grade_id INTEGER,
            setup_id INTEGER,
            overall REAL,
            critical INTEGER,
            facts_checked INTEGER,
            scores TEXT
        );
INSERT INTO "replies" VALUES(1,'CSUPPORT:1797292800.780891','requested',NULL,'T1','CSUPPORT','1797292800.780866','1797292800.780891','https://test.slack.com/archives/CSUPPORT/p1797292800780891?thread_ts=1797292800.780866&cid=CSUPPORT','UAGENT','UCUSTOMER',1.7972928007808909416e+09,1.79729280085892105097e+09,NULL,1,1,7.6,0,0,'{"accuracy": 9.0, "relevance": 9.0, "completeness": 5.0, "coherence": 8.0}');
INSERT INTO "replies" VALUES(2,'CSUPPORT:1797292800.780910','requested',NULL,'T1','CSUPPORT','1797292800.780904','1797292800.780910','https://test.slack.com/archives/CSUPPORT/p1797292800780910?thread_ts=1797292800.780904&cid=CSUPPORT','UAGENT','UCUSTOMER',1797292800.78091,1.79729280091435861593e+09,NULL,2,1,7.6,0,0,'{"accuracy": 9.0, "relevance": 9.0, "completeness": 5.0, "coherence": 8.0}');
INSERT INTO "replies" VALUES(3,'CSUPPORT:1797292800.780921','requested',NULL,'T1','CSUPPORT','1797292800.780916','1797292800.780921','https://test.slack.com/archives/CSUPPORT/p1797292800780921?thread_ts=1797292800.780916&cid=CSUPPORT','UAGENT','UCUSTOMER',1.79729280078092098233e+09,1.79729280097505354882e+09,NULL,3,1,7.6,0,0,'{"accuracy": 9.0, "relevance": 9.0, "completeness": 5.0, "coherence": 8.0}');
CREATE TABLE rubrics (
            version TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            text TEXT NOT NULL,
            definition TEXT NOT NULL
        );
INSERT INTO "rubrics" VALUES('6d9f7aff22','support','name: support
description: Is the reply right, on topic, whole and clear?

criteria:
  accuracy:
    weight: 3
    critical_at: 3
    checks_facts: true
    description: What the reply states agrees with the sources and the thread.
    low: A wrong figure, step or policy would mislead the customer.
    middle: Right in the main, with a loose or doubtful detail.
    high: Every checkable statement is right.

  relevance:
    weight: 2
    description: The reply is about what the customer asked.
    low: About something else, or only repeats the question.
    middle: On the topic, but generic or padded.
    high: Speaks directly to this customer''s problem.

  completeness:
    weight: 3
    description: Every open question gets an answer or a clear next step.
    low: The main question is left open.
    middle: One question or a needed step is missing.
    high: The customer has no need to write again.

  coherence:
    weight: 2
    description: The reply is clear and in a sensible order.
    low: Garbled or self-contradictory.
    middle: Understandable on a second reading.
    high: Easy to follow at first reading.
','{"name":"support","description":"Is the reply right, on topic, whole and clear?","critical_cap":null,"criteria":{"accuracy":{"weight":3.0,"description":"What the reply states agrees with the sources and the thread.","low":"A wrong figure, step or policy would mislead the customer.","middle":"Right in the main, with a loose or doubtful detail.","high":"Every checkable statement is right.","critical_at":3.0,"checks_facts":true,"optional":false},"relevance":{"weight":2.0,"description":"The reply is about what the customer asked.","low":"About something else, or only repeats the question.","middle":"On the topic, but generic or padded.","high":"Speaks directly to this customer''s problem.","critical_at":null,"checks_facts":false,"optional":false},"completeness":{"weight":3.0,"description":"Every open question gets an answer or a clear next step.","low":"The main question is left open.","middle":"One question or a needed step is missing.","high":"The customer has no need to write again.","critical_at":null,"checks_facts":false,"optional":false},"coherence":{"weight":2.0,"description":"The reply is clear and in a sensible order.","low":"Garbled or self-contradictory.","middle":"Understandable on a second reading.","high":"Easy to follow at first reading.","critical_at":null,"checks_facts":false,"optional":false}}}');
CREATE TABLE rulings (
            id INTEGER PRIMARY KEY,
            grade_id INTEGER NOT NULL REFERENCES grades,
            reviewer TEXT,
            outcome TEXT NOT NULL,
            scores TEXT NOT NULL,
            overall REAL,
            critical INTEGER NOT NULL,
            note TEXT,
            ruled_at REAL NOT NULL
        );
CREATE TABLE setups (
            id INTEGER PRIMARY KEY,
            rubric_version TEXT NOT NULL REFERENCES rubrics,
            judge TEXT NOT NULL,
            model TEXT NOT NULL,
            judge_version TEXT NOT NULL,
            UNIQUE (rubric_version, judge, model, judge_version)
        );
INSERT INTO "setups" VALUES(1,'6d9f7aff22','llm','gpt-6-luna','1');
CREATE TABLE state (
            name TEXT PRIMARY KEY,
            value TEXT NOT NULL
        );
INSERT INTO "state" VALUES('identity','{"team": "T1", "url": "https://test.slack.com/", "user": "UBOT", "bot": "BBOT", "enterprise": null}');
INSERT INTO "state" VALUES('installed_at','1797292800.7783306');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX judgements_by_time ON judgements (judged_at);
CREATE INDEX replies_by_agent ON replies (agent, counted_at);
CREATE INDEX grades_by_reply ON grades (reply_id);
CREATE INDEX grades_by_judgement ON grades (judgement_id);
CREATE INDEX deliveries_by_reply ON deliveries (reply_id);
CREATE INDEX deliveries_in_doubt ON deliveries (job_id) WHERE ts IS NULL;
CREATE INDEX jobs_by_turn ON jobs (state, background, run_at);
CREATE INDEX jobs_by_requester ON jobs (requester, state);
CREATE INDEX replies_not_graded ON replies (counted_at) WHERE not_graded IS NOT NULL;
CREATE INDEX replies_counted
        ON replies (counted_at, setup_id, overall, critical, facts_checked, origin, channel)
        WHERE origin != 'pasted' AND origin != 'file' AND overall IS NOT NULL;
CREATE VIEW counted_grades AS
        SELECT * FROM replies WHERE origin != 'pasted' AND origin != 'file' AND overall IS NOT NULL;
CREATE VIEW reply_grades AS
        SELECT c.grade_id, datetime(c.counted_at, 'unixepoch') AS counted_at, c.channel, c.agent, c.origin,
               c.overall AS overall_score, c.scores, c.critical, c.facts_checked,
               b.name AS rubric, s.rubric_version, s.judge, s.model, c.permalink
        FROM counted_grades c
        JOIN setups s ON s.id = c.setup_id
        JOIN rubrics b ON b.version = s.rubric_version;
CREATE INDEX passages_by_article ON passages (article_id);
CREATE INDEX passages_by_fingerprint ON passages (fingerprint);
CREATE INDEX disputes_by_grade ON disputes (grade_id);
CREATE INDEX rulings_by_grade ON rulings (grade_id);
CREATE INDEX sources_by_judgement ON judgement_sources (judgement_id);
CREATE INDEX audit_by_grade ON audit (grade_id)
        ;
PRAGMA writable_schema=OFF;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',14);
INSERT INTO "sqlite_sequence" VALUES('replies',3);
INSERT INTO "sqlite_sequence" VALUES('grades',3);
COMMIT;
CREATE VIRTUAL TABLE passage_terms USING fts5(terms, tokenize = 'porter unicode61 remove_diacritics 2');
