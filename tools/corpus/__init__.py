"""Builds the training and test sets from public sources, and reads them back."""
