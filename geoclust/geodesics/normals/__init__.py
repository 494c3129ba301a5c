"""The multivariate normal in any dimension."""
