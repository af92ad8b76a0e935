"""Evaluation and training. Run the modules from the repository root with `python -m`."""
