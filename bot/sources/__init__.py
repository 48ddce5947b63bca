"""Where conversations come from: Slack's messages and help desks' tickets, behind one protocol."""
