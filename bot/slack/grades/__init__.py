"""Asking for a grade, and its card: drawn, delivered, redrawn and taken down."""
