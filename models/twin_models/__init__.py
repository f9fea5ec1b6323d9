"""Numerics on torch, NumPy and SciPy alone: no files, units or network."""
