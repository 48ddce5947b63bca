"""Slack's messages as conversations, whether they come from its API or from an export."""
