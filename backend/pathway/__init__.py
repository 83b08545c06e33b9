"""What follows from what: reactions, tasks, escalations and notices."""
