"""The judge that runs on small local models, with no key."""
