"""From a manifest or a feature table to a pairwise model and an honest account of it."""
