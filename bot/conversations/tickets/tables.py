"""Tickets in a table: one row a message, or one row a ticket with its transcript."""

import re
from collections.abc import Mapping

from bot.conversations.tickets.mail import without_html
from bot.conversations.tickets.ticket import Comment, Kind, Person, Piece
from bot.core.errors import InputError
from bot.core.records import fingerprint
from bot.core.text import shorten
from bot.files.columns import Columns, plain_name

DESK = "tickets"
WHICH_EXPORT = (
    "Ask for one with the messages: in Zendesk the full JSON export and not the CSV, "
    "in Intercom conversations with their parts, and in Freshdesk tickets with their conversations"
)
_TRANSCRIPTS = ("transcript", "chat transcript", "conversation transcript", "chat log", "聊天记录", "对话记录")
# Where a table has two of a key's names, the earlier one is read.
_ALIASES = {
    "ticket": (
        *("ticket id", "ticket number", "ticket no", "conversation id", "case id", "case number", "chat id"),
        *("thread id", "工单号", "工单id", "会话id", "id"),
    ),
    "text": (
        *("body", "message", "message text", "message body", "comment", "comment body", "comment text", "body text"),
        *("plain body", "html body", "content", "内容", "消息", "消息内容", *_TRANSCRIPTS, "conversation", "messages"),
    ),
    "transcript": (*_TRANSCRIPTS, "conversation", "messages"),
    "author": (
        "author name",
        "sender",
        "sender name",
        "from",
        "speaker",
        "author email",
        "author id",
        "发送人",
        "发送者",
    ),
    "email": ("author email", "sender email", "from email"),
    "role": ("author role", "author type", "sender type", "sender role", "user type", "direction", "角色"),
    "public": ("is public", "comment public", "visibility", "是否公开"),
    "private": ("is private", "internal", "is internal", "internal note", "is note"),
    "type": ("message type", "part type", "comment type", "类型"),
    "time": (
        *("comment created at", "message created at", "sent at", "timestamp", "created at", "created", "created time"),
        *("datetime", "date", "started at", "发送时间", "时间", "创建时间"),
    ),
    "date": ("日期",),
    "subject": ("title", "主题"),
    "link": ("ticket url", "ticket link", "conversation url", "url", "链接"),
    "rating": ("satisfaction", "satisfaction score", "satisfaction rating", "csat", "conversation rating", "满意度"),
    "agent": ("agent name", "assignee", "teammate", "agent email", "客服", "坐席"),
    "customer": ("customer email", "requester email", "requester", "customer name", "contact", "客户"),
}
_LABELS: dict[Kind, str] = {
    "customer": "customer enduser user lead contact requester visitor client inbound incoming 客户 用户 访客",
    "agent": "agent admin teammate staff support lightagent assistant outbound outgoing 客服 坐席",
    "bot": "bot ai aiagent answerbot chatbot fin 机器人",
    "automatic": "system automation automated automatic auto autoreply autoresponse trigger workflow 系统 自动回复",
    "note": "note internal private internalnote privatenote 备注 内部备注",
}
_KINDS = {label: kind for kind, labels in _LABELS.items() for label in labels.split()}
_YES, _NO = ("true", "yes", "y", "1", "10", "是"), ("false", "no", "n", "0", "00", "否")
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?"
_STAMP = rf"(?:(?:\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|[A-Z][a-z]{{2,8}} \d{{1,2}}, \d{{4}}),?[ T])?{_CLOCK}"
# As in "[2026-12-01 10:00] Tom (agent): …", "10:00 AM | Tom: …" and "Tom [10:00]: …".
_TURN = re.compile(
    rf"[\[(]?(?P<before>{_STAMP})?[\])]?[ |-]{{0,3}}(?P<name>[^\W\d][^:：\[(（\n]{{0,50}}?) ?"
    rf"(?:[\[(（](?P<role>[^\W\d][^\n\])）]{{0,20}})[\])）] ?)?(?:[\[(](?P<after>{_STAMP})[\])])?[:：](?!//) ?"
)
_EVENT = re.compile(rf"[\[(]?(?:{_STAMP})?[\])]? ?(\*\*\*|---) .* \1")


def columns(chosen: Mapping[str, str]) -> Columns:
    if unknown := [key for key in chosen if key not in _ALIASES]:
        raise InputError(f"--column cannot map {unknown[0]}; the keys are {', '.join(_ALIASES)}.")
    chosen = {"text": chosen["transcript"], **chosen} if "transcript" in chosen else chosen
    remedy = f"name it with --column {{key}}=NAME. If it has no messages, it cannot be graded. {WHICH_EXPORT}"
    return Columns(_ALIASES, ["text"], chosen, remedy, first_wins=True)


