"""The judges: a language model, or small models on this machine."""
