"""Help-desk exports, read into the same conversations as Slack's."""
