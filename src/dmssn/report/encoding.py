"""Pictures as bytes, and as text for a page."""

import base64
import io

from PIL import Image


def encoded(image: Image.Image, kind: str) -> bytes:
    """PNG or JPEG bytes."""
    stream = io.BytesIO()
    image.save(stream, kind, quality=85, compress_level=3)
    return stream.getvalue()


def data_url(image: Image.Image, kind: str = "PNG") -> str:
    """A picture as text for a page."""
    return f"data:image/{kind.lower()};base64,{base64.b64encode(encoded(image, kind)).decode()}"
