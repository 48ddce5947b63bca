"""The judge that asks a language model on any OpenAI-compatible server."""
