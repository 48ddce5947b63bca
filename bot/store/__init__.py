"""The database: one SQLite file that holds all state. All SQL lives in this package."""
