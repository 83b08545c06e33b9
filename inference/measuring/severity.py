"""The CT severity score: 0 to 5 for each lobe, by the share of it that is opaque."""

# Above any lobe of a training patient without pneumonia, and no higher than the least staged
# opacity, so that a scan with a stage never scores 0.
NOISE_FLOOR_PERCENT = 1.0
MOST_SCORE = 5


def lobe_score(opacity_percent: float) -> int:
    """0 under 1% of the lobe, 1 under 5%, 2 up to 25%, 3 up to 50%, 4 up to 75%, and then 5."""
    if opacity_percent < NOISE_FLOOR_PERCENT:
        return 0
    if opacity_percent < 5:
        return 1
    return 2 + sum(opacity_percent > edge for edge in (25, 50, 75))
