"""Errors and parameters shared by every package."""
