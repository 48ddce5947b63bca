"""Reading cases and records from the files that people supply, and writing tables out."""
