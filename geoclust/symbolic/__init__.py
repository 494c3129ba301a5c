"""From a density to its tensors; the catalogue; fitting; verifying claims."""
