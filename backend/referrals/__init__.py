"""The sheet, its states and the discussion."""