def _person(label: str, email: str = "") -> Person | None:
    named = re.fullmatch(r"(?:(.*?) ?<)?([^\s<>]+@[^\s<>]+)>?", label)
    name, email = (named[1], named[2]) if named else (label, email)
    return Person(name=name or None, email=email or None) if name or email else None


def _speaker(turn: re.Match[str], requester: Person | None, assignee: Person | None) -> Comment:
    name = turn["name"].strip()
    by_name, by_role = _KINDS.get(plain_name(name)), _KINDS.get(plain_name(turn["role"] or ""))
    author, kind = Person(name=None if by_name else name), by_role or by_name
    for known, role in ((requester, "customer"), (assignee, "agent")):
        if known and (by_name == role or name.casefold() in known.labels):
            return Comment(author=known, kind=kind or role)
    return Comment(author=author, kind=kind)


def transcript_comments(transcript: str, requester: Person | None, assignee: Person | None) -> list[Comment]:
    """A line such as "Order: 1234" has the form of a turn, so a speaker needs a time, a role or to be known."""
    lines = [line for line in without_html(transcript, is_html=False).split("\n") if not _EVENT.fullmatch(line.strip())]
    turns = [_TURN.match(line.strip()) for line in lines]
    is_timed = any(turn and (turn["before"] or turn["after"]) for turn in turns)
    speakers = {at: _speaker(turn, requester, assignee) for at, turn in enumerate(turns) if turn}
    sides = {speaker.kind for speaker in speakers.values()} & {"customer", "agent"}
    names = list(dict.fromkeys(one.author.name for one in speakers.values() if not one.kind))[: 2 - len(sides)]
    comments: list[Comment] = []
    for at, (line, turn) in enumerate(zip(lines, turns, strict=True)):
        stamp = (turn["before"] or turn["after"]) if turn else None
        # With no time, "Note:" is more likely a part of the reply than a word to colleagues.
        is_known = turn and turn["name"].casefold() != "note" and (speakers[at].kind or turn["name"] in names)
        if turn and (stamp if is_timed else is_known):
            time = None if re.fullmatch(_CLOCK, stamp or "0:00") else stamp
            comments.append(speakers[at].model_copy(update={"time": time, "text": line.strip()[turn.end() :]}))
        elif comments:
            comments[-1].text += f"\n{line}"
    if transcript.strip() and not comments:
        raise ValueError('its transcript has no lines such as "Customer: …" and "Agent: …"')
    return comments


def _kind(cells: Mapping[str, str]) -> Kind | None:
    """A mark that is not understood might be that of an internal note, so it is never passed over."""
    role, public, private, kind = (plain_name(cells.get(key, "")) for key in ("role", "public", "private", "type"))
    if role and role not in _KINDS:
        raise ValueError(f'the role "{shorten(cells["role"], 30)}" is not known; use customer, agent, bot or system')
    if public not in ("", "public", "external", "private", "internal", *_YES, *_NO) or private not in ("", *_YES, *_NO):
        raise ValueError("it is not clear whether a message is public; write true or false")
    is_unmarked = "public" in cells and not public and _KINDS.get(role) == "agent"
    if public in ("private", "internal", *_NO) or private in _YES or kind.startswith("note") or is_unmarked:
        return "note"
    by_type = _KINDS.get(kind)
    return by_type if by_type in ("note", "automatic") or not role else _KINDS[role]


def row_piece(fields: Mapping[str, object]) -> Piece:
    cells = {key: "" if value is None else str(value).strip() for key, value in fields.items()}

    def cell(key: str) -> str:
        return cells.get(key, "")

    requester, assignee = _person(cell("customer")), _person(cell("agent"))
    time = f"{cell('date')} {cell('time')}" if re.fullmatch(_CLOCK, cell("time")) else cell("time") or cell("date")
    is_transcript = cells.get("transcript") == cell("text") or not cells.keys() & {"author", "role", "type"}
    if not (is_transcript or cell("ticket")):
        raise ValueError("it names no ticket; map the column with --column ticket=NAME")
    if is_transcript:
        comments = transcript_comments(cell("text"), requester, assignee)
    else:
        by_name = _KINDS.get(plain_name(cell("author")))
        kind = _kind(cells) or by_name
        named = None if by_name else _person(cell("author"), cell("email"))
        author = named or {"agent": assignee, "customer": requester}.get(kind or "") or Person()
        comments = [Comment(author=author, kind=kind, time=time or None, text=cell("text"))]
    return Piece(
        desk=DESK,
        id=re.sub(r"^#|(?<=\d)\.0$", "", cell("ticket")) or fingerprint(time, cell("text")[:200])[:10],
        **{key: cell(key) or None for key in ("subject", "link", "rating")},
        time=time or None,
        requester=requester,
        assignee=assignee,
        comments=comments,
    )
