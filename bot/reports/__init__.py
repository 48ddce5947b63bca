"""Computes the figures of reports and exports. Slack cards and terminal output are drawn elsewhere."""
