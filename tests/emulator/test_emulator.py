"""The main flow against a Slack that other people wrote, with the manifest's scopes enforced."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from slack_sdk import WebClient

from bot.settings import Settings
from bot.slack.server import running
from tests.fakes.block_kit import shown
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.people import OverHttp
from tests.fakes.slack import MANIFEST, SIGNING_SECRET
from tests.fakes.web import free_port, wait_for

HERE = Path(__file__).parent
APP = {"app_id": "A0APP", "bot_id": "B0APP", "bot_user_id": "U0APP"}
ROLES = ("customer", "agent", "lead")
SEED = {
    "team": {"name": "Test", "domain": "test"},
    "strict_scopes": True,
    "users": [{"name": role} for role in ROLES],
    "channels": [{"name": "support"}, {"name": "escalations", "is_private": True}],
    "oauth_apps": [{"client_id": "1.1", "client_secret": "x", "name": "Reply Grader", "redirect_uris": [], **APP}],
    "tokens": [
        {"token": "xoxb-app", "type": "bot", "user_id": "U0APP", "scopes": MANIFEST["oauth_config"]["scopes"]["bot"]}
        | APP,
        *({"token": f"xoxp-{role}", "type": "user", "user": role} for role in ROLES),
    ],
}


@pytest.fixture(scope="module")
def api_url():
    if not (shutil.which("node") and (HERE / "node_modules").is_dir()):
        assert not os.environ.get("REQUIRE_EMULATOR"), "the emulator is not installed"
        pytest.skip("run `npm install --prefix tests/emulator` first")
    port = free_port()
    command = ["node", str(HERE / "serve.mjs"), str(port), json.dumps({"slack": SEED})]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as emulator:
        try:
            assert any("listening" in line for line in emulator.stdout)
            yield f"http://127.0.0.1:{port}/api/"
        finally:
            emulator.kill()


@pytest.mark.parametrize("name", ["support", "escalations"])
def test_shortcut_in_card_in_thread_row_in_log(api_url, slack, model, grader, name):
    customer, agent, lead = (WebClient(f"xoxp-{role}", base_url=api_url) for role in ROLES)
    channels = lead.conversations_list(types="public_channel,private_channel")["channels"]
    channel = next(channel["id"] for channel in channels if channel["name"] == name)
    lead.conversations_invite(channel=channel, users="U0APP")
    root = customer.chat_postMessage(channel=channel, text=QUESTION)["ts"]
    reply = agent.chat_postMessage(channel=channel, text=ANSWER, thread_ts=root)["message"]
    requester = lead.auth_test()
    settings = Settings(
        slack_bot_token="xoxb-app",
        slack_signing_secret=SIGNING_SECRET,
        slack_api_url=api_url,
        openai_base_url=model.base_url,
        port=free_port(),
    )
    shortcut = {
        "type": "message_action",
        "callback_id": "grade_reply",
        "trigger_id": "1",
        "response_url": f"{slack.url}/respond/lead/1",
        "team": {"id": requester["team_id"]},
        "user": {"id": requester["user_id"]},
        "channel": {"id": channel},
        "message": reply,
    }
    with running(settings):
        OverHttp(settings.port).send("interactive", shortcut)
        [card] = wait_for(
            lambda: lead.conversations_replies(channel=channel, ts=root)["messages"][2:] or slack.responses
        )

    assert "7.6 out of 10" in shown(card)
    assert card["thread_ts"] == root
    assert [(row["overall_score"], row["agent"]) for row in grader("export").lines] == [(7.6, reply["user"])]
