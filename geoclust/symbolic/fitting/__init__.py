"""Maximum-likelihood fits of a family to many samples, compiled from its density."""
