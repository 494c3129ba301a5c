"""From a TPS file, a table or an array to specimens with landmarks."""
