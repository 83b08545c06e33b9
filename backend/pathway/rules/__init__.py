"""The rule book: what stands for a patient, what must be done, by whom, and who is told.

Nothing here reads a database or a clock, or imports Django. Start at `decide`.
"""
