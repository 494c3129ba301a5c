"""From typed parameters, and the files that they name, to a metric."""
