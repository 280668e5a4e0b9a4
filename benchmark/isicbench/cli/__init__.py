"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

# Importing a module adds its commands to `main`.
from isicbench.cli import board, captioning, running, scoring, selftest, study, systems, tasks  # noqa: F401
from isicbench.cli.group import main

__all__ = ["main"]
