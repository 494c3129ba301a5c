"""The geoclust command. It parses and prints; the work is done elsewhere."""

from geoclust.cli.group import main

__all__ = ["main"]
