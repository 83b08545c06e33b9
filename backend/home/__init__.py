"""The patient's own: their access and carers, letters, plan, readings, advice and messages."""
