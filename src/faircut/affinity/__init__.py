"""Affinity graphs built from feature matrices."""
