"""Reading cases, articles and exports from the files that people supply, and writing tables out."""
