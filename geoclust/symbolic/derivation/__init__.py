"""From a density to its tensors, by the first route that holds."""
