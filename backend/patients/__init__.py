"""Identity, episodes, observations, responsibility, and the one way to change an episode."""
