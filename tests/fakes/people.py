"""People using the bot: what Slack sends when they type and click, over either transport."""

import http.client
import itertools
import json
import threading
import time
from contextlib import suppress
from urllib.parse import urlencode

from slack_sdk.signature import SignatureVerifier
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.fakes.block_kit import elements
from tests.fakes.slack import SIGNING_SECRET, SUPPORT, TEAM
from tests.fakes.web import wait_for


class OverHttp:
    def __init__(self, port=None, secret=SIGNING_SECRET):
        self.port, self.secret = port, secret

    def signed(self, kind, payload):
        form = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
        body = json.dumps(payload) if kind == "events_api" else urlencode(form)
        now = str(int(time.time()))
        headers = {
            "Content-Type": "application/json" if kind == "events_api" else "application/x-www-form-urlencoded",
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": SignatureVerifier(self.secret).generate_signature(timestamp=now, body=body),
        }
        return body, headers

    def send(self, kind, payload):
        """The acknowledgement's body."""
        body, headers = self.signed(kind, payload)
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        try:
            connection.request("POST", "/slack/events", body, headers)
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        if response.status != 200:
            raise ConnectionError(f"HTTP {response.status}")
        return json.loads(text) if text.startswith("{") else {"text": text}

    def close(self):
        pass


class OverSocket:
    def __init__(self, slack):
        self.connection = None
        self._acks = {}
        self._ids = itertools.count()
        self._server = serve(self._talk, "127.0.0.1", 0, ping_interval=None, compression=None, close_timeout=0.1)
        slack.socket_url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/link?ticket=secret"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _talk(self, connection):
        with suppress(ConnectionClosed):
            connection.send(json.dumps({"type": "hello"}))
            self.connection = connection
            for frame in connection:
                ack = json.loads(frame)
                arrived, payload = self._acks[ack["envelope_id"]]
                payload.update(ack.get("payload") or {})
                arrived.set()

    def send(self, kind, payload):
        envelope = f"envelope-{next(self._ids)}"
        arrived, ack = self._acks[envelope] = threading.Event(), {}
        wait_for(lambda: self.connection).send(json.dumps({"envelope_id": envelope, "type": kind, "payload": payload}))
        assert arrived.wait(20), "no acknowledgement"
        return ack

    def cut(self):
        connection, self.connection = self.connection, None
        connection.socket.shutdown(2)

    def close(self):
        self._server.shutdown()


def _answer(element, value):
    if element["type"] == "file_input":
        return {"files": value or []}
    kind = element["type"]
    if kind in ("static_select", "radio_buttons"):
        return {"selected_option": {"value": value} if value else element.get("initial_option")}
    if kind in ("checkboxes", "multi_static_select"):
        chosen = element.get("initial_options", []) if value is None else [{"value": choice} for choice in value]
        return {"selected_options": chosen}
    if kind == "multi_conversations_select":
        return {"selected_conversations": element.get("initial_conversations", []) if value is None else value}
    if kind == "multi_users_select":
        return {"selected_users": element.get("initial_users", []) if value is None else value}
    return {"value": element.get("initial_value") if value is None else str(value)}


class People:
    def __init__(self, slack, transport):
        self.slack, self.transport = slack, transport
        self._serial = itertools.count()

    def _from(self, user, trigger=None):
        trigger = trigger or f"trigger-{next(self._serial)}"
        self.slack.triggers[trigger] = time.monotonic()
        return {"trigger_id": trigger, "response_url": f"{self.slack.url}/respond/{user}/{trigger}"}

    def _interact(self, kind, user, trigger=None, **fields):
        who = {"user": {"id": user, "team_id": self.slack.users[user]["team_id"]}, "team": {"id": TEAM}}
        return self.transport.send("interactive", {"type": kind} | who | self._from(user, trigger) | fields)

    def type(self, user, text="", channel=SUPPORT):
        command = {"command": "/grade", "text": text, "user_id": user, "channel_id": channel, "team_id": TEAM}
        command["channel_name"] = "directmessage" if channel.startswith("D") else channel[1:].lower()
        return self.transport.send("slash_commands", command | self._from(user)).get("text", "")

    def shortcut(self, user, ts, channel=SUPPORT, callback="grade_reply", trigger=None):
        where = {"channel": {"id": channel}, "message": dict(self.slack.messages[channel][ts]), "message_ts": ts}
        return self._interact("message_action", user, trigger, callback_id=callback, **where)

    def click(self, user, message, label, channel=SUPPORT):
        button = next(b for b in elements(message["blocks"], "button") if b["text"]["text"] == label)
        return self.press(user, button["action_id"], button["value"], channel)

    def press(self, user, action_id, value, channel=SUPPORT):
        action = {"type": "button", "action_id": action_id, "block_id": "b", "value": value}
        if channel is None:  # On the Home tab.
            return self._interact("block_actions", user, actions=[action], view={"type": "home"}, response_url=None)
        return self._interact("block_actions", user, actions=[action], channel={"id": channel})

    def use(self, user, surface, label, choice=None, row=0):
        """Use a button or menu of a private answer, a DM, a window or the Home tab, with all that Slack then sends."""
        block, control = [
            (block, control)
            for block in surface["blocks"]
            for control in [*block.get("elements", []), block.get("accessory", {})]
            if "action_id" in control and (control.get("text") or control["placeholder"])["text"] == label
        ][row]
        action = {key: control[key] for key in ("type", "action_id", "value") if key in control}
        action["block_id"] = block.get("block_id", "b")
        if control["type"] == "users_select":
            action["selected_user"] = choice
        elif choice:
            [action["selected_option"]] = [option for option in control["options"] if option["text"]["text"] == choice]
        if surface.get("type") in ("home", "modal"):
            return self._interact("block_actions", user, actions=[action], view=surface, response_url=None)
        where = {"channel": {"id": f"D{user}"}, "message": surface} if "ts" in surface else {"channel": {"id": SUPPORT}}
        return self._interact("block_actions", user, actions=[action], **where)

    def submit(self, user, view, **answers):
        """Inputs that are not named keep their initial value."""
        inputs = {block["block_id"]: block["element"] for block in elements(view["blocks"], "input")}
        answers = {f"score:{name}" if f"score:{name}" in inputs else name: value for name, value in answers.items()}
        assert set(answers) <= set(inputs), inputs.keys()
        values = {
            name: {element["action_id"]: {"type": element["type"]} | _answer(element, answers.get(name))}
            for name, element in inputs.items()
        }
        return self._interact("view_submission", user, view=view | {"state": {"values": values}}, response_url=None)

    def event(self, **event):
        envelope = {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{next(self._serial)}", "event": event}
        return self.transport.send("events_api", envelope)
