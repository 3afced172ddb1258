"""Protected attributes, bounds on cluster loads, and exact feasibility."""
