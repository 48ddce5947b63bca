"""The real bot, running against the fake Slack and the fake model."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing

from bot.settings import VARIABLES, Settings
from bot.slack.server import running
from tests.fakes.block_kit import shown
from tests.fakes.people import OverHttp, OverSocket, People
from tests.fakes.slack import (
    AGENT,
    APP_TOKEN,
    BOT,
    BOT_TOKEN,
    COLLEAGUE,
    CUSTOMER,
    LEAD,
    OUTSIDER,
    SIGNING_SECRET,
    SUPPORT,
)
from tests.fakes.web import free_port, is_listening, wait_for

QUESTION = "How long does a refund take, and can it go to another card?"
ANSWER = "Refunds take 5 business days and go back to the card you paid with."


class Clock:
    """Real time, which a test can move."""

    def __init__(self):
        self._offset = 0

    def __call__(self):
        return time.time() + self._offset

    def set(self, moment):
        self._offset = moment.timestamp() - time.time()

    def advance(self, seconds):
        self._offset += seconds


class Office(People):
    def __init__(self, slack, model, folder, socket_mode=False):
        super().__init__(slack, OverSocket(slack) if socket_mode else OverHttp(free_port()))
        self.model, self.folder, self.db = model, folder, folder / "grader.db"
        self.clock = slack.clock = Clock()
        self.bot = self.process = None
        self._stack = ExitStack()
        self.variables = {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_API_URL": slack.api_url,
            "OPENAI_BASE_URL": model.base_url,
            "GRADER_DB": str(self.db),
        }
        if socket_mode:
            self.variables["SLACK_APP_TOKEN"] = APP_TOKEN
        else:
            self.variables |= {"SLACK_SIGNING_SECRET": SIGNING_SECRET, "GRADER_PORT": str(self.transport.port)}

    def start(self, **variables):
        """Start the bot in this process, or restart it."""
        self.stop()
        self.variables |= variables
        self.bot, _ = self._stack.enter_context(running(Settings.model_validate(self.variables), self.clock))
        return self

    def spawn(self, command=(sys.executable, "-m", "bot"), **variables):
        """Start `grader serve` as a process of its own, which can be killed."""
        self.transport.connection = None
        with (self.folder / "serve.log").open("a") as log:
            self.process = subprocess.Popen(
                [*command, "serve"],
                cwd=self.folder,
                env=self._environment() | variables,
                stderr=log,
            )
        port = getattr(self.transport, "port", None)
        wait_for(lambda: self.process.poll() is not None or (is_listening(port) if port else self.transport.connection))
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self._stack.close()
        if self.process:
            self.kill()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
        self.transport.close()

    def sql(self, query, *parameters):
        with closing(sqlite3.connect(self.db, timeout=30)) as db, db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(query, parameters)]

    def settle(self, seconds=30, apart_from=None):
        """Wait until no job is running, being retried, or due, apart from those in one queue."""
        # A job that another one queues after the clock is read here is due too.
        is_owed = "state = 'running' OR (state = 'queued' AND (attempts OR run_at <= max(?, created_at)))"
        owed = f"SELECT 1 FROM jobs WHERE ({is_owed}) AND background IS NOT ? LIMIT 1"
        wait_for(
            lambda: not (any(self.folder.glob("grader.db.job-*")) or self.sql(owed, self.clock(), apart_from)), seconds
        )

    def thread(self, question=QUESTION, answer=ANSWER, channel=SUPPORT, customer=CUSTOMER, agent=AGENT):
        root = self.slack.say(customer, question, channel=channel)
        return root, self.slack.say(agent, answer, root, channel)

    def grade(self, ts, channel=SUPPORT, by=LEAD):
        self.shortcut(by, ts, channel)
        self.settle()

    def told(self, user):
        """Everything that this person was told in private answers."""
        return "\n".join(shown(response) for response in self.slack.responses if response["user"] == user)

    def answer_to(self, act):
        """The private answer or form that an action brings."""
        responses, modals = len(self.slack.responses), len(self.slack.modals)
        act()

        def filled():
            return [view for view in self.slack.modals[modals:] if not shown(view).strip().endswith("…")]

        return wait_for(lambda: self.slack.responses[responses:] or filled())[0]

    def ask(self, user, text, channel=SUPPORT):
        return self.answer_to(lambda: self.type(user, text, channel))

    def form(self, user, message, label):
        """What pressing a button brings."""
        return self.answer_to(lambda: self.click(user, message, label))

    def post(self, user, text, thread=None, channel=SUPPORT, **fields):
        """A message, with the event that Slack sends for it."""
        ts = self.slack.say(user, text, thread, channel, **fields)
        self.event(**self.slack.messages[channel][ts], channel=channel)
        return ts

    def invite(self, channel):
        """Someone types `/invite @Reply Grader` there."""
        members = self.slack.channels[channel]["members"]
        members += [BOT] * (BOT not in members)
        self.event(type="member_joined_channel", user=BOT, channel=channel)

    def customer_channel(self, name, members=(AGENT, COLLEAGUE, LEAD), **flags):
        """A private channel that is shared with a customer, to which the bot has just been invited."""
        channel = f"C{name.upper()}"
        self.slack.add_channel(channel, [OUTSIDER, *members], **{"is_private": True, "is_ext_shared": True} | flags)
        self.invite(channel)
        self.settle()
        return channel

    def home(self, user):
        self.slack.homes.pop(user, None)
        self.event(type="app_home_opened", user=user, tab="home")
        return wait_for(lambda: self.slack.homes.get(user))

    def wait(self, seconds):
        self.clock.advance(seconds)
        self.settle()

    def live_through(self, seconds):
        """Let time pass, with each job run when it falls due, and not all of them at the end."""
        end = self.clock() + seconds
        self.settle()
        next_due = "SELECT min(run_at) AS at FROM jobs WHERE state = 'queued'"
        while (due := self.sql(next_due)[0]["at"]) and due < end:
            self.clock.advance(max(0, due - self.clock()))
            if self.bot:
                self.bot.jobs.job_added.set()
            self.settle()
        self.wait(max(0, end - self.clock()))

    def blind_review(self, user):
        return self.ask(user, "review")

    def delete(self, ts, channel=SUPPORT):
        """A message that has replies leaves a tombstone."""
        with self.slack.lock:
            message = self.slack.messages[channel].pop(ts)
            change = {"subtype": "message_deleted", "deleted_ts": ts}
            if message.get("reply_count"):
                left = message | {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
                self.slack.messages[channel][ts], change = left, {"subtype": "message_changed", "message": left}
        self.event(type="message", channel=channel, **change)

    def edit(self, ts, channel=SUPPORT, **fields):
        before = self.slack.messages[channel][ts]
        after = self.slack.messages[channel][ts] = before | {"edited": {"ts": f"{self.clock():.6f}"}} | fields
        self.event(type="message", subtype="message_changed", channel=channel, message=after, previous_message=before)

    def calls(self, since=0):
        return Counter(method for method, _ in self.slack.calls[since:])

    def erase(self, user):
        """`grader person erase`, as a process of its own."""
        command = [sys.executable, "-m", "bot", "person", "erase", user, "--yes"]
        return subprocess.Popen(command, cwd=self.folder, env=self._environment(), stdout=subprocess.DEVNULL)

    def _environment(self):
        return {name: value for name, value in os.environ.items() if name not in VARIABLES} | self.variables

    def stored_bytes(self):
        # Read by another process: closing the file here would drop this process's SQLite locks.
        files = list(self.folder.glob("grader.db*"))
        read = subprocess.run(["cat", *files], capture_output=True, check=False)
        # A job's file may be moved into the database meanwhile.
        if read.returncode and not all(path.exists() for path in files):
            return self.stored_bytes()
        read.check_returncode()
        return read.stdout

    def judged(self):
        """What the judge saw of each case."""
        return [json.loads(row["brief"]) for row in self.sql("SELECT brief FROM judgement_texts ORDER BY judgement_id")]


def link_to(ts, channel=SUPPORT, query=""):
    return f"https://test.slack.com/archives/{channel}/p{ts.replace('.', '')}{query}"
