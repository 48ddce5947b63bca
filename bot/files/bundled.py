"""Files that ship with the package."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ruamel.yaml import YAML


def bundled(name: str) -> Path:
    """A wheel carries them inside the package; a checkout keeps them at its top level."""
    package = Path(__file__).resolve().parent.parent
    inside = package / "_bundled"
    return (inside if inside.is_dir() else package.parent) / name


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
