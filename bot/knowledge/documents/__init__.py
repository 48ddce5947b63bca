"""Readers that turn each format of article into the same outline of headings and paragraphs."""
