"""Loopback stand-ins for Slack and a model server, shared by the tests and the benchmarks."""
