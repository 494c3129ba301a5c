"""A derivation in other languages."""
