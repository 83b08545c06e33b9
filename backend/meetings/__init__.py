"""A team's meeting: its agenda, the screen that everyone follows, and its decisions."""
