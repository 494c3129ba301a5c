"""The ways to a Fréchet mean. `choice` picks one for a metric, and estimators call that."""
