"""The Bolt app, and all that talks to Slack."""
