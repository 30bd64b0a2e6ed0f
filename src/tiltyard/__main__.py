"""Lets `python -m tiltyard` stand in for the `tiltyard` command."""

from tiltyard.cli import main

if __name__ == "__main__":
    main()
