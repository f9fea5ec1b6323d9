"""The five problems of the D-NeuSA paper, their references, and a classical solver to stand beside."""
