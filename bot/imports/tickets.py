"""A help desk's tickets into tasks, by the same rules as Slack's threads."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from bot.conversations.cases import FileAccess, task_of
from bot.conversations.conversation import Message
from bot.conversations.pairing import Exchange, exchanges
from bot.conversations.tickets.export import TicketExport
from bot.conversations.tickets.pieces import Participant
from bot.conversations.tickets.ticket import Ticket, TicketReader
from bot.core.errors import InputError
from bot.core.identifiers import desk_channel, falls_in_sample, hashed_contact
from bot.core.logged_grade import Reply
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.files.columns import Columns
from bot.files.encoding import Decoder
from bot.files.opening import seekable
from bot.files.records import read_records
from bot.imports import ReplyFilter, imported
from bot.store import grades, help_desks, removed_messages
from bot.store.database import Store

_MAPPING = Columns(
    {
        "agent": ("agent id", "email", "agent email", "desk id", "name", "agent name"),
        "name": ("agent name",),
        "slack": ("slack id", "slack user id", "slack user", "slack member id", "member id", "user id"),
    },
    required=["agent", "slack"],
    first_wins=True,
)
_FORMATS = ("zendesk", "intercom", "freshdesk", "tickets")
_NOBODY = hashed_contact("")


@dataclass(frozen=True)
class DeskOptions:
    """`accounts` maps an agent's name, address or id to their Slack id. `link` has `{id}` where a ticket's goes."""

    desk: str | None = None
    link: str | None = None
    accounts: Mapping[str, str] = field(default_factory=dict)
    with_bots: bool = False


def read_accounts(given: Sequence[str], decoder: Decoder) -> dict[str, str]:
    """Each is AGENT=SLACK_ID, or a table of them."""
    pairs = [(agent, user) for agent, mark, user in (one.rpartition("=") for one in given) if mark]
    for file in (one for one in given if "=" not in one):
        with seekable(file) as stream:
            for record in read_records(stream, file, _MAPPING, decoder):
                if isinstance(record.fields, InputError):
                    raise InputError(f"{file}, {record.place}: {record.fields}")
                pairs.append(
                    (
                        str(record.fields.get("agent") or record.fields.get("name", "")),
                        str(record.fields.get("slack", "")),
                    )
                )
    accounts = {agent.strip().casefold(): user.strip(" <@>") for agent, user in pairs if agent.strip() and user.strip()}
    if given and not accounts:
        raise InputError("--map matches nobody; give AGENT=SLACK_ID, or a table with the columns agent and slack.")
    for agent, user in accounts.items():
        if not re.fullmatch(r"[UW][A-Z0-9]+", user):
            raise InputError(f"{user}, given for {agent}, is no Slack member id; copy it from their profile in Slack.")
    return accounts


class TicketImport:
    """`unmatched` are the graded agents who have no Slack account."""

    def __init__(
        self, export: TicketExport, reply_filter: ReplyFilter, options: DeskOptions, store: Store | None, now: float
    ) -> None:
        self._export, self._reply_filter, self._options, self._store = export, reply_filter, options, store
        self._wanted = {agent.casefold() for agent in reply_filter.agents}
        known = {name.casefold() for name in help_desks.names(store).values()} if store else set()
        self.reader = TicketReader(export, {*self._wanted, *options.accounts, *known}, now)
        self._accounts = help_desks.slack_accounts(store) if store else {}
        self._noted: set[tuple[str, str | None]] = set()
        self.unmatched: dict[str, str] = {}
        self.unused_labels = set(options.accounts)
        self.unused_agents = set(self._wanted)
        self.lacks_links = False

    def _tickets(self) -> Iterator[Ticket]:
        for piece in self._export:
            try:
                yield self.reader.read(piece, self._options.desk or piece.desk)
            except (ValueError, InputError) as error:
                self._export.damaged(f"Ticket {piece.id}", error)

    def _account(self, name: str, person: Participant) -> str | None:
        # An id or address says more than a name, which two people may share.
        for label in (name, person.id, person.email, person.name):
            if account := self._options.accounts.get((label or "").casefold()):
                self.unused_labels -= {name, *person.labels}
                self._accounts[name] = account
                break
        return self._accounts.get(name)

    def _sources(self, ticket: Ticket, messages: Sequence[Message]) -> dict[tuple[str, str], str]:
        """The log finds a person's words by each message's time and author. Here an author has several ids."""
        found: dict[tuple[str, str], str] = {}
        for message in messages:
            person, name = ticket.people[message.author], message.author
            labels = filter(None, [person.email, person.id and f"{ticket.desk}:{person.id}"])
            for author in dict.fromkeys([name, self._accounts.get(name), *map(hashed_contact, labels)]):
                if author and author != _NOBODY:
                    # With no date, it is taken to be from before any erasure.
                    found[f"{int(message.at) * ticket.is_dated}.{len(found):06}", author] = message.id
        return found

    def _key(self, ticket: Ticket, first: Message) -> str:
        """Without the format, so that a table and JSON agree. A desk that the operator named has keys of its own."""
        desk = "" if ticket.desk in _FORMATS else ticket.desk
        return f"ticket:{desk}:{ticket.conversation.id}:{first.id}"

    def _record(self, ticket: Ticket, exchange: Exchange) -> Reply:
        first, number = exchange.reply[0], ticket.conversation.id
        link = self._options.link.replace("{id}", quote(number, safe="")) if self._options.link else ticket.link
        asker = exchange.question[0].author
        return Reply(
            key=self._key(ticket, first),
            label=f"ticket {number}",
            channel=desk_channel(ticket.desk),
            thread_ts=number,
            permalink=link,
            agent=self._account(first.author, ticket.people[first.author]) or first.author,
            customer=None if asker == _NOBODY else asker,
            replied_at=first.at,
            message_count=len(exchange.reply),
            sources=tuple(self._sources(ticket, [*exchange.earlier, *exchange.reply])),
            satisfaction=ticket.satisfaction,
        )

    def _without_erased(self, ticket: Ticket, exchange: Exchange, reply: Reply) -> Exchange | None:
        if self._store and help_desks.was_erased(self._store, reply.key):
            return None
        if not (erased := removed_messages.removed_sources(self._store, reply) if self._store else set()):
            return exchange
        sources = self._sources(ticket, [*exchange.earlier, *exchange.reply])
        kept = exchange.without({message for (ts, _), message in sources.items() if ts in erased})
        return kept if kept.question and len(kept.reply) == len(exchange.reply) else None

    def _is_chosen(self, ticket: Ticket, exchange: Exchange) -> bool:
        first, reply_filter = exchange.reply[0], self._reply_filter
        labels = {first.author, *ticket.people[first.author].labels}
        labels.add((self._account(first.author, ticket.people[first.author]) or "").casefold())
        is_in_sample = falls_in_sample(self._key(ticket, first), reply_filter.percent)
        self.unused_agents -= labels
        if first.at < reply_filter.since or not is_in_sample or (self._wanted and not labels & self._wanted):
            return False
        if not exchange.question:
            self._export.skipped["messages that answer no question"] += 1
        elif first.author in ticket.bots and not (self._options.with_bots or self._wanted):
            self._export.skipped["replies of answer bots (see --bots)"] += 1
        else:
            return True
        return False

    def _note_agent(self, store: Store, ticket: Ticket, name: str) -> None:
        person = ticket.people[name]
        if (name, person.name) not in self._noted:
            self._noted.add((name, person.name))
            row = {"id": name, "name": person.name, "address": person.email and hashed_contact(person.email)}
            help_desks.note_agent(store, row | {"slack_id": self._accounts.get(name)}, desk_channel(ticket.desk))

    def tasks(self, rubric: Rubric, *, is_dry_run: bool, names_agents: bool) -> Iterator[Task]:
        """A reply that has its grade is graded again only if it has grown, or the rubric is another."""
        store, skipped = self._store, self._export.skipped
        for ticket in self._tickets():
            for whole in (one for one in exchanges(ticket.conversation) if self._is_chosen(ticket, one)):
                reply = self._record(ticket, whole)
                if not (exchange := self._without_erased(ticket, whole, reply)):
                    skipped["erased replies"] += 1
                    continue
                if exchange is not whole:
                    reply = self._record(ticket, exchange)
                name = exchange.reply[0].author
                is_bot = name in ticket.bots
                self.lacks_links |= not reply.permalink
                if names_agents and not is_bot and name not in self._accounts:
                    self.unmatched[name] = ticket.people[name].name or name
                known = grades.current(store, reply.key) if store else None
                if store and not is_dry_run:
                    if names_agents:
                        self._note_agent(store, ticket, name)
                    if known:
                        help_desks.update_ticket(store, reply)
                is_same = (
                    known
                    and known.reply.message_count >= reply.message_count
                    and known.rubric.version == rubric.version
                )
                if known and (is_same or known.review.revision or not known.has_text):
                    skipped["replies already graded"] += 1
                else:
                    # Like a case file's, a bot's grades are logged and count in no figure.
                    task = task_of(ticket.conversation, exchange, FileAccess())
                    yield imported(task, reply, origin="file" if is_bot else "imported")
