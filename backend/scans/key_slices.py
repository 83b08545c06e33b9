"""Choose the slices that show a CT best, for its first picture and for paper."""

from inference.result import Result


def key_slices(result: Result, count: int) -> list[int]:
    """The most opaque slice at each of `count` levels, from the top down.

    The lungs' ends are left aside, since a speck there is a large share. The slice with the most
    free air, wherever it lies, takes the place of the nearest.
    """
    shares = enumerate(plane["opacity_percent"] for plane in result["slices"])
    opacities = {index: share for index, share in shares if share is not None}
    with_lung = list(opacities)
    margin = len(with_lung) // 5
    middle = with_lung[margin : len(with_lung) - margin][::-1]
    levels = [
        middle[len(middle) * n // count : len(middle) * (n + 1) // count] for n in range(count)
    ]
    keys = [
        max(level, key=lambda z: (round(opacities[z]), -abs(z - level[len(level) // 2])))
        for level in levels
        if level
    ]
    air_ml, airiest = max((result["slices"][z].get("free_air_ml", 0), z) for z in with_lung)
    if air_ml:
        keys[keys.index(min(keys, key=lambda z: abs(z - airiest)))] = airiest
    return keys
