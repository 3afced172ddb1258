"""The experiments of the two papers that faircut implements. See docs/papers.md."""
