"""Eigensolvers for the Laplacian under the fairness constraint."""
