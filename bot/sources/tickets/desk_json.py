"""Reading the JSON records of Zendesk, Intercom and Freshdesk into pieces of tickets."""

import re
from collections.abc import Callable, Iterator

from bot.core import Json
from bot.sources.tickets.pieces import Comment, CommentKind, Participant, TicketPiece
from bot.sources.tickets.tables import transcript_comments

Reader = Callable[[Json], TicketPiece]

# The keys under which an export or an API holds a list of records.
LISTS = ("tickets", "conversations", "results", "data", "users", "audits", "ticket_events", "satisfaction_ratings")
_ZENDESK_ROLES: dict[str, CommentKind] = {"end-user": "customer", "agent": "agent", "admin": "agent", "bot": "bot"}
_ZENDESK_CHATS = ("chat", "chat_transcript", "native_messaging")
_INTERCOM_ROLES: dict[str, CommentKind] = {
    "user": "customer",
    "lead": "customer",
    "contact": "customer",
    "admin": "agent",
}
# The sources of a note about the ticket itself, a customer's rating, and mail to and from a third party.
_FRESHDESK_AUTOMATIC = (4, 6, 8)
_FRESHDESK_OUTBOUND = 10
# Intercom gives only this many of a conversation's latest parts, and Freshdesk embeds only the first ten notes.
INTERCOM_MOST_PARTS = 500
_FRESHDESK_EMBEDDED_NOTES = 10


def _file_names(message: Json) -> list[str]:
    return [str(file.get("file_name") or file.get("name") or "file") for file in message.get("attachments") or []]


def _is_yes(value: object) -> bool:
    return str(value).lower() in ("true", "1")


def _zendesk_user(user: Json) -> Participant:
    role = user.get("role")
    kind = _ZENDESK_ROLES.get(str(role.get("name") if isinstance(role, dict) else role))
    return Participant(id=user.get("id"), name=user.get("name"), email=user.get("email"), kind=kind)


def _person_under(record: Json, key: str) -> Participant | None:
    """Return the person under this key. An account's export describes them, whereas the API gives only their id."""
    if isinstance(record.get(key), dict):
        return _zendesk_user({"id": record.get(f"{key}_id")} | record[key])
    return Participant(id=record[f"{key}_id"]) if record.get(f"{key}_id") is not None else None


def _zendesk_comments(comment: Json, ticket: Json) -> list[Comment]:
    """Read one Zendesk comment, which gives several if it is a chat's transcript."""
    if "error" in comment:
        raise ValueError(f"Zendesk left out its comments ({comment['error']})")
    author = _person_under(comment, "author") or Participant()
    via = comment.get("via") or {}
    via = via if isinstance(via, dict) else {"channel": via}
    channel = str(via.get("channel")).lower()
    cause = (via.get("source") or {}).get("rel")
    is_from_system = author.id == "-1" or channel in ("rule", "system")
    plain = comment.get("body") or comment.get("plain_body") or ""
    html = comment.get("html_body")
    kind: CommentKind | None = None
    if not _is_yes(comment.get("public", True)):
        kind = "note"
    elif channel in _ZENDESK_CHATS and re.search(r"^\(\d\d:\d\d", plain, re.MULTILINE):
        people = (_person_under(ticket, key) for key in ("requester", "assignee"))
        chat = transcript_comments(plain, *people)
        return [line.model_copy(update={"time": line.time or comment.get("created_at")}) for line in chat]
    elif channel.startswith("answer_bot"):
        kind = "bot"
    elif is_from_system or cause == "merge" or comment.get("type") == "VoiceComment":
        kind = "automatic"
    # Besides the requester and those in copy, a stranger can write on a ticket only by mail.
    likely: CommentKind = "customer" if channel in ("email", "mail") else "agent"
    body = {"text": html or plain, "is_html": bool(html), "files": _file_names(comment), "id": comment.get("id")}
    return [Comment(author=author, kind=kind, likely=likely, time=comment.get("created_at"), **body)]


