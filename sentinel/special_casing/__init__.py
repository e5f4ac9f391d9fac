"""Find code that gives the new tests their answers without solving the problem."""
