"""Objectives, initialization and refinement of partitions."""
