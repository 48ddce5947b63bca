"""A help desk's export as a Source, with its agents matched to their Slack accounts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from urllib.parse import quote

from bot.conversations.cases import FoundReply
from bot.conversations.conversation import Conversation
from bot.core.errors import InputError
from bot.core.identifiers import hashed_contact
from bot.core.text import counted
from bot.files.columns import Columns
from bot.files.encoding import Decoder
from bot.files.opening import seekable
from bot.files.records import read_records
from bot.removal import Removal
from bot.sources.tickets.export import TicketExport
from bot.sources.tickets.pieces import Participant
from bot.sources.tickets.recognition import recognised
from bot.sources.tickets.ticket import TicketReader
from bot.store import grades, help_desks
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
_MOST_NAMED_AGENTS = 8


@dataclass(frozen=True)
class DeskOptions:
    """The operator's options for an import of tickets.

    `accounts` maps an agent's name, address or id to their Slack id. `link` has `{id}` where a ticket's id goes.
    """

    desk: str | None = None
    link: str | None = None
    accounts: Mapping[str, str] = field(default_factory=dict)
    with_bots: bool = False
    # The only agents to import, if there are any.
    agents: Sequence[str] = ()
    names_agents: bool = True


def _accounts_in_table(file: str, decoder: Decoder) -> Iterator[tuple[str, str]]:
    with seekable(file) as stream:
        for record in read_records(stream, file, _ACCOUNT_COLUMNS, decoder):
            row = record.fields
            if isinstance(row, InputError):
                raise InputError(f"{file}, {record.place}: {row}")
            yield str(row.get("agent") or row.get("name", "")), str(row.get("slack", ""))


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


@dataclass(frozen=True)
class _Ticket(Conversation):
    """A ticket, with what the export says of each message's `author`."""

    people: Mapping[str, Participant] = field(default_factory=dict)


def _writer_of(found: FoundReply) -> tuple[str, Participant]:
    assert isinstance(found.conversation, _Ticket)
    name = found.exchange.reply[0].author
    return name, found.conversation.people[name]


class TicketSource:
    def __init__(self, export: TicketExport, options: DeskOptions, store: Store, now: float) -> None:
        self._export = export
        self._options = options
        self._wanted_agents = {agent.casefold() for agent in options.agents}
        stored_agents = {name.casefold() for name in help_desks.names(store).values()}
        self._reader = TicketReader(export, {*self._wanted_agents, *options.accounts, *stored_agents}, now)
        self._accounts = help_desks.slack_accounts(store)
        self._agents_noted: set[tuple[str, str | None]] = set()
        # For the remarks: agents with no Slack account, and the operator's labels that have matched nobody so far.
        self._unmatched: dict[str, str] = {}
        self._unused_labels = set(options.accounts)
        self._unused_agents = set(self._wanted_agents)
        self._lacks_links = False

    def changes(self, store: Store, since: float) -> Iterator[Conversation | Removal]:
        for piece in self._export:
            try:
                ticket = self._reader.read(piece, self._options.desk or piece.desk)
            except (ValueError, InputError) as error:
                self._export.note_damaged(f"Ticket {piece.id}", error)
                continue
            conversation, removals = recognised(store, ticket, piece)
            yield from removals
            if conversation:
                parts = {part.name: getattr(conversation, part.name) for part in fields(conversation)}
                yield self._with_accounts_and_link(_Ticket(**parts, people=ticket.people), piece.link)

    def _with_accounts_and_link(self, conversation: _Ticket, link: str | None) -> Conversation:
        accounts = {}
        for name, person in conversation.people.items():
            if conversation.role_of(name) != "agent":
                continue
            # An id or address says more than a name, which two people may share.
            labels = ((label or "").casefold() for label in (name, person.id, person.email, person.name))
            if given := next(filter(None, map(self._options.accounts.get, labels)), None):
                self._unused_labels -= {name, *person.labels}
                self._accounts[name] = given
            if name in self._accounts:
                accounts[name] = self._accounts[name]
            self._unused_agents -= self._labels_of(name, person)
        if self._options.link:
            link = self._options.link.replace("{id}", quote(conversation.id, safe=""))
        # Erasing a Slack account covers the tickets that are matched to it later.
        messages = [
            replace(m, aliases=(*m.aliases, accounts[m.author])) if m.author in accounts else m
            for m in conversation.messages
        ]
        return replace(conversation, messages=messages, agent_ids=accounts, link_to=lambda ref: link)

    def _labels_of(self, name: str, person: Participant) -> set[str]:
        return {name, *person.labels, self._accounts.get(name, name).casefold()}

    def wants(self, found: FoundReply) -> bool:
        name, person = _writer_of(found)
        if self._wanted_agents and self._wanted_agents.isdisjoint(self._labels_of(name, person)):
            return False
        if not found.exchange.question:
            self._export.skipped["messages that answer no question"] += 1
        elif name in found.conversation.bots and not (self._options.with_bots or self._wanted_agents):
            self._export.skipped["replies of answer bots (see --bots)"] += 1
        else:
            return True
        return False

    def note_imported(self, store: Store | None, found: FoundReply) -> None:
        name, person = _writer_of(found)
        self._lacks_links |= not found.reply.permalink
        if store and grades.current(store, found.reply):
            help_desks.update_ticket(store, found.reply)
        if not self._options.names_agents:
            return
        if name not in self._accounts and name not in found.conversation.bots:
            self._unmatched[name] = person.name or person.email or name
        if store and (name, person.name) not in self._agents_noted:
            self._agents_noted.add((name, person.name))
            address = next((label for label in (person.email, person.id, person.name) if "@" in (label or "")), None)
            row = {
                "id": name,
                "name": (person.name or "").partition("@")[0] or None,
                "address": address and hashed_contact(address),
            }
            help_desks.note_agent(store, row | {"slack_id": self._accounts.get(name)})

    def remarks(self) -> Iterator[str]:
        yield from (f"Note: {what}: {count:,}." for what, count in self._reader.doubts.items() if count)
        if self._export.has_unmarked_rows:
            yield "No column marks internal notes; if there is one, name it with --column private=NAME."
        if self._export.times.has_assumed_zone:
            yield "Times with no zone were read in GRADER_TIMEZONE."
        if self._unused_agents:
            yield f"--agent names people who wrote no reply: {', '.join(sorted(self._unused_agents))}."
        if self._unmatched:
            names = ", ".join(list(self._unmatched.values())[:_MOST_NAMED_AGENTS])
            agents = counted(len(self._unmatched), "agent has", "agents have")
            yield f"{agents} no Slack account to see their grades with ({names}); add --map NAME=SLACK_ID."
        if self._unused_labels:
            yield f"--map names people who wrote none of these replies: {', '.join(sorted(self._unused_labels))}."
        if self._lacks_links:
            yield "The export has no links; add one as in --link 'https://desk.example.com/tickets/{id}'."
