"""D-NeuSA: a spectral basis, a linear part integrated exactly, and a network for each time window."""
