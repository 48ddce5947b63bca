"""Run each from the project's top folder as `python -m benchmarks.NAME`, after `scripts/test`."""
