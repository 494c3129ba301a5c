"""The structure of a log density: its independent components, kinks and stable forms."""
