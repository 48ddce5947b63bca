"""Two weeks of a team's customer channels, played through the real bot. The conversations are model-written.

With --model, a real model reads and grades them, and the follow-ups and alerts are scored against the model-written
labels. Without it, a stand-in that knows the labels reads them, which shows only how many readings they take.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

from bot.files.documents.outline import plain_sections
from bot.knowledge.articles import Article
from bot.knowledge.importing import add_article
from bot.store.findings import DEFAULT_RISKS
from tests.fakes.block_kit import shown
from tests.fakes.history import utc
from tests.fakes.model import FakeModel
from tests.fakes.office import Office
from tests.fakes.reader import LEAVING, Meaning, Reader
from tests.fakes.slack import AGENT, COLLEAGUE, LEAD, FakeSlack

DATA = Path(__file__).with_name("fortnight_data")
MONDAY = utc(2026, 11, 30, 9)
CHANNELS = 20
NEGLECTED = "CNEGLECTED"
STAFF = {"agent": AGENT, "second agent": COLLEAGUE, "engineer": "UENGINEER", "account manager": "UMANAGER"}


@dataclass
class Played:
    """One conversation: its kind, when and where it starts, and the id of each message."""

    scenario: dict
    channel: str
    person: int
    ids: list[str] = field(default_factory=list)

    @property
    def is_ordinary(self) -> bool:
        return not (self.scenario["owed"] or self.scenario["risk"])


def records(name: str) -> list[dict]:
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").splitlines()]


def planned() -> list[Played]:
    """Deal the conversations out to the channels, each at a random time of a working day."""
    chance, plan = random.Random(1), []
    for scenario in records("scenarios.jsonl"):
        for copy in range(scenario["times_in_a_fortnight"]):
            played = Played(scenario, f"C{len(plan) % CHANNELS:02}", copy // CHANNELS)
            at = MONDAY.timestamp() + 86_400 * chance.choice([*range(5), *range(7, 12)]) + chance.uniform(60, 6 * 3600)
            for message in scenario["messages"]:
                at += max(1, 60 * message["minutes_later"] + chance.uniform(-30, 30))
                played.ids.append(f"{at:.6f}")
            plan.append(played)
    return plan


def with_a_neglected_account() -> list[Played]:
    """Move to one channel the conversations in which a customer got no answer, or none after a promise."""
    plan = planned()
    ignored = [played for played in plan if played.scenario["name"] in ("no_reply", "promise_broken")]
    for number, played in enumerate(ignored):
        played.channel, played.person = NEGLECTED, number % 2
    return plan


def stand_in() -> Reader:
    reader = Reader()
    for scenario in records("scenarios.jsonl"):
        for number, message in enumerate(scenario["messages"]):
            kind = {"holding": "promise", "handover": "promise", "courtesy": "chat"}.get(message.get("kind"), "answer")
            if "customer" in message["by"]:
                is_thanks = number == len(scenario["messages"]) - 1 and number and not scenario["owed"]
                kind = "chat" if scenario["name"] == "fyi" else "thanks" if is_thanks else "ask"
            is_last_ask = kind == "ask" and not any("customer" in m["by"] for m in scenario["messages"][number + 1 :])
            words = max(message["text"].split("@"), key=len).removeprefix("second-agent")
            reader[words] = Meaning(kind, scenario["name"], LEAVING if scenario["risk"] and is_last_ask else None)
    return Reader(sorted(reader.items(), key=lambda item: -len(item[0])))


@contextmanager
def unpaced_office(model: FakeModel, **variables: str) -> Iterator[Office]:
    """Days pass in seconds, so Slack's limits of calls a minute are lifted."""
    with (
        patch("bot.slack.client.pacing._BACKGROUND_SHARE", 10_000),
        tempfile.TemporaryDirectory() as folder,
        FakeSlack() as slack,
        Office(slack, model, Path(folder)) as office,
    ):
        slack.limits.times = 10_000
        office.clock.set(MONDAY)
        yield office.start(GRADER_EMBEDDINGS="false", **variables)


def replay(office: Office, plan: list[Played], share: int) -> Counter[str]:
    """Play the conversations with default settings and a share of replies graded, and count what came of them."""
    slack = office.slack
    office.submit(LEAD, office.ask(LEAD, "defaults"), share=share)
    slack.add_user("UENGINEER"), slack.add_user("UMANAGER")
    for article in records("articles.jsonl"):
        add_article(office.bot.store, Article(article["id"], article["title"], plain_sections(article["text"])), 0)
    for channel in sorted({played.channel for played in plan}):
        customers = [f"U{channel}P{number}" for number in range(3)]
        for customer in customers:
            slack.add_user(customer, team_id=f"T{channel}")
        office.invite(slack.add_channel(channel, [*STAFF.values(), LEAD, *customers], is_ext_shared=True))
    steps = [(ts, p, message) for p in plan for ts, message in zip(p.ids, p.scenario["messages"], strict=True)]
    for ts, played, message in sorted(steps, key=lambda step: step[0]):
        office.live_through(float(ts) - office.clock())
        user = STAFF.get(message["by"]) or f"U{played.channel}P{played.person + (message['by'] != 'customer')}"
        text = message["text"].replace("@second-agent", f"<@{COLLEAGUE}>").replace("@engineer", "<@UENGINEER>")
        office.post(user, text, played.ids[0] if message["in_thread"] else None, played.channel, ts=ts)
    office.live_through(86_400)

    counts = Counter[str]()
    listed = office.sql("SELECT message, kind FROM follow_ups WHERE closed_as IS NULL")
    alerts = [shown(post) for post in slack.posts(LEAD) if "at risk" in post["text"]]
    for played in plan:
        name, owed, risk = (played.scenario[key] for key in ("name", "owed", "risk"))
        kinds = [item["kind"] for item in listed if item["message"] in played.ids]
        own = [alert for alert in alerts if any(ts.replace(".", "") in alert for ts in played.ids)]
        counts.update({"owed": bool(owed), "listed": len(kinds), "right": bool(owed and kinds), "alerts": len(own)})
        counts.update(f"false follow-up: {name}, {kind}" for kind in kinds[bool(owed) :])
        counts.update([f"missing follow-up: {name}"] if owed and not kinds else [])
        counts.update([] if risk else [f"unlabelled alert: {name}"] * len(own))
        if "threat" in (risk or ""):
            counts.update({"threats": 1, "threats flagged": any(DEFAULT_RISKS[0] in alert for alert in own)})
    return counts


def report(counts: Counter[str]) -> None:
    print(
        f"Follow-ups: {counts['right']} of {counts['listed']} listed were owed, of {counts['owed']} that were. "
        f"Threats to leave flagged: {counts['threats flagged']} of {counts['threats']}; alerts: {counts['alerts']}."
    )
    for what in sorted(what for what in counts if ":" in what):
        print(f"  {what}: {counts[what]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", metavar="URL", help="an OpenAI-compatible server that needs no key")
    url = parser.parse_args().model
    if url:
        with FakeModel() as unused, unpaced_office(unused, OPENAI_BASE_URL=url) as office:
            report(replay(office, planned(), share=100))
        return
    for title, plan in (("ordinary", [p for p in planned() if p.is_ordinary]), ("in all", planned())):
        for share in (10, 100):
            with FakeModel() as model, unpaced_office(model) as office:
                model.read = stand_in()
                replay(office, plan, share)
            print(f"{len(plan)} {title}, {share}% graded: {len(model.readings) / len(plan):.2f} readings each")


if __name__ == "__main__":
    main()
