"""The paper's problems and some harder ones, with their exact answers. The solver never imports this."""
