"""The compiled passes of the multilevel partitioner."""
