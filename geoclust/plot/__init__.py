"""Pictures of points and clusters."""
