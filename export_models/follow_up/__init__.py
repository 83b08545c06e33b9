"""Check the comparison of two scans, and measure the noise behind its thresholds."""
