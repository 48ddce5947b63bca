"""The Slack app's manifest."""

import json
from typing import Any
from urllib.parse import quote

from ruamel.yaml import YAML

from bot.files.bundled import bundled


def manifest() -> dict[str, Any]:
    document: dict[str, Any] = YAML(typ="safe").load(bundled("manifest.yml"))
    return document


def create_app_link(request_url: str | None = None) -> str:
    """Opens Slack's new-app page with the manifest filled in: for Socket Mode or, given a public address, HTTP."""
    document = manifest()
    if request_url:
        settings = document["settings"]
        settings["socket_mode_enabled"] = False
        settings["interactivity"]["request_url"] = settings["event_subscriptions"]["request_url"] = request_url
        document["features"]["slash_commands"][0]["url"] = request_url
    return "https://api.slack.com/apps?new_app=1&manifest_json=" + quote(json.dumps(document, separators=(",", ":")))
