"""One ticket in each help desk's format, as its documentation describes it. The tickets are model-written.

A ticket is a number and its messages, each a time, who wrote it and its text. `who` is a key of PEOPLE, or "note".
"""

import csv
import io
import json

PEOPLE = {"maria": (5, "Maria"), "tom": (7, "Tom"), "ann": (8, "Ann"), "note": (7, "Tom"), "auto": (-1, "System")}


def zendesk(number, messages, **more):
    def person(who):
        return {"id": PEOPLE[who][0], "name": PEOPLE[who][1], "email": f"{who}@example.com"}

    comments = [
        {
            "author_id": PEOPLE[who][0],
            "public": who != "note",
            "body": text,
            "html_body": f'<div class="zd-comment"><p>{text}</p></div>',
            "created_at": f"{at:%Y-%m-%dT%H:%M:%SZ}",
        }
        for at, who, text in messages
    ]
    address = f"https://acme.example.com/api/v2/tickets/{number}.json"
    people = {"requester": person("maria"), "assignee": person("tom")}
    return {"id": number, "url": address, "status": "solved", **people, "comments": comments} | more


def intercom(number, messages, **more):
    def part(at, who, text):
        kind = {"maria": "user", "auto": "bot"}.get(who, "admin")
        author = {"type": kind, "id": str(PEOPLE[who][0]), "name": PEOPLE[who][1], "email": f"{who}@example.com"}
        part_type = {"note": "note", "ann": "close"}.get(who, "comment")
        return {"part_type": part_type, "body": f"<p>{text}</p>", "created_at": int(at.timestamp()), "author": author}

    first, *rest = (part(*message) for message in messages)
    parts = {"conversation_parts": [*rest, {"part_type": "assignment", "body": None, "author": {"type": "admin"}}]}
    start = {"type": "conversation", "id": str(number), "created_at": first.pop("created_at")}
    return start | {"source": first, "conversation_parts": parts} | more


def freshdesk(number, messages, **more):
    (asked_at, _, question), *rest = messages
    notes = [
        {
            "body": f"<div>{text}</div>",
            "incoming": who == "maria",
            "private": who == "note",
            "auto_response": who == "auto",
            "user_id": PEOPLE[who][0],
            "created_at": at.isoformat(),
        }
        for at, who, text in rest
    ]
    opening = {"description": f"<div>{question}</div>", "created_at": asked_at.isoformat()}
    requester = {"id": 5, "name": "Maria", "email": "maria@example.com"}
    return {"id": number, **opening, "requester": requester, "responder_id": 7, "conversations": notes} | more


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def message_rows(number, messages):
    roles = {"maria": "end-user", "auto": "system"}
    return [
        [number, f"{at:%Y-%m-%d %H:%M}", PEOPLE[who][1], roles.get(who, "agent"), who != "note", text]
        for at, who, text in messages
    ]


MESSAGE_HEADER = ["Ticket ID", "Created at", "Author", "Author role", "Public", "Body"]


def transcript(messages):
    roles = {"maria": "customer", "note": "internal note", "auto": "system"}
    return "\n".join(
        f"[{at:%Y-%m-%d %H:%M}] {PEOPLE[who][1]} ({roles.get(who, 'agent')}): {text}" for at, who, text in messages
    )


# Each takes the tickets' messages by their numbers, and gives a file's name and text.
EXPORTS = {
    "zendesk": lambda tickets: ("a.json", "".join(json.dumps(zendesk(*one)) + "\n" for one in tickets.items())),
    "intercom": lambda tickets: ("b.json", json.dumps({"conversations": [intercom(*one) for one in tickets.items()]})),
    "freshdesk": lambda tickets: ("c.json", json.dumps([freshdesk(*one) for one in tickets.items()], indent=1)),
    "messages": lambda tickets: (
        "d.csv",
        as_csv(
            MESSAGE_HEADER, sorted((row for one in tickets.items() for row in message_rows(*one)), key=lambda r: r[1])
        ),
    ),
    "transcripts": lambda tickets: (
        "e.csv",
        as_csv(["Conversation ID", "Transcript"], [[number, transcript(one)] for number, one in tickets.items()]),
    ),
}
