"""From a path to the series in it: headers first, pixels only when asked for."""
