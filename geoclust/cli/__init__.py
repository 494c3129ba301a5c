"""The geoclust command."""
