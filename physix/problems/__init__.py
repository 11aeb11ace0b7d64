"""Built-in systems, measured files, and the problems that they pose."""
