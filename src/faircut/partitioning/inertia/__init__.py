"""Centroid objectives on feature matrices: k-means and Gaussian mixtures, under constraints."""
