"""Language models that run in this process: one player, and a back end for each library."""
