"""From text to a `Table` of cells, however the file was saved."""
