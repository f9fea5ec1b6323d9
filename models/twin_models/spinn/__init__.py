"""Causal Aux SPINN: one network for each axis, multiplied together, and trained on separable losses."""
