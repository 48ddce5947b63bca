"""Calling Slack: its rate limits, its people, who can read a channel, and posting exactly once."""
