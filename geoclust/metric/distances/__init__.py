"""Many distances at once, by the fastest way that a metric's author gave."""
