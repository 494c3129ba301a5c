"""Shortest paths that touch an edge of the domain, or cross a place where it is singular."""
