"""The prior of a form that has no name: a description length, in which rare terms cost more."""
