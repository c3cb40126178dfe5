"""`python -m fraccore`, for when the command is not on the PATH."""

from fraccore.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
