"""What patients send from home, and the advice that they get."""
