"""From a table or a document to points of the kind that a metric declares."""
