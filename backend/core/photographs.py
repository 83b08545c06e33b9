"""Decode a photograph, and encode it afresh. Never call this in the web process.

It imports no Django, so that a helper process can run it.
"""

import io

from PIL import Image, ImageOps

MOST_MEGAPIXELS = 64  # A phone's largest ordinary picture has 50.
MOST_PHOTOGRAPH_BYTES = 64 * 1024**2
LONGEST_SIDE_PX = 4096
JPEG_QUALITY = 90
BROKEN = (OSError, SyntaxError, ValueError, TypeError, EOFError)


class Unreadable(Exception):  # noqa: N818 - it says what is wrong
    """It is damaged, or is no picture."""


class TooLarge(Unreadable):
    """It has more than `MOST_MEGAPIXELS`."""


def upright(content: bytes, longest_side_px: int = LONGEST_SIDE_PX) -> Image.Image:
    """Its pixels and nothing else, in RGB, turned as the camera was held. Raises `Unreadable`."""
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "BMP")) as image:
            if image.width * image.height > MOST_MEGAPIXELS * 10**6:
                raise TooLarge
            image.draft(None, (longest_side_px, longest_side_px))
            turned = _opaque(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError as error:
        raise TooLarge from error
    except BROKEN as error:
        raise Unreadable from error
    turned.thumbnail((longest_side_px, longest_side_px))
    turned.info = {}  # Or Pillow would save some of the metadata again.
    return turned


def afresh(content: bytes, media_type: str, longest_side_px: int = LONGEST_SIDE_PX) -> bytes:
    """The pixels from `upright` in a new JPEG or PNG, with no location or other metadata."""
    image, out = upright(content, longest_side_px), io.BytesIO()
    # No subsampling, which would blur the thin red grid of an ECG.
    image.save(out, media_type.removeprefix("image/"), quality=JPEG_QUALITY, subsampling=0)
    return out.getvalue()


def without_place(content: bytes) -> bytes:
    """The file with its metadata removed. Unchanged if it has none, or cannot be decoded."""
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG")) as image:
            if image.width * image.height > MOST_MEGAPIXELS * 10**6:
                raise TooLarge
            image.load()  # A PNG can have its metadata after its pixels.
            has_metadata = any(not str(key).startswith(("jfif", "dpi")) for key in image.info)
            media_type = "image/png" if image.format == "PNG" else "image/jpeg"
        return afresh(content, media_type) if has_metadata else content
    except (Unreadable, Image.DecompressionBombError, *BROKEN):
        return content


def _opaque(image: Image.Image) -> Image.Image:
    """What was transparent is paper white, or a black trace on it would vanish."""
    if image.mode.startswith("I"):  # Converting would clip 16 bits to 8, and not scale them.
        image = image.point(lambda grey: grey / 256)
    if not image.has_transparency_data:
        return image.convert("RGB")
    paper = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")
