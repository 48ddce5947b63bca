"""The local judge's training data, and the command that makes its weights."""
