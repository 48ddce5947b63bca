"""Rubrics, cases and grades as plain values, with no network and no database."""

from typing import Any

# A JSON object from outside, such as one of Slack's payloads.
Json = dict[str, Any]
