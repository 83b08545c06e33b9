"""A patient's access and carers, and their letters, plan, readings, advice and messages."""
