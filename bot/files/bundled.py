"""Finding the files that ship with the package, and turning the Slack app's manifest into a link that creates it."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ruamel.yaml import YAML


def bundled(name: str) -> Path:
    """Return the path of a bundled file, which is inside the package in a wheel and at the top of a checkout."""
    package = Path(__file__).resolve().parent.parent
    inside = package / "_bundled"
    return (inside if inside.is_dir() else package.parent) / name


def manifest() -> dict[str, Any]:
    """Load the Slack app's manifest."""
    document: dict[str, Any] = YAML(typ="safe").load(bundled("manifest.yml"))
    return document


def create_app_link(request_url: str | None = None) -> str:
    """Return a link to Slack's new-app page with the manifest filled in.

    The app uses HTTP if it is given a public `request_url`, and Socket Mode otherwise.
    """
    document = manifest()
    if request_url:
        settings = document["settings"]
        settings["socket_mode_enabled"] = False
        settings["interactivity"]["request_url"] = settings["event_subscriptions"]["request_url"] = request_url
        document["features"]["slash_commands"][0]["url"] = request_url
    return "https://api.slack.com/apps?new_app=1&manifest_json=" + quote(json.dumps(document, separators=(",", ":")))
