"""Reading conversations: how an import grows with a channel's day, and whether a click waits for readings."""

import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.fortnight import unpaced_office
from benchmarks.measure import run_grader
from bot.store import channels
from bot.store.database import Store
from tests.fakes.model import FakeModel
from tests.fakes.reader import Meaning, Reader
from tests.fakes.slack import AGENT, GUEST, LEAD
from tests.fakes.web import wait_for

BUSY_DAY = 1000
KINDS = {"Why does": "ask", "Because of": "answer", "Thanks for": "thanks"}


class NumberedReader(Reader):
    def meaning_of(self, line: dict) -> Meaning | None:
        start, _, number = line["text"].partition(" case ")
        return Meaning(KINDS[start], number) if start in KINDS else None


def write_day(folder: Path, count: int) -> None:
    """One day of one channel, with half of its conversations in threads and the rest side by side."""
    chance, messages = random.Random(1), []
    for number in range(count // len(KINDS)):
        at, root = 1_793_577_600 + chance.uniform(0, 85_000), None
        for user, start in zip((f"UC{number}", f"UA{number % 10}", f"UC{number}"), KINDS, strict=True):
            ts = f"{(at := at + chance.uniform(30, 300)):.6f}"
            root = root or ts
            in_thread = {"thread_ts": root} if number % 2 else {}
            messages.append({"ts": ts, "user": user, "text": f"{start} case {number}"} | in_thread)
    users = [{"id": user, "is_restricted": user.startswith("UC")} for user in {m["user"] for m in messages}]
    (folder / "help").mkdir(parents=True)
    files = {"channels": [{"id": "C1", "name": "help"}], "users": users, "help/2026-11-02": messages}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))


def growth() -> None:
    """`--sample` would thin the readings too, so the replies are graded as well."""
    costs = {}
    for count in (3, BUSY_DAY, 10 * BUSY_DAY):
        with tempfile.TemporaryDirectory() as name, FakeModel(remember=False) as model:
            sizes, reader = [], NumberedReader()
            model.read = lambda request, sizes=sizes, read=reader: sizes.append(len(str(request))) or read(request)
            write_day(Path(name, "export"), count)
            variables = {"OPENAI_BASE_URL": model.base_url, "GRADER_EMBEDDINGS": "false"}
            costs[count] = cost = run_grader(["import", "export"], Path(name), **variables)
        print(
            f"{count:,} messages: {len(sizes)} readings of {sum(sizes) / 1e6:.1f} MB, "
            f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"
        )
    start, day, ten_days = costs.values()
    seconds, memory = ((ten - none) / (one - none) for none, one, ten in zip(start, day, ten_days, strict=True))
    print(f"Ten times the messages, less start-up: {seconds:.1f} times the time, and {memory:.1f} times the memory")


def clicks() -> None:
    """Clicks with and without readings under way take turns, in one running bot. A reading takes the model 3 s."""
    with FakeModel() as model, unpaced_office(model) as office:
        slack, reader = office.slack, NumberedReader()
        model.read = lambda request: time.sleep(3) or reader(request)
        busy = [slack.add_channel(f"CBUSY{number}") for number in range(4)]
        with Store(office.db) as store:
            for channel in busy:
                channels.save(store, channel, office.clock(), sample_percent=0)
        times: dict[bool, list[float]] = {False: [], True: []}
        for turn, is_reading in enumerate([False, True] * 4):
            under_way = len(model.readings) + len(busy) * is_reading
            for channel in busy if is_reading else ():
                office.post(
                    AGENT,
                    f"Because of case {turn}",
                    office.post(GUEST, f"Why does case {turn}", None, channel),
                    channel,
                )
            office.clock.advance(5 * 3600)
            wait_for(lambda count=under_way: len(model.readings) == count, 120)
            for number in range(10):
                reply = office.thread(answer=f"Refund {turn}.{number} takes five days.")[1]
                started = office.clock()
                office.shortcut(LEAD, reply)
                card = wait_for(lambda reply=reply: [post for post in slack.posts() if post["ts"] > reply])[0]
                times[is_reading].append(float(card["ts"]) - started)
                time.sleep(0.1)
            office.settle(120)
        idle, reading = (1000 * statistics.median(times[is_reading]) for is_reading in (False, True))
        print(f"Click to card: {idle:.0f} ms, and {reading:.0f} ms during readings: {reading / idle:.2f} times")


if __name__ == "__main__":
    growth()
    clicks()
