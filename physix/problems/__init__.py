"""Systems with known laws, built in or generated, and the problems that they pose."""
