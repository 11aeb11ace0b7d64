"""An equation or a formula that the user typed: reading it against the columns, and fitting it."""
