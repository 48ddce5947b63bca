"""Reading Slack's messages into conversations: a thread, or a stretch of a channel outside its threads."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from itertools import pairwise

from bot.conversations.conversation import EVERYONE, Conversation, FileAccess, Message
from bot.conversations.pairing import LOOK_BACK
from bot.conversations.roles import Account, Roster, Speaker, assign_roles, speakers_by_author
from bot.core import Json
from bot.core.ref import Role
from bot.sources.slack.links import permalink
from bot.sources.slack.names import names_of, words_of_address
from bot.sources.slack.raw import (
    SLACK_ITSELF,
    Identity,
    alias,
    checksums_in,
    edited_at,
    is_spoken,
    is_top_level,
    last_thread_reply_at,
    writer_of,
)
from bot.sources.slack.text import MessageReader
from bot.store.roles import Contact

_FORM_LABEL = re.compile(r"^\*([^*\n]{1,120}?)[?？:： ]*\*[:：]?(?:[ \t]*\n+|[ \t]+)(?=[^\s*])", re.MULTILINE)
_MOST_MENTIONS = 10


@dataclass(frozen=True)
class Channel:
    """One channel, with the facts that say who is who in it. `agents` is None when nobody is listed.

    Whatever it reads, its `roster` learns from.
    """

    id: str
    me: Identity
    account_of: Callable[[str], Account | None]
    roster: Roster
    agents: frozenset[str] | None = None
    files: FileAccess = field(default_factory=FileAccess)
    name: str | None = None

    def thread(self, ts: str, raw: Iterable[Json]) -> Conversation:
        """Read the messages of the thread that starts at `ts` as one conversation."""
        posts = self._posts(raw, ts)
        if posts and posts[0].message.id == ts:
            self.roster.learn(list(self._contacts_under(posts[0], [writer_of(post.raw) for post in posts])))
        return self._conversation(ts, posts, is_thread=True)

    def outside_threads(self, raw: Iterable[Json]) -> Iterator[Conversation]:
        """Yield a conversation for each stretch of activity."""
        for stretch in self.learn(raw):
            yield self._conversation(stretch[0].message.id, stretch, is_thread=False)

    def learn(self, raw: Iterable[Json]) -> list[list["_Post"]]:
        """Learn who answers whom from the messages outside threads, and return those in stretches of activity."""
        posts = self._posts(filter(is_top_level, raw), None)
        contacts = [c for post in posts for c in self._contacts_under(post, post.raw.get("reply_users") or [])]
        latest: dict[str, _Post] = {}
        for post in posts:
            message = post.message
            for named in (latest[name] for name in message.addresses if name in latest):
                if not (post.is_form or named.account.looks_like_staff) and message.at - named.message.at <= LOOK_BACK:
                    to_outsider = named.account.is_outsider
                    contacts.append(Contact(message.author, named.message.author, "", to_outsider, message.at))
            latest[message.author] = post
        self.roster.learn(contacts)
        breaks = [n for n in range(1, len(posts)) if posts[n].message.at - posts[n - 1].message.at > LOOK_BACK]
        return [posts[start:end] for start, end in pairwise([0, *breaks, len(posts)]) if posts]

    def _contacts_under(self, start: "_Post", writers: Iterable[str]) -> Iterator[Contact]:
        """Yield who wrote in a message's thread. Writing to staff, or under an announcement, answers nobody."""
        message = start.message
        if message.account and not (EVERYONE in message.addresses or start.account.looks_like_staff):
            for writer in set(writers) - {"", message.account, self.me.user, self.me.bot, *SLACK_ITSELF}:
                yield Contact(writer, message.account, message.id, start.account.is_outsider, message.at)

    def readings_of(self, ts: str, raw: list[Json], thread_ts: str | None) -> Iterator[Conversation]:
        """Yield the ways to read the conversation of a message that a requester picked as a reply, the best first.

        The pick suggests that its author is an agent, so the later readings give them that role.
        """
        conversations = [self.thread(thread_ts, raw)] if thread_ts else self.outside_threads(raw)
        conversation = next((c for c in conversations if any(message.id == ts for message in c.messages)), None)
        if conversation is None:
            return
        yield conversation
        ids = {message.id for message in conversation.messages}
        posts = self._posts((message for message in raw if message["ts"] in ids), thread_ts)
        index = [post.message.id for post in posts].index(ts)
        picked, author = self._speaker(posts[index]), posts[index].message.author
        may_ask = picked.account.affiliation != "app" and conversation.role_of(author) != "agent"
        if picked.is_outsider or picked.is_named or (may_ask and any(post.is_listed for post in posts)):
            return
        if thread_ts and all(post.message.author == author for post in posts):  # Someone trying the bot alone.
            posts[0] = replace(posts[0], message=replace(posts[0].message, author="the asker"))
        elif author == posts[0].message.author and (thread_ts or may_ask):
            return
        roles: dict[str, Role] = {**conversation.roles, author: "agent"}
        yield self._with_final_text(replace(conversation, roles=roles), posts)
        # The question may be from staff: whoever started the thread or, outside threads, wrote last.
        earlier = [post.message.author for post in posts[:index] if post.message.author != author]
        has_written = len(earlier) < index
        if earlier and (thread_ts or not (may_ask and has_written)):
            asker = earlier[0 if thread_ts else -1]
            yield self._with_final_text(replace(conversation, roles={**roles, asker: "customer"}), posts)

    def started_by_app(self, ts: str, raw: Iterable[Json]) -> bool:
        """Whether an app started the thread, or may have, because the first message is gone."""
        first = next((message for message in raw if message["ts"] == ts), None)
        if first is None or first.get("subtype") == "tombstone":
            return True
        return is_spoken(first) and self._account(first).affiliation == "app"

    def _account(self, message: Json) -> Account:
        """Return the author's account. The directory decides, since a post through an integration has a `bot_id`."""
        account = self.account_of(message["user"]) if message.get("user") else None
        if account is None and (message.get("bot_id") or not message.get("user")):
            return Account("app")
        team = message.get("user_team") or message.get("team")
        return account or Account("stranger", team if team != self.me.team else None, names=names_of(message))

    def _posts(self, raw: Iterable[Json], thread_ts: str | None) -> list["_Post"]:
        """Read the messages that have content, in order and once each, leaving out this bot's cards."""
        by_ts = {message["ts"]: message for message in raw if is_spoken(message) and not self.me.wrote(message)}
        posts = [self._post(by_ts[ts], is_opening=thread_ts in (None, ts)) for ts in sorted(by_ts, key=Decimal)]
        posts = list(_with_typed_names(post for post in posts if post.message.text or post.message.files))
        if not (thread_ts and posts and posts[0].account.affiliation == "app"):
            return posts
        # A help desk relays both sides under one account, which is then nobody's own.
        relay = posts[0].message.account
        return [
            replace(post, message=replace(post.message, account=None)) if post.message.account == relay else post
            for post in posts
        ]

    def _post(self, raw: Json, *, is_opening: bool) -> "_Post":
        """Read one message. An app's post that opens a conversation is a form, and counts as its requester's."""
        account = self._account(raw)
        is_app = account.affiliation == "app"
        user = writer_of(raw)
        reader = MessageReader()
        text = reader.message(raw)
        author = user
        mentions = reader.mentions
        is_form = is_opening and is_app
        agents = self.agents or frozenset()
        is_listed = raw.get("user") in agents or (is_app and raw.get("bot_id") in agents)
        requester = self._requester(mentions) if is_form else None
        if requester:
            author = user = requester
            account = self.account_of(requester) or Account("stranger")
            mentions = []
        elif is_app:
            author = f"{user}/{alias(raw)}"
        message = Message(
            id=raw["ts"],
            author=author,
            at=float(raw["ts"]),
            text=text,
            account=user or None,
            files=tuple(reader.files),
            addresses=frozenset(mentions[:_MOST_MENTIONS]) - {author, self.me.user},
            last_thread_reply_at=last_thread_reply_at(raw, self.me),
            checksums=checksums_in(text, reader.files),
            edited_at=edited_at(raw),
        )
        return _Post(raw, message, account, is_form, is_listed and not requester, is_named=bool(requester))

    def _speaker(self, post: "_Post") -> Speaker:
        standing = self.roster.standing(post.message.author, post.account)
        return Speaker(post.account, standing, post.is_listed, post.is_named)

    def _requester(self, mentions: list[str]) -> str | None:
        """Return whom a form was posted for: the first person that it names, apart from agents being told of it."""
        for user in mentions[:_MOST_MENTIONS]:
            if user.isupper() and user not in (self.agents or ()):
                account = self.account_of(user)
                if account is None or account.affiliation != "app":
                    return user
        return None

    def _conversation(self, ts: str, posts: list["_Post"], *, is_thread: bool) -> Conversation:
        messages = [post.message for post in posts]
        speakers = speakers_by_author(messages, list(map(self._speaker, posts)))
        roles = assign_roles(messages, speakers, is_thread=is_thread)
        companies = {author: speaker.account.team for author, speaker in speakers.items() if speaker.account.team}
        if is_thread and posts and posts[0].account.affiliation == "app":
            # The form names nobody, so any customer who adds to it is taken for the one who sent it.
            companies = {author: messages[0].author for author in roles if roles[author] == "customer"} | companies
        if not (is_thread or any(speaker.is_outsider for speaker in speakers.values())):
            # Staff who answer others all day may ask something too, and that one message is a customer's.
            for number, post in enumerate(posts):
                if roles[post.message.author] == "agent" and self._is_answered_by_staff(post):
                    asker = f"{post.message.author} asking"
                    roles[asker] = "customer"
                    posts[number] = replace(post, message=replace(post.message, author=asker))
        # Those who are only mentioned need a role too. A Slack id is in capitals, unlike GROUP and EVERYONE.
        mentioned = {user for message in messages for user in message.addresses if user.isupper()}
        for user in mentioned - roles.keys():
            account = self.account_of(user)
            roles[user] = "customer" if account is None or account.is_outsider else "other"
        is_known = any(s.standing.is_staff or s.is_outsider or s.is_named for s in speakers.values())
        conversation = Conversation(
            self.id,
            ts,
            messages,
            roles,
            is_thread,
            companies,
            roles_guessed=self.agents is None and not is_known,
            unscored=frozenset(author for author, s in speakers.items() if s.standing.status == "unscored"),
            presumed=frozenset(
                a
                for a, s in speakers.items()
                if (s.standing.status == "doubt" and roles[a] != "agent") or (s.standing.is_thin and not companies)
            ),
            files=self.files,
            account=self.name,
            team=self.me.team,
        )
        if self.me.url:
            conversation = replace(conversation, link_to=partial(permalink, self.me.url))
        return self._with_final_text(conversation, posts)

    def _is_answered_by_staff(self, start: "_Post") -> bool:
        """Whether staff were the first to write under a message to nobody in particular, from no listed agent."""
        if start.is_listed or start.message.addresses:
            return False
        for writer in start.raw.get("reply_users") or []:
            account = self.account_of(writer) if writer != start.message.author else None
            if account and account.affiliation != "app":
                return self.roster.standing(writer, account).is_staff
        return False

    def _with_final_text(self, conversation: Conversation, posts: list["_Post"]) -> Conversation:
        """Reread the text now that roles are known, so that a mention shows a role and a form's labels end in ":"."""
        customers = {author for author, role in conversation.roles.items() if role == "customer"}
        messages = []
        for post in posts:
            text = MessageReader(customers, is_form=post.is_form).message(post.raw)
            if post.is_form and len(_FORM_LABEL.findall(text)) > 1:
                text = _FORM_LABEL.sub(r"\1: ", text)
            messages.append(replace(post.message, text=text))
        return replace(conversation, messages=messages)


@dataclass(frozen=True)
class _Post:
    """A message as Slack gave it and as it was read, with what is known of its author."""

    raw: Json
    message: Message
    account: Account
    is_form: bool
    # As in a Speaker.
    is_listed: bool
    is_named: bool


def _with_typed_names(posts: Iterable[_Post]) -> Iterator[_Post]:
    """Add whom each message calls by name, among those who wrote in the day before. A name that two share is unread."""
    bearers: dict[str, dict[str, float]] = {}
    for post in posts:
        message = post.message
        named = set()
        for word in () if post.is_form else words_of_address(message.text):
            people = [who for who, at in bearers.get(word, {}).items() if message.at - at <= LOOK_BACK]
            if len(people) == 1 and people != [message.author]:
                named.add(people[0])
        for name in post.account.names:
            bearers.setdefault(name, {})[message.author] = message.at
        yield replace(post, message=replace(message, addresses=message.addresses | named)) if named else post
