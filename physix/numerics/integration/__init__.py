"""From an equation to a program for the kernel, and running the integrators on that program."""
