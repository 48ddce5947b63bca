"""The JSON of Zendesk, Intercom and Freshdesk."""

import re
from collections.abc import Callable, Iterator

from bot.conversations.tickets.pieces import Comment, CommentKind, Participant, TicketPiece
from bot.conversations.tickets.tables import transcript_comments
from bot.core import Json

Reader = Callable[[Json], TicketPiece]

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
_FRESHDESK_NOT_SAID = (4, 6, 8)
_FRESHDESK_OUTBOUND = 10


def _files(message: Json) -> list[str]:
    return [str(file.get("file_name") or file.get("name") or "file") for file in message.get("attachments") or []]


def _is_yes(value: object) -> bool:
    return str(value).lower() in ("true", "1")


def zendesk_user(user: Json) -> Participant:
    role = user.get("role")
    kind = _ZENDESK_ROLES.get(str(role.get("name") if isinstance(role, dict) else role))
    return Participant(id=user.get("id"), name=user.get("name"), email=user.get("email"), kind=kind)


def _zendesk_person(record: Json, key: str) -> Participant | None:
    """An account's export has the person, and the API only their id."""
    if isinstance(record.get(key), dict):
        return zendesk_user({"id": record.get(f"{key}_id")} | record[key])
    return Participant(id=record[f"{key}_id"]) if record.get(f"{key}_id") is not None else None


def _zendesk_comments(comment: Json, ticket: Json) -> list[Comment]:
    if "error" in comment:
        raise ValueError(f"Zendesk left out its comments ({comment['error']})")
    via, author = comment.get("via") or {}, _zendesk_person(comment, "author") or Participant()
    via = via if isinstance(via, dict) else {"channel": via}
    channel, cause = str(via.get("channel")).lower(), (via.get("source") or {}).get("rel")
    plain, html = comment.get("body") or comment.get("plain_body") or "", comment.get("html_body")
    kind: CommentKind | None = None
    if not _is_yes(comment.get("public", True)):
        kind = "note"
    elif channel in _ZENDESK_CHATS and re.search(r"^\(\d\d:\d\d", plain, re.MULTILINE):
        people = (_zendesk_person(ticket, key) for key in ("requester", "assignee"))
        chat = transcript_comments(plain, *people)
        return [line.model_copy(update={"time": line.time or comment.get("created_at")}) for line in chat]
    elif channel.startswith("answer_bot"):
        kind = "bot"
    elif (
        author.id == "-1" or channel in ("rule", "system") or cause == "merge" or comment.get("type") == "VoiceComment"
    ):
        kind = "automatic"
    # Besides the requester and those in copy, a stranger can write on a ticket only by mail.
    likely: CommentKind = "customer" if channel in ("email", "mail") else "agent"
    body = {"text": html or plain, "is_html": bool(html), "files": _files(comment), "id": comment.get("id")}
    return [Comment(author=author, kind=kind, likely=likely, time=comment.get("created_at"), **body)]


def _zendesk(ticket: Json) -> TicketPiece:
    listed = ticket.get("comments")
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
        requester=_zendesk_person(ticket, "requester"),
        assignee=_zendesk_person(ticket, "assignee"),
        others=[
            *filter(None, [_zendesk_person(ticket, "submitter")]),
            *(Participant(id=follower, kind="agent") for follower in ticket.get("follower_ids") or []),
        ],
        copied=[*copied, *(person["id"] for person in ticket.get("collaborator") or [])],
        comments=[] if listed is None else [one for raw in listed for one in _zendesk_comments(raw, ticket)],
        is_deleted=ticket.get("status") == "deleted",
    )


def _zendesk_audit(audit: Json) -> TicketPiece:
    """Or a ticket event. A new ticket's fields come as events too."""
    events = audit.get("events") or audit.get("child_events") or []
    shared = {key: audit.get(key) for key in ("created_at", "via")}
    fields = {event["field_name"]: event.get("value") for event in events if event.get("type") == "Create"}
    # A ticket event has them as keys.
    fields |= {
        key: event[key] for event in events for key in ("requester_id", "assignee_id", "subject") if event.get(key)
    }
    comments = [shared | event for event in events if "Comment" in (event.get("type"), event.get("event_type"))]
    made_private = (
        event for event in events if event.get("type") == "CommentPrivacyChange" and not event.get("public")
    )
    comments += [{"id": event["comment_id"], "public": False, "body": "…"} for event in made_private]
    return _zendesk(fields | {"id": audit["ticket_id"], "comments": comments})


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
    return Comment(author=person, kind=kind, time=part.get("created_at") or time, text=text, files=_files(part))


