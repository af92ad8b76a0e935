"""Measurements of the real elements, beside their peers."""
