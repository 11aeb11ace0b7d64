"""Many episodes for each of several players, on paired seeds."""
