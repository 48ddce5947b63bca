"""Figures out of the log, as values."""
