"""Check a derivation: its identities, or a researcher's formulas entry by entry."""
