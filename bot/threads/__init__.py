"""Slack messages in, a case out. Pure, and the same for live grading, sampling and import."""
