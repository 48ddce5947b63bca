"""The `grader` command: one module for each subcommand, named after it."""
