"""Finding, listing and reminding people of what customers are owed."""
