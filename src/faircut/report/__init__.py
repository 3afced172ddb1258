"""Summaries of a clustering, and their presentation as text, HTML and worksheets."""
