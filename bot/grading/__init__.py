"""The one path from a reply to its grade, for a click, a sample, an import and a trial."""
