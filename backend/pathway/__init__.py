"""What follows from a change or from time: the snapshot, the rules, the notices and the timer."""
