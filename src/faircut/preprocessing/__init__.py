"""Encoding of a table's numbers, text and missing values as a feature matrix."""
