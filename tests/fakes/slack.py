"""A Slack workspace behind the Web API, with the quirks and limits that the real one is documented to have."""

import json
import math
import threading
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl

from ruamel.yaml import YAML

from tests.fakes import block_kit
from tests.fakes.web import Loopback, Raw

MANIFEST = YAML(typ="safe").load(Path(__file__).parents[2] / "manifest.yml")
BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-test-token", "xapp-test-token", "test-signing-secret"
TEAM, BOT = "T1", "UBOT"
CUSTOMER, AGENT, LEAD, COLLEAGUE, GUEST, OUTSIDER = "UCUSTOMER", "UAGENT", "ULEAD", "UCOLLEAGUE", "UGUEST", "UOUTSIDER"
SUPPORT = "CSUPPORT"
ENTERPRISE = "E1"
TRIGGER_SECONDS = 3
# Calls a minute, from each method's page in Slack's reference.
TIERS = {
    20: "users.list conversations.list usergroups.list usergroups.users.list",
    50: "conversations.replies conversations.history conversations.info conversations.open chat.update chat.delete"
    " users.conversations conversations.join",
    100: "conversations.members users.info chat.postEphemeral views.open views.push views.update views.publish",
}
A_MINUTE = {method: calls for calls, methods in TIERS.items() for method in methods.split()}
READS = ("conversations.", "users.", "auth.")


class Refusal(Exception):
    pass


class Lost:
    """A fault: the call takes effect, and then its answer is lost."""


@dataclass
class Slow:
    """A fault: the call takes effect at once, and its answer comes after these seconds."""

    seconds: float


@dataclass
class Late:
    """A fault: the connection drops, and the call takes effect after these seconds all the same."""

    seconds: float


