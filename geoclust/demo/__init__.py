"""The three jobs of ``geoclust demo``, and their picture."""
