"""``python -m geoclust`` is the geoclust command."""

from geoclust.cli import main

if __name__ == "__main__":
    main(prog_name="geoclust")