class Limits:
    """Each method's tier, and one post a second in a channel. `times` raises them all, to shorten a long run."""

    def __init__(self, times=1):
        self.times, self.refused = times, Counter()
        self._windows, self._lock = {}, threading.Lock()

    def refusal(self, method, arguments):
        if method == "chat.postMessage":
            key, calls, seconds = (method, arguments["channel"]), self.times, 1
        elif method in A_MINUTE:
            key, calls, seconds = method, A_MINUTE[method], 60 / self.times
        else:
            return None
        with self._lock:
            now = time.monotonic()
            ends, used = self._windows.get(key, (now, 0))
            if now >= ends:
                ends, used = now + seconds, 0
            if used < calls:
                self._windows[key] = (ends, used + 1)
                return None
            self.refused[method] += 1
        return Raw(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": math.ceil(ends - now)})


class FakeSlack(Loopback):
    def __init__(self):
        self.limits, self.triggers, self.enterprise = Limits(), {}, None
        self.lock = threading.RLock()
        self.clock = time.time
        self.users, self.channels, self.messages = {}, {}, defaultdict(dict)
        self.calls, self.responses, self.modals, self.homes = [], [], [], {}
        self.rejected_blocks = []
        self.groups, self.files, self.downloads = {}, {}, []
        self._uploads, self.sent_files = {}, []
        self.faults = defaultdict(deque)
        self.intercept = lambda method, arguments: None
        self.page_size = 200
        self.socket_url = None
        self.scopes = list(MANIFEST["oauth_config"]["scopes"]["bot"])
        self._last_ts = 0
        self.add_user(CUSTOMER)
        self.add_user(AGENT, profile={"title": "Support at Test"})
        self.add_user(COLLEAGUE)
        self.add_user(LEAD, is_admin=True)
        self.add_user(GUEST, is_restricted=True)
        self.add_user(OUTSIDER, team_id="TOTHER")
        self.add_user(BOT, is_bot=True)
        self.add_channel(SUPPORT)
        super().__init__()
        self.api_url = f"{self.url}/api/"

    def add_user(self, user, **fields):
        self.users[user] = {"id": user, "team_id": TEAM, "name": user[1:].lower()} | fields

    def add_sibling(self, user, teams=("T2",), **fields):
        """Someone from another workspace of the same Enterprise Grid, whom users.list leaves out."""
        self.enterprise = ENTERPRISE
        self.add_user(user, team_id=teams[0], enterprise_user={"enterprise_id": ENTERPRISE, "teams": teams}, **fields)

    def add_channel(self, channel, members=(CUSTOMER, AGENT, LEAD, COLLEAGUE, BOT), **flags):
        info = {"id": channel, "name": channel[1:].lower(), "is_private": False, "is_ext_shared": False}
        self.channels[channel] = info | {"members": list(members)} | flags
        return channel

    def say(self, user, text="", thread=None, channel=SUPPORT, **fields):
        with self.lock:
            self._last_ts = max(self._last_ts + 1, int(self.clock() * 1e6))
            ts = fields.pop("ts", None) or f"{self._last_ts // 10**6}.{self._last_ts % 10**6:06}"
            message = {"type": "message", "ts": ts, "text": text} | fields
            if user:
                message |= {"user": user, "team": self.users[user]["team_id"]}
            # A reply to a message that is gone lands in the channel.
            if root := self.messages[channel].get(thread):
                message["thread_ts"] = thread
                root |= {"thread_ts": thread, "reply_count": root.get("reply_count", 0) + 1, "latest_reply": ts}
                root["reply_users"] = list(dict.fromkeys([*root.get("reply_users", []), user or fields.get("bot_id")]))
            self.messages[channel][ts] = message
            return ts

    def upload(self, name, content, mimetype, **fields):
        """The file object for a message's `files`."""
        path = f"/files-pri/{len(self.files)}/{name}"
        self.files[path] = Raw(200, content, {"Content-Type": mimetype})
        described = {"name": name, "mimetype": mimetype, "mode": "hosted", "size": len(content)}
        described["url_private"] = self.url + path
        return described | fields

    def with_viewer(self, file):
        """Make a file's `url_private` lead to a viewer, as a PDF's does, so that only the other address has it."""
        address = file["url_private"]
        self.files[f"{address.removeprefix(self.url)}/view"] = Raw(302, "", {"Location": f"{self.url}/?redir=viewer"})
        return file | {"url_private": f"{address}/view", "url_private_download": address}

    def redirect(self, file, to=None):
        """Move a file, as Enterprise Grid does to files-origin.slack.com, or have it point `to` somewhere else."""
        path = file["url_private"].removeprefix(self.url)
        self.files[f"/origin{path}"] = self.files[path]
        self.files[path] = Raw(302, "", {"Location": to or f"/origin{path}"})
        return file

    def _download(self, path, headers):
        self.downloads.append(path)
        if self.faults["download"]:
            return self.faults["download"].popleft()
        if headers.get("Authorization") != f"Bearer {BOT_TOKEN}" or "files:read" not in self.scopes:
            return Raw(302, "", {"Location": f"/?redir={path}"})
        return self.files[path]

    def posts(self, where=SUPPORT):
        """What the bot has posted in a channel, or in its DM with a user."""
        with self.lock:
            channel = where if where in self.channels else f"D{where}"
            return [message for message in self.messages[channel].values() if message.get("user") == BOT]

    def answer(self, path, headers, body):
        if path in self.files:
            return self._download(path, headers)
        if path.startswith("/?redir="):
            return Raw(200, "<html>Sign in to Slack</html>")
        if path.startswith("/upload/"):
            self._uploads[path] = body
            return Raw(200, "OK")
        if "json" in headers.get("Content-Type", ""):
            arguments = json.loads(body or "{}")
        else:
            arguments = dict(parse_qsl(body.decode()))
        method = "respond" if path.startswith("/respond/") else path.removeprefix("/api/")
        self.calls.append((method, arguments))
        fault = self.faults[method].popleft() if self.faults[method] else self.intercept(method, arguments)
        if isinstance(fault, Raw):
            return fault
        if refusal := self.limits.refusal(method, arguments):
            return refusal
        if isinstance(fault, Late):
            landing = threading.Timer(fault.seconds, self._carry_out, [method, arguments, path, headers, None])
            landing.daemon = True
            landing.start()
            return Raw(None)
        answer = self._carry_out(method, arguments, path, headers, fault)
        if isinstance(fault, Slow):
            time.sleep(fault.seconds)
        return answer

    def _carry_out(self, method, arguments, path, headers, fault):
        try:
            if isinstance(fault, str):
                raise Refusal(fault)
            if method == "respond":
                self._check(arguments)
                self.responses.append(arguments | {"user": path.split("/")[2], "url": path})
                return Raw(200, "ok")
            if headers.get("Authorization") != f"Bearer {APP_TOKEN if method.startswith('apps.') else BOT_TOKEN}":
                raise Refusal("invalid_auth")
            with self.lock:
                result = json.loads(json.dumps(getattr(self, method.replace(".", "_"))(**arguments)))
        except Refusal as refusal:
            return Raw(
                400 if method == "respond" else 200,
                dict(zip(("error", "needed"), refusal.args, strict=False), ok=False),
            )
        scopes = {"X-OAuth-Scopes": ",".join(self.scopes)}
        return Raw(None) if fault is Lost else Raw(200, {"ok": True} | result, scopes)

    def _check(self, message):
        if faults := block_kit.faults(message.get("blocks") or []):
            self.rejected_blocks += faults
            raise Refusal("invalid_blocks")
        if len(message.get("text", "")) > 4000:
            self.rejected_blocks.append("text too long")
            raise Refusal("msg_too_long")

    def _channel(self, channel, *, joined=True):
        info = self.channels.get(channel)
        if info is None or (info["is_private"] and BOT not in info["members"]):
            raise Refusal("channel_not_found")
        if joined and BOT not in info["members"]:
            raise Refusal("not_in_channel")
        return info

    def _page(self, key, items, cursor=0, limit=100, first=(), **_):
        start = int(cursor)
        end = start + min(int(limit), self.page_size)
        more = end < len(items)
        paging = {"has_more": more, "response_metadata": {"next_cursor": str(end) if more else ""}}
        return {key: [*first, *items[start:end]]} | paging

    def auth_test(self, **_):
        me = {"team_id": TEAM, "team": "Test", "user_id": BOT, "bot_id": "BBOT", "url": "https://test.slack.com/"}
        return me | {"enterprise_id": self.enterprise}

    def apps_connections_open(self, **_):
        return {"url": self.socket_url}

    def users_info(self, user):
        if user not in self.users:
            raise Refusal("user_not_found")
        return {"user": self.users[user]}

    def users_list(self, **paging):
        return self._page("members", [user for user in self.users.values() if user["team_id"] == TEAM], **paging)

    def _require_scope(self, scope):
        if scope not in self.scopes:
            raise Refusal("missing_scope", scope)

    def usergroups_list(self):
        self._require_scope("usergroups:read")
        return {"usergroups": [{"id": group, "handle": group[1:].lower(), "name": group} for group in self.groups]}

    def usergroups_users_list(self, usergroup):
        self._require_scope("usergroups:read")
        return {"users": self.groups[usergroup]}

    def files_getUploadURLExternal(self, filename, length):
        self._require_scope("files:write")
        return {"upload_url": f"{self.url}/upload/F{len(self._uploads)}", "file_id": f"F{len(self._uploads)}"}

    def files_completeUploadExternal(self, files, channel_id, initial_comment):
        [file] = files
        # An upload can be completed only once.
        if (content := self._uploads.get(path := f"/upload/{file['id']}")) is None:
            raise Refusal("file_not_found")
        self._uploads[path] = None
        sent = {"name": file["title"], "content": content}
        self.sent_files.append(sent | {"channel": channel_id, "comment": initial_comment})
        return {}

    def conversations_list(self, **paging):
        visible = [
            c for c in self.channels.values() if not c.get("is_im") and (BOT in c["members"] or not c["is_private"])
        ]
        return self._page("channels", visible, **paging)

    def users_conversations(self, user, **paging):
        shared = [c for c in self.channels.values() if BOT in c["members"] or not c["is_private"]]
        return self._page("channels", [c for c in shared if user in c["members"] and not c.get("is_im")], **paging)

    def conversations_info(self, channel):
        info = self._channel(channel, joined=False)
        return {"channel": {k: v for k, v in info.items() if k != "members"} | {"is_member": BOT in info["members"]}}

    def conversations_join(self, channel):
        self._require_scope("channels:join")
        info = self._channel(channel, joined=False)
        if info.get("is_archived"):
            raise Refusal("is_archived")
        info["members"] = list(dict.fromkeys([*info["members"], BOT]))
        return self.conversations_info(channel)

    def conversations_members(self, channel, **paging):
        return self._page("members", self._channel(channel, joined=False)["members"], **paging)

    def conversations_open(self, users):
        if f"D{users}" not in self.channels:
            self.add_channel(f"D{users}", [users, BOT], is_im=True, is_private=True)
        return {"channel": {"id": f"D{users}"}}

    def conversations_replies(self, channel, ts, **paging):
        self._channel(channel)
        message = self.messages[channel].get(ts)
        if message is None:
            raise Refusal("thread_not_found")
        replies = [m for m in self.messages[channel].values() if m.get("thread_ts") == ts != m["ts"]]
        return self._page("messages", replies, first=[message], **paging)

    def conversations_history(self, channel, oldest=0, latest="inf", **paging):
        self._channel(channel)
        top = [m for m in self.messages[channel].values() if m.get("thread_ts", m["ts"]) == m["ts"]]
        newest_first = sorted(
            (m for m in top if float(oldest) < float(m["ts"]) < float(latest)), key=lambda m: -float(m["ts"])
        )
        # Given `oldest` alone, Slack starts from that end.
        return self._page("messages", newest_first[::-1] if oldest and latest == "inf" else newest_first, **paging)

    def chat_postMessage(self, channel, text, thread_ts=None, **fields):
        if channel in self.users:
            channel = self.conversations_open(channel)["channel"]["id"]
        if self._channel(channel).get("is_archived"):
            raise Refusal("is_archived")
        self._check({"text": text, **fields})
        ts = self.say(BOT, text, thread_ts, channel, bot_id="BBOT", **fields)
        return {"channel": channel, "ts": ts, "message": self.messages[channel][ts]}

    def chat_postEphemeral(self, channel, user, **message):
        if user not in self._channel(channel)["members"]:
            raise Refusal("user_not_in_channel")
        self._check(message)
        self.responses.append(message | {"user": user, "response_type": "ephemeral"})
        return {}

    def chat_update(self, channel, ts, **fields):
        if self._channel(channel).get("is_archived"):
            raise Refusal("is_inactive")
        if ts not in self.messages[channel]:
            raise Refusal("message_not_found")
        self._check(fields)
        self.messages[channel][ts] |= fields
        return {"channel": channel, "ts": ts}

    def chat_delete(self, channel, ts):
        if self._channel(channel).get("is_archived"):
            raise Refusal("cant_delete_message")
        if self.messages[channel].pop(ts, None) is None:
            raise Refusal("message_not_found")
        return {}

    def _view(self, view):
        if block_kit.elements(view["blocks"], "file_input") and "files:read" not in self.scopes:
            raise Refusal("missing_scope")
        if faults := block_kit.view_faults(view):
            self.rejected_blocks += faults
            raise Refusal("invalid_arguments")
        return view

    def blocks_validate(self, blocks=None, view=None):
        faults = block_kit.view_faults(json.loads(view)) if view else block_kit.faults(json.loads(blocks))
        if faults:
            self.rejected_blocks += faults
            raise Refusal("invalid_view" if view else "invalid_blocks")
        return {}

    def views_open(self, trigger_id, view):
        if time.monotonic() - self.triggers.pop(trigger_id, -math.inf) > TRIGGER_SECONDS:
            raise Refusal("expired_trigger_id")
        self.modals.append(self._view(view) | {"id": f"V{len(self.modals)}"})
        return {"view": self.modals[-1]}

    views_push = views_open

    def views_update(self, view_id, view):
        self.modals[int(view_id[1:])] = self._view(view) | {"id": view_id}
        return {"view": self.modals[int(view_id[1:])]}

    def views_publish(self, user_id, view):
        self.homes[user_id] = self._view(view)
        return {}
