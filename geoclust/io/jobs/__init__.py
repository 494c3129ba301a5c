"""What each command does with the points, and the results that it writes."""
