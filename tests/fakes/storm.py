"""Requests through kills, failing calls, outsiders, erasures and deletions, and a count of what became of them."""

import random
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from bot.store.jobs import Queue
from tests.fakes.block_kit import shown
from tests.fakes.office import link_to
from tests.fakes.slack import AGENT, BOT, GUEST, Late, Lost, Slow
from tests.fakes.web import Raw, wait_for

FAILING_SHARE = 0.1
# A post's own check of the audience is at most this old.
CHECK_SECONDS = 3
REQUESTS_A_CHANNEL = 20
REFUSAL = re.compile(r"Not graded\.|.*\bdeleted\b")


@dataclass
class Outcome:
    cards: int
    explained: int
    lost: int
    doubled: int
    posted_before_outsiders: int
    left_before_outsiders: int
    removed_texts_in_file: int
    failed_erasures: int
    intact: bool
    happened: Counter


@dataclass
class Request:
    requester: str
    customer: str
    agent: str
    channel: str
    root: str
    reply: str
    words: dict


class Storm:
    """One request in ten is followed by trouble for one of the last few, which are still under way."""

    def __init__(self, office, requests, seed):
        self.office, self.slack, self.count = office, office.slack, requests
        self.draw, self.call_draw = random.Random(seed), random.Random(seed + 1)
        self.requests, self.happened, self.erasures = [], Counter(), []
        self.removed, self.delivered, self.leaks = set(), set(), 0
        self.exposed_at, self.checked_at = {}, defaultdict(list)
        self.people = {role: [self._person(role, number) for number in range(10)] for role in ("ASKS", "BUYS", "HELPS")}
        self.channels = [self._channel(number) for number in range(4 + requests // REQUESTS_A_CHANNEL)]
        self.slack.intercept, office.model.decide, office.model.latency = self._slack_fault, self._model_fault, 0.05
        post = self.slack.chat_postMessage
        self.slack.chat_postMessage = lambda **message: self._note_card(message, post(**message))

    def _person(self, role, number):
        self.slack.add_user(user := f"U{role}{number:05}")
        return user

    def _channel(self, number):
        self.slack.add_user(member := f"UIN{number:05}")
        return self.slack.add_channel(f"C{number:05}", [member, AGENT, BOT, *self.people["ASKS"]])

    def _note_card(self, message, answer):
        self.delivered.update(re.findall(r"/p(\d{10})(\d{6})", shown(message)) if message.get("blocks") else [])
        return answer

    def _watch(self, method, channel):
        now = time.monotonic()
        if method == "conversations.info":
            self.checked_at[channel].append(now)
        elif method == "chat.postMessage" and channel in self.channels:
            checks, exposed_at = self.checked_at.pop(channel, []), self.exposed_at.get(channel, now)
            is_excused = any(at < exposed_at for at in checks) and now - exposed_at < CHECK_SECONDS
            self.leaks += not is_excused

    def _slack_fault(self, method, arguments):
        self._watch(method, arguments.get("channel"))
        if method == "auth.test" or self.call_draw.random() >= FAILING_SHARE:
            return None
        faults = [Raw(500), Raw(503, "<html>"), Raw(429, {"ok": False}, {"Retry-After": 0}), Raw(None), Lost, Slow(0.3)]
        fault = self.call_draw.choice(faults + [Late(0.5), Late(4)] * 2 * (method == "chat.postMessage"))
        self.happened["delayed posts" if isinstance(fault, Late) else "failed Slack calls"] += 1
        return fault

    def _model_fault(self, _):
        if self.call_draw.random() >= FAILING_SHARE:
            return None
        self.happened["failed model calls"] += 1
        faults = [Raw(500), Raw(429, {}, {"retry-after-ms": 50}), Raw(None), Raw(200, "<html>"), "{not json"]
        return self.call_draw.choice(faults)

    def _ask(self, number):
        requester, customer, agent = (self.draw.choice(people) for people in self.people.values())
        channel = self.draw.choice(self.channels[number // REQUESTS_A_CHANNEL :][:4])
        asked, answered = f"ASKED{number:05}WORD", f"ANSWERED{number:05}WORD"
        root, reply = self.office.thread(f"Where is {asked}?", f"{answered} ships today.", channel, customer, agent)
        self.requests.append(Request(requester, customer, agent, channel, root, reply, {root: asked, reply: answered}))
        # One in ten arrives twice, as when Slack retries.
        for _ in range(1 + (number % 10 == 0)):
            self.office.shortcut(requester, reply, channel, trigger=reply)

    def _expose(self, request, *, heard=True):
        channel, way = request.channel, self.draw.choice(["shares", "guests", "members made guests"])
        info = self.slack.channels[channel]
        if way == "shares":
            info["is_ext_shared"], event = True, {"type": "channel_shared", "channel": channel}
        elif way == "guests":
            info["members"].append(GUEST)
            event = {"type": "member_joined_channel", "channel": channel, "user": GUEST}
        else:
            (user := self.slack.users[info["members"][0]])["is_restricted"] = True
            event = {"type": "user_change", "user": user}
        changed_at = time.monotonic()
        if heard:
            self.office.event(**event)
        # Accounts are remembered until Slack reports a change.
        self.exposed_at.setdefault(channel, time.monotonic() if way == "members made guests" else changed_at)
        self.happened[way if heard else "exposures while down"] += 1

    def _delete(self, request):
        if (ts := self.draw.choice([request.root, request.reply])) in self.slack.messages[request.channel]:
            self.office.delete(ts, request.channel)
            self.removed.add(request.words[ts])
            self.happened["deletions"] += 1

    def _erase(self, request):
        role, person = self.draw.choice([("BUYS", request.customer), ("HELPS", request.agent)])
        if person in self.people[role]:
            self.people[role][self.people[role].index(person)] = self._person(role, 10 + len(self.erasures))
            self.removed |= {person, *(r.words[r.root] for r in self.requests if r.customer == person)}
            self.removed |= {r.words[r.reply] for r in self.requests if r.agent == person}
            self.erasures.append(self.office.erase(person))
            self.happened["erasures"] += 1

    def run(self, kills, pause):
        office, kill_after = self.office.spawn(), set(self.draw.sample(range(self.count), kills))
        troubles = [self._delete, self._erase, self._delete, self._expose, self._delete]
        for number in range(self.count):
            self._ask(number)
            time.sleep(pause)
            if number % 10 == 9:
                troubles[number // 10 % len(troubles)](self.draw.choice(self.requests[-6:]))
            if number in kill_after:
                office.kill()
                if self.happened["kills"] % 3 == 0:
                    self._expose(self.draw.choice(self.requests), heard=False)
                self.happened["kills"] += 1
                office.spawn()
        failed_erasures = sum(erasure.wait(120) != 0 for erasure in self.erasures)
        # The erasures' redraws go at the pace of background work, and none of the counts depends on them.
        office.settle(3600, apart_from=Queue.REDRAWS)
        # For late posts to land and be looked for, and for the start-up round to reach each channel.
        time.sleep(4)
        wait_for(lambda: not office.sql("SELECT 1 FROM jobs WHERE state != 'done' AND key GLOB '*late post:*:0'"), 600)
        deadline = time.monotonic() + 30 + 2 * len(self.channels)
        while self._left_up() and time.monotonic() < deadline:
            time.sleep(0.5)
        office.settle(600, apart_from=Queue.REDRAWS)
        office.process.terminate()
        office.process.wait(60)
        return self._count(failed_erasures)

    def _left_up(self):
        return sum(len(self.slack.posts(channel)) for channel in self.exposed_at)

    def _count(self, failed_erasures):
        office, slack = self.office, self.slack
        grades = Counter(
            row["ts"] for row in office.sql("SELECT message AS ts FROM grades JOIN replies r ON r.id = reply_id")
        )
        places = [*self.channels, *self.people["ASKS"]]
        cards = {place: [shown(post) for post in slack.posts(place) if post.get("blocks")] for place in places}
        refusals = [answer for answer in slack.responses if REFUSAL.match(answer["text"])]
        told = {answer.get("url", "").split("/")[-1] or answer["thread_ts"] for answer in refusals}
        # A refusal by DM does not say which request it is about, so those are matched by number.
        by_dm = Counter(
            user for user in self.people["ASKS"] for post in slack.posts(user) if REFUSAL.match(post["text"])
        )
        without_card = [request for request in self.requests if tuple(request.reply.split(".")) not in self.delivered]
        untold = Counter(
            request.requester for request in without_card if told.isdisjoint([request.root, request.reply])
        )
        lost, stored = (untold - by_dm).total(), office.stored_bytes()
        # The stand-in's DM ids spell out the user's, which Slack's do not.
        stored = stored.replace(b'"DU', b'"D')

        def is_doubled(request):
            link = link_to(request.reply, request.channel)
            copies = sum(link in card for card in cards[request.channel] + cards[request.requester])
            return copies > 1 or grades[request.reply] > 1

        return Outcome(
            cards=self.count - len(without_card),
            explained=len(without_card) - lost,
            lost=lost,
            doubled=sum(map(is_doubled, self.requests)),
            posted_before_outsiders=self.leaks,
            left_before_outsiders=self._left_up(),
            removed_texts_in_file=sum(word.encode() in stored for word in self.removed),
            failed_erasures=failed_erasures,
            intact=office.sql("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
            and not office.sql("PRAGMA foreign_key_check"),
            happened=self.happened,
        )