def _zendesk_ticket(ticket: Json) -> TicketPiece:
    comments = ticket.get("comments")
    rating = ticket.get("satisfaction_rating")
    address = re.match(r"https://[^/]+(?=/api/v2/tickets/)", ticket.get("url") or "")
    copied = [*(ticket.get("email_cc_ids") or []), *(ticket.get("collaborator_ids") or [])]
    return TicketPiece(
        desk="zendesk",
        id=ticket["id"],
        subject=ticket.get("subject"),
        time=ticket.get("created_at"),
        link=f"{address[0]}/agent/tickets/{ticket['id']}" if address else None,
        rating=rating.get("score") if isinstance(rating, dict) else rating,
        requester=_person_under(ticket, "requester"),
        assignee=_person_under(ticket, "assignee"),
        others=[
            *filter(None, [_person_under(ticket, "submitter")]),
            *(Participant(id=follower, kind="agent") for follower in ticket.get("follower_ids") or []),
        ],
        copied=[*copied, *(person["id"] for person in ticket.get("collaborator") or [])],
        comments=[] if comments is None else [c for raw in comments for c in _zendesk_comments(raw, ticket)],
        is_deleted=ticket.get("status") == "deleted",
        whole_at=ticket.get("updated_at") if comments else None,
    )


def _zendesk_audit(audit: Json) -> TicketPiece:
    """Read a Zendesk audit or ticket event, in which comments and a new ticket's fields all come as events."""
    events = audit.get("events") or audit.get("child_events") or []
    shared = {key: audit.get(key) for key in ("created_at", "via")}
    fields = {event["field_name"]: event.get("value") for event in events if event.get("type") == "Create"}
    # A ticket event has the fields as keys.
    for event in events:
        fields |= {key: event[key] for key in ("requester_id", "assignee_id", "subject") if event.get(key)}
    comments = [shared | event for event in events if "Comment" in (event.get("type"), event.get("event_type"))]
    for event in events:
        if event.get("type") == "CommentPrivacyChange" and not event.get("public"):
            comments.append({"id": event["comment_id"], "public": False, "body": "…"})
    return _zendesk_ticket(fields | {"id": audit["ticket_id"], "comments": comments})


def _intercom_comment(part: Json, time: object) -> Comment:
    author = part.get("author") or {}
    kind = _INTERCOM_ROLES.get(str(author.get("type")), "automatic")
    if str(part.get("part_type")).startswith("note"):
        kind = "note"
    elif author.get("from_ai_agent") or author.get("is_ai_answer"):
        kind = "bot"
    elif kind != "customer" and part.get("delivered_as") in ("automated", "campaigns_initiated"):
        kind = "automatic"
    elif part.get("part_type") in ("quick_reply", "conversation_rating_remark_added", "conversation_summary"):
        kind = "customer" if kind == "customer" and part["part_type"] == "quick_reply" else "automatic"
    person = Participant(id=author.get("id"), name=author.get("name"), email=author.get("email"))
    text = "" if part.get("redacted") else part.get("body") or ""
    return Comment(author=person, kind=kind, time=part.get("created_at") or time, text=text, files=_file_names(part))


def _intercom_ticket(conversation: Json) -> TicketPiece:
    # An older version of the API has the first message under another name.
    source = conversation.get("source") or conversation.get("conversation_message") or {}
    parts = conversation.get("conversation_parts")
    parts = parts.get("conversation_parts") if isinstance(parts, dict) else parts
    return TicketPiece(
        desk="intercom",
        id=conversation["id"],
        subject=source.get("subject") or conversation.get("title"),
        time=conversation.get("created_at"),
        rating=(conversation.get("conversation_rating") or {}).get("rating"),
        opening=_intercom_comment(source, conversation.get("created_at")),
        comments=[] if parts is None else [_intercom_comment(part, None) for part in parts],
        whole_at=conversation.get("updated_at") if parts and len(parts) < INTERCOM_MOST_PARTS else None,
    )


def _freshdesk_comment(note: Json) -> Comment:
    if note.get("deleted"):
        return Comment(time=note.get("created_at"))
    is_incoming = _is_yes(note.get("incoming"))
    kind: CommentKind = "customer" if is_incoming else "agent"
    if _is_yes(note.get("private")):
        kind = "note"
    elif _is_yes(note.get("auto_response")) or note.get("automation_id") or note.get("source") in _FRESHDESK_AUTOMATIC:
        kind = "automatic"
    # An agent's mail comes from the desk's shared address.
    author = Participant(id=note.get("user_id"), email=note.get("from_email") if is_incoming else None)
    text = note.get("body_html") or note.get("body") or note.get("body_text") or ""
    return Comment(author=author, kind=kind, time=note.get("created_at"), text=text, files=_file_names(note))


