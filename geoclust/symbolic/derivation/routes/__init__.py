"""The ways of taking the expectations that define the tensors, one to a module."""
