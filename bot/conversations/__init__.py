"""Conversations from any source, and the replies in them with their questions."""
