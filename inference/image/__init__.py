"""Volumes, slices, their labels and grids: what every later step works on."""
