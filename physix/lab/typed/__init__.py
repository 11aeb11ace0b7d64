"""An equation or a formula that the user typed."""
