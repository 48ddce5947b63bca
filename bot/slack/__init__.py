"""The Slack bot: its Bolt app, its jobs, and everything else that talks to Slack."""
