"""Learning from clicks: where each points, what else is like it, and what it is called."""
