"""Turning a help desk's tickets into tasks, and matching its agents to their Slack accounts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from bot.conversations.cases import FileAccess, task_of
from bot.conversations.conversation import Message
from bot.conversations.pairing import Exchange, exchanges
from bot.core.errors import InputError
from bot.core.identifiers import desk_channel, falls_in_sample, hashed_contact
from bot.core.logged_grade import LoggedGrade, Reply
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.files.columns import Columns
from bot.files.encoding import Decoder
from bot.files.opening import seekable
from bot.files.records import read_records
from bot.grading.imports import ReplyFilter, imported
from bot.sources.tickets.export import TicketExport
from bot.sources.tickets.pieces import Participant
from bot.sources.tickets.ticket import Ticket, TicketReader
from bot.store import grades, help_desks
from bot.store import messages as removed_messages
from bot.store.database import Store

_ACCOUNT_COLUMNS = Columns(
    {
        "agent": ("agent id", "email", "agent email", "desk id", "name", "agent name"),
        "name": ("agent name",),
        "slack": ("slack id", "slack user id", "slack user", "slack member id", "member id", "user id"),
    },
    required=["agent", "slack"],
    first_wins=True,
)
_FORMATS = ("zendesk", "intercom", "freshdesk", "tickets")
# The author of a message whose customer has no address, id or name.
_NOBODY = hashed_contact("")


@dataclass(frozen=True)
class DeskOptions:
    """The operator's options for an import of tickets.

    `accounts` maps an agent's name, address or id to their Slack id. `link` has `{id}` where a ticket's id goes.
    """

    desk: str | None = None
    link: str | None = None
    accounts: Mapping[str, str] = field(default_factory=dict)
    with_bots: bool = False


def _accounts_in_table(file: str, decoder: Decoder) -> Iterator[tuple[str, str]]:
    with seekable(file) as stream:
        for record in read_records(stream, file, _ACCOUNT_COLUMNS, decoder):
            fields = record.fields
            if isinstance(fields, InputError):
                raise InputError(f"{file}, {record.place}: {fields}")
            yield str(fields.get("agent") or fields.get("name", "")), str(fields.get("slack", ""))


def read_accounts(given: Sequence[str], decoder: Decoder) -> dict[str, str]:
    """Map agents to Slack ids, from the values of `--map`. Each is AGENT=SLACK_ID, or the path of a table of them."""
    pairs = [(agent, user) for agent, equals, user in (value.rpartition("=") for value in given) if equals]
    for value in given:
        if "=" not in value:
            pairs += _accounts_in_table(value, decoder)
    accounts = {agent.strip().casefold(): user.strip(" <@>") for agent, user in pairs if agent.strip() and user.strip()}
    if given and not accounts:
        raise InputError("--map matches nobody; give AGENT=SLACK_ID, or a table with the columns agent and slack.")
    for agent, user in accounts.items():
        if not re.fullmatch(r"[UW][A-Z0-9]+", user):
            raise InputError(f"{user}, given for {agent}, is no Slack member id; copy it from their profile in Slack.")
    return accounts


class TicketImport:
    """One import of tickets. It yields the tasks, and collects what the operator should be told afterwards."""

    def __init__(
        self, export: TicketExport, reply_filter: ReplyFilter, options: DeskOptions, store: Store | None, now: float
    ) -> None:
        self._export = export
        self._reply_filter = reply_filter
        self._options = options
        self._store = store
        self._wanted_agents = {agent.casefold() for agent in reply_filter.agents}
        stored_agents = {name.casefold() for name in help_desks.names(store).values()} if store else set()
        self.reader = TicketReader(export, {*self._wanted_agents, *options.accounts, *stored_agents}, now)
        self._accounts = help_desks.slack_accounts(store) if store else {}
        self._agents_noted: set[tuple[str, str | None]] = set()
        # The names of the graded agents who have no Slack account.
        self.unmatched: dict[str, str] = {}
        # The labels given for accounts, and the wanted agents, that have matched nobody so far.
        self.unused_labels = set(options.accounts)
        self.unused_agents = set(self._wanted_agents)
        self.lacks_links = False

    def _tickets(self) -> Iterator[Ticket]:
        for piece in self._export:
            try:
                yield self.reader.read(piece, self._options.desk or piece.desk)
            except (ValueError, InputError) as error:
                self._export.note_damaged(f"Ticket {piece.id}", error)

    def _match_account(self, name: str, person: Participant) -> str | None:
        """Return an agent's Slack id, from the operator's options or else from an earlier import."""
        # An id or address says more than a name, which two people may share.
        for label in (name, person.id, person.email, person.name):
            if account := self._options.accounts.get((label or "").casefold()):
                self.unused_labels -= {name, *person.labels}
                self._accounts[name] = account
                break
        return self._accounts.get(name)

    def _sources(self, ticket: Ticket, messages: Sequence[Message]) -> dict[tuple[str, str], str]:
        """Map (timestamp, author) pairs to message ids, with a pair for each id that a message's author has.

        The database finds a person's words by such pairs when it erases them.
        """
        sources: dict[tuple[str, str], str] = {}
        for message in messages:
            name = message.author
            person = ticket.people[name]
            contacts = filter(None, [person.email, f"{ticket.desk}:{person.id}" if person.id else None])
            # With no date, a message is taken to be from before any erasure.
            seconds = int(message.at) if ticket.is_dated else 0
            for author in dict.fromkeys([name, self._accounts.get(name), *map(hashed_contact, contacts)]):
                if author and author != _NOBODY:
                    sources[f"{seconds}.{len(sources):06}", author] = message.id
        return sources

    def _key(self, ticket: Ticket, first: Message) -> str:
        """Return a reply's database key, which is the same from a table as from JSON. A named desk has its own keys."""
        desk = "" if ticket.desk in _FORMATS else ticket.desk
        return f"ticket:{desk}:{ticket.conversation.id}:{first.id}"

    def _reply_of(self, ticket: Ticket, exchange: Exchange) -> Reply:
        first = exchange.reply[0]
        number = ticket.conversation.id
        link = self._options.link.replace("{id}", quote(number, safe="")) if self._options.link else ticket.link
        asker = exchange.question[0].author
        return Reply(
            key=self._key(ticket, first),
            label=f"ticket {number}",
            channel=desk_channel(ticket.desk),
            thread_ts=number,
            permalink=link,
            agent=self._match_account(first.author, ticket.people[first.author]) or first.author,
            customer=None if asker == _NOBODY else asker,
            replied_at=first.at,
            message_count=len(exchange.reply),
            sources=tuple(self._sources(ticket, [*exchange.earlier, *exchange.reply])),
            satisfaction=ticket.satisfaction,
        )

    def _without_erased(self, ticket: Ticket, exchange: Exchange, reply: Reply) -> Exchange | None:
        """Return the exchange without erased messages, or None if it loses its question or any of its reply."""
        if self._store and help_desks.was_erased(self._store, reply.key):
            return None
        erased = removed_messages.removed_sources(self._store, reply) if self._store else set()
        if not erased:
            return exchange
        sources = self._sources(ticket, [*exchange.earlier, *exchange.reply])
        kept = exchange.without({message for (ts, _), message in sources.items() if ts in erased})
        return kept if kept.question and len(kept.reply) == len(exchange.reply) else None

    def _should_import(self, ticket: Ticket, exchange: Exchange) -> bool:
        """Whether the reply passes the filter and can be graded. One that passes and cannot is counted as skipped."""
        first = exchange.reply[0]
        person = ticket.people[first.author]
        account = self._match_account(first.author, person) or ""
        labels = {first.author, *person.labels, account.casefold()}
        self.unused_agents -= labels
        is_in_sample = falls_in_sample(self._key(ticket, first), self._reply_filter.percent)
        is_by_other_agent = self._wanted_agents and labels.isdisjoint(self._wanted_agents)
        if first.at < self._reply_filter.since or not is_in_sample or is_by_other_agent:
            return False
        if not exchange.question:
            self._export.skipped["messages that answer no question"] += 1
            return False
        if first.author in ticket.bots and not (self._options.with_bots or self._wanted_agents):
            self._export.skipped["replies of answer bots (see --bots)"] += 1
            return False
        return True

    def _note_agent(self, store: Store, ticket: Ticket, name: str) -> None:
        person = ticket.people[name]
        if (name, person.name) not in self._agents_noted:
            self._agents_noted.add((name, person.name))
            address = hashed_contact(person.email) if person.email else person.email
            row = {"id": name, "name": person.name, "address": address}
            help_desks.note_agent(store, row | {"slack_id": self._accounts.get(name)}, desk_channel(ticket.desk))

    def tasks(self, rubric: Rubric, *, is_dry_run: bool, names_agents: bool) -> Iterator[Task]:
        """Yield a task for each reply to grade. Unless it is a dry run, also update the stored agents and tickets."""
        store = self._store
        skipped = self._export.skipped
        for ticket in self._tickets():
            for whole in exchanges(ticket.conversation):
                if not self._should_import(ticket, whole):
                    continue
                reply = self._reply_of(ticket, whole)
                exchange = self._without_erased(ticket, whole, reply)
                if not exchange:
                    skipped["erased replies"] += 1
                    continue
                if exchange is not whole:
                    reply = self._reply_of(ticket, exchange)
                name = exchange.reply[0].author
                is_bot = name in ticket.bots
                self.lacks_links |= not reply.permalink
                if names_agents and not is_bot and name not in self._accounts:
                    self.unmatched[name] = ticket.people[name].name or name
                logged = grades.current(store, reply.key) if store else None
                if store and not is_dry_run:
                    if names_agents:
                        self._note_agent(store, ticket, name)
                    if logged:
                        help_desks.update_ticket(store, reply)
                if logged and not _needs_regrading(logged, reply, rubric):
                    skipped["replies already graded"] += 1
                else:
                    # Like a case file's, a bot's grades are recorded and count in no figure.
                    task = task_of(ticket.conversation, exchange, FileAccess())
                    yield imported(task, reply, origin="file" if is_bot else "imported")


def _needs_regrading(logged: LoggedGrade, reply: Reply, rubric: Rubric) -> bool:
    """Whether the reply has grown or the rubric has changed. A grade with a ruling, or without its text, stays."""
    if logged.review.revision or not logged.has_text:
        return False
    return reply.message_count > logged.reply.message_count or logged.rubric.version != rubric.version
