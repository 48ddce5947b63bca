"""The one SQLite file that holds all state. All SQL lives here."""
