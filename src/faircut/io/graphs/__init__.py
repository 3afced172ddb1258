"""Graphs: edge lists and other tabular layouts, graph file formats, and their join with nodes."""