def _intercom(conversation: Json) -> TicketPiece:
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
    )


def _freshdesk_comment(note: Json) -> Comment:
    is_incoming = _is_yes(note.get("incoming"))
    kind: CommentKind = "customer" if is_incoming else "agent"
    if _is_yes(note.get("private")):
        kind = "note"
    elif _is_yes(note.get("auto_response")) or note.get("automation_id") or note.get("source") in _FRESHDESK_NOT_SAID:
        kind = "automatic"
    # An agent's mail comes from the desk's shared address.
    author = Participant(id=note.get("user_id"), email=note.get("from_email") if is_incoming else None)
    text = note.get("body_html") or note.get("body") or note.get("body_text") or ""
    return Comment(author=author, kind=kind, time=note.get("created_at"), text=text, files=_files(note))


def _freshdesk_rating(ticket: Json) -> str | None:
    """Freshdesk counts from -103 to 103, with 100 for neutral."""
    found = ticket.get("satisfaction_ratings") or ticket.get("satisfaction_rating") or {}
    found = found[-1] if isinstance(found, list) else found
    rating = (found.get("ratings") or {}).get("default_question") if isinstance(found, dict) else found
    return {103: "5", 102: "4", 101: "4", 100: "3", -101: "2", -102: "2", -103: "1"}.get(rating or 0)


def _freshdesk(ticket: Json) -> TicketPiece:
    notes = ticket.get("conversations", ticket.get("notes"))
    requester = _zendesk_person(ticket, "requester") or Participant()
    responder = _zendesk_person(ticket, "responder") or Participant()
    opening = Comment(
        author=requester,
        kind="automatic" if ticket.get("source") == _FRESHDESK_OUTBOUND else "customer",
        time=ticket.get("created_at"),
        text=ticket.get("description_html") or ticket.get("description") or ticket.get("description_text") or "",
        files=_files(ticket),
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
        comments=[] if notes is None else [_freshdesk_comment(note) for note in notes if not note.get("deleted")],
        is_deleted=bool(ticket.get("deleted") or ticket.get("spam")),
    )


def reader_for(record: Json) -> Reader | None:
    """By the keys that only one help desk has."""
    keys = record.keys()
    if keys & {"conversation_parts", "conversation_message"} or record.get("type") == "conversation":
        return _intercom
    if {"ticket_id", "incoming"} <= keys and keys & {"body_text", "user_id"}:
        return lambda note: _freshdesk({"id": note["ticket_id"], "conversations": [note]})
    if {"ticket_id", "ratings"} <= keys:
        return lambda rating: _freshdesk({"id": rating["ticket_id"], "satisfaction_rating": rating})
    if {"ticket_id", "score"} <= keys:
        return lambda rating: _zendesk({"id": rating["ticket_id"], "satisfaction_rating": rating})
    if keys & {"conversations", "description_text", "responder_id", "display_id"}:
        return _freshdesk
    if "ticket_id" in keys and keys & {"events", "child_events"}:
        return _zendesk_audit
    return _zendesk if keys & {"comments", "requester_id", "submitter_id", "submitter"} else None


def listed_person(record: Json) -> tuple[str, Participant] | None:
    """From Zendesk's list of users, or Freshdesk's of agents."""
    is_freshdesks = isinstance(record.get("contact"), dict)
    if "id" not in record or not (is_freshdesks or {"name", "role"} <= record.keys()):
        return None
    fields = record["contact"] | {"id": record["id"]} if is_freshdesks else record
    plain = {
        key: value if isinstance(value, dict) and key == "role" else str(value or "") for key, value in fields.items()
    }
    return "freshdesk" if is_freshdesks else "zendesk", zendesk_user(plain)


def unwrapped(value: object) -> Iterator[object]:
    """An answer of an API wraps its records, and may have the comments and the people beside the ticket."""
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
        yield from (inner for records in lists for record in records for inner in unwrapped(record))
    else:
        yield value
