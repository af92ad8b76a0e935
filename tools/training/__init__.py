"""Trainers for the two networks."""