def _freshdesk_rating(ticket: Json) -> str | None:
    """Return the ticket's last rating, from 1 to 5. Freshdesk counts from -103 to 103, with 100 for neutral."""
    rating = ticket.get("satisfaction_ratings") or ticket.get("satisfaction_rating") or {}
    if isinstance(rating, list):
        rating = rating[-1]
    if isinstance(rating, dict):
        rating = (rating.get("ratings") or {}).get("default_question")
    return {103: "5", 102: "4", 101: "4", 100: "3", -101: "2", -102: "2", -103: "1"}.get(rating or 0)


def _freshdesk_ticket(ticket: Json) -> TicketPiece:
    notes = ticket.get("conversations", ticket.get("notes"))
    requester = _person_under(ticket, "requester") or Participant()
    responder = _person_under(ticket, "responder") or Participant()
    opening = Comment(
        author=requester,
        kind="automatic" if ticket.get("source") == _FRESHDESK_OUTBOUND else "customer",
        time=ticket.get("created_at"),
        text=ticket.get("description_html") or ticket.get("description") or ticket.get("description_text") or "",
        files=_file_names(ticket),
    )
    return TicketPiece(
        desk="freshdesk",
        id=ticket.get("display_id") or ticket["id"],
        subject=ticket.get("subject"),
        time=ticket.get("created_at"),
        rating=_freshdesk_rating(ticket),
        requester=requester if requester.labels else None,
        assignee=responder.model_copy(update={"name": responder.name or ticket.get("responder_name")}),
        opening=opening if opening.text else None,
        comments=[] if notes is None else [_freshdesk_comment(note) for note in notes],
        is_deleted=bool(ticket.get("deleted") or ticket.get("spam")),
        whole_at=ticket.get("updated_at") if notes and len(notes) != _FRESHDESK_EMBEDDED_NOTES else None,
    )


def reader_for(record: Json) -> Reader | None:
    """Return the function that reads this record, going by the keys that only one help desk has."""
    keys = record.keys()
    if keys & {"conversation_parts", "conversation_message"} or record.get("type") == "conversation":
        return _intercom_ticket
    if {"ticket_id", "incoming"} <= keys and keys & {"body_text", "user_id"}:
        return lambda note: _freshdesk_ticket({"id": note["ticket_id"], "conversations": [note]})
    if {"ticket_id", "ratings"} <= keys:
        return lambda rating: _freshdesk_ticket({"id": rating["ticket_id"], "satisfaction_rating": rating})
    if {"ticket_id", "score"} <= keys:
        return lambda rating: _zendesk_ticket({"id": rating["ticket_id"], "satisfaction_rating": rating})
    if keys & {"conversations", "description_text", "responder_id", "display_id"}:
        return _freshdesk_ticket
    if "ticket_id" in keys and keys & {"events", "child_events"}:
        return _zendesk_audit
    return _zendesk_ticket if keys & {"comments", "requester_id", "submitter_id", "submitter"} else None


def listed_person(record: Json) -> tuple[str, Participant] | None:
    """Return the help desk and the person, if the record is from Zendesk's list of users or Freshdesk's of agents."""
    is_freshdesks = isinstance(record.get("contact"), dict)
    if "id" not in record or not (is_freshdesks or {"name", "role"} <= record.keys()):
        return None
    fields = record["contact"] | {"id": record["id"]} if is_freshdesks else record
    plain = {
        key: value if isinstance(value, dict) and key == "role" else str(value or "") for key, value in fields.items()
    }
    desk = "freshdesk" if is_freshdesks else "zendesk"
    return desk, _zendesk_user(plain)


def unwrapped(value: object) -> Iterator[object]:
    """Yield the records inside an API's response, which may have the comments and the people beside the ticket."""
    if not isinstance(value, dict) or value.keys() & {"id", "ticket_id", "display_id"}:
        yield value
    elif isinstance(ticket := value.get("ticket") or value.get("helpdesk_ticket"), dict):
        yield from value.get("users") or []
        yield ticket | {key: value[key] for key in ("comments", "conversations") if key in value}
    elif value.get("comments") and isinstance(value["comments"], list) and isinstance(value["comments"][0], dict):
        # One ticket's comments do not say which ticket that is.
        yield from value.get("users") or []
        first = value["comments"][0]
        yield value | {"id": f"with comment {first.get('id')}", "requester_id": first.get("author_id")}
    elif lists := [value[key] for key in LISTS if isinstance(value.get(key), list)]:
        for records in lists:
            for record in records:
                yield from unwrapped(record)
    else:
        yield value
