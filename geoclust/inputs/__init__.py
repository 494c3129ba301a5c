"""What every reader and public call does to named or masked numbers before it uses them."""
