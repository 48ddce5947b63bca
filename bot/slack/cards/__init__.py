"""Draws the bot's messages and forms in Slack's Block Kit. These are pure functions, which send nothing."""
