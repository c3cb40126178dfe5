"""Speed and accuracy, measured. Run `python -m benchmarks --help` in a checkout."""
