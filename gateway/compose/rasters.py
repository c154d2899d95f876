"""Rasterises an SVG drawing, or gives a picture a format and a size that suit mail, as a script for the sandbox.

Each job on standard input is a line with its name and the picture's size, and then the picture. Each result is a line
with its size, which is 0 after a failure, and then its bytes. This module imports nothing of the rest.
"""

import io
import re
import struct
import sys
import warnings
import zlib
from html.entities import name2codepoint
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lxml import etree
    from PIL import Image

READING_WIDTH = 1600  # pixels; twice the width of the text
MAX_PIXELS = 120_000_000
DOUBLE_DENSITY = b"pHYs" + struct.pack(">II", 5669, 5669)  # 144 dots an inch, as in drawings and many screenshots
_END_OF_PNG_HEADER = 33
_LARGEST_WIDTH, _LARGEST_BYTES = 2000, 1_500_000
_TALLEST_DRAWING = 6000
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "AVIF")
_NOT_IN_OUTLOOK = ("WEBP", "AVIF")
_MOST_PIXELS_IN_A_GIF, _LARGEST_GIF = 30_000_000, 4_000_000
_SVG = "http://www.w3.org/2000/svg"
_PICTURE_DATA = re.compile(r"data:image/(?:png|jpe?g|gif|webp);base64,")
_UNITS = {"pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "em": 16, "ex": 8}
_FONT = {"darwin": "Helvetica", "win32": "Arial"}.get(sys.platform, "DejaVu Sans")


def job_for(data: bytes) -> str:
    """Returns `draw` or `convert`, `refuse` for a picture with too many pixels, or nothing. It reads the header."""
    if (
        b"<svg" in data[:4000]
        and b"<html" not in data[:4000].lower()
        and data.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<"
    ):
        return "draw"
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                return "refuse"
            is_heavy = len(data) > _LARGEST_BYTES and picture.width * picture.height > 1_000_000
            is_large = picture.width > _LARGEST_WIDTH or is_heavy
            needs_scaling = is_large and not _is_animated(picture)
            return "convert" if needs_scaling or picture.format in _NOT_IN_OUTLOOK else ""
    except Image.DecompressionBombError:
        return "refuse"
    except Exception:  # a damaged header raises errors of many kinds, and the client may still make sense of it
        return ""


def _is_animated(picture: "Image.Image") -> bool:
    return picture.format != "MPO" and getattr(picture, "is_animated", False)  # a camera's MPO is a JPEG with extras


def _convert(data: bytes) -> bytes:
    """Returns a PNG or JPEG of a reading size. An animation becomes a GIF if that is small, or else a still."""
    from PIL import Image, ImageOps

    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    picture: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
    if _is_animated(picture) and (gif := _as_gif(picture)):
        return gif
    is_drawn = picture.format in ("PNG", "GIF") or (picture.format == "WEBP" and b"VP8L" in data[:4000])  # lossless
    profile = picture.info.get("icc_profile") if picture.mode != "CMYK" else None
    picture.draft(None, (READING_WIDTH, READING_WIDTH))  # a JPEG can be read at a fraction of its size
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode == "I;16":
        picture = picture.point(lambda value: value / 256).convert("L")
    if picture.mode not in ("RGB", "L") or picture.has_transparency_data:
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((READING_WIDTH, 60_000))
    is_transparent = picture.mode == "RGBA" and picture.getchannel("A").getextrema() != (255, 255)
    if is_drawn or is_transparent:
        png = _saved(picture, "PNG", icc_profile=profile)
        if len(png) <= _LARGEST_BYTES:
            return png
    if is_transparent:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    return _saved(picture.convert("L" if picture.mode == "L" else "RGB"), "JPEG", quality=85, icc_profile=profile)


def _as_gif(animation: "Image.Image") -> bytes | None:
    from PIL import ImageSequence

    if animation.width * animation.height * getattr(animation, "n_frames", 1) > _MOST_PIXELS_IN_A_GIF:
        return None
    frames = [each.convert("RGBA") for each in ImageSequence.Iterator(animation)]
    animation.seek(0)
    durations = [each.info.get("duration", 100) for each in frames]
    gif = _saved(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0, disposal=2)
    return gif if len(gif) <= _LARGEST_GIF else None


def _saved(picture: "Image.Image", kind: str, **options: object) -> bytes:
    output = io.BytesIO()
    picture.save(output, kind, **options)
    return output.getvalue()


def _numbered(entity: re.Match[bytes]) -> bytes:
    code = name2codepoint.get(entity[1].decode())
    return b"&#%d;" % code if code else entity[0]


def _draw(data: bytes) -> bytes:
    import resvg_py
    from lxml import etree
    from PIL.PngImagePlugin import PngImageFile

    # One that stood in HTML may use its entities, and declare no namespace.
    data = re.sub(rb"&(\w+);", _numbered, data)
    if b"xmlns:xlink" not in data:
        data = data.replace(b" xlink:href=", b" href=")
    root = etree.fromstring(
        data, etree.XMLParser(recover=True, resolve_entities="internal", no_network=True, huge_tree=True)
    )
    for element in list(root.iter(etree.Element)):
        is_picture = str(element.tag).lower().endswith("image")
        for name, value in element.items():
            if name.endswith("href") and not (_PICTURE_DATA.match(value) if is_picture else value.startswith("#")):
                del element.attrib[name]  # the library would read a file of that name
        if str(element.tag).lower().endswith("foreignobject") and not str(element.getparent().tag).endswith("switch"):  # type: ignore[union-attr]
            _as_text(element)
    if not root.get("viewBox") and root.get("viewbox"):
        root.set("viewBox", root.get("viewbox", ""))
    box = [float(each) for each in root.get("viewBox", "").replace(",", " ").split()[2:4]]
    width, height = (_pixels(root.get(name, "")) for name in ("width", "height"))
    if not box:
        box = [width or 300, height or 150]
        root.set("viewBox", f"0 0 {box[0]} {box[1]}")
    width = width or (height * box[0] / box[1] if height else box[0])
    height = height or width * box[1] / box[0]
    zoom = min(2, READING_WIDTH / width, _TALLEST_DRAWING / height)
    root.attrib.update({"width": str(max(width * zoom, 1)), "height": str(max(height * zoom, 1))})
    root.set("style", re.sub(r"(?<![\w-])(?:max-)?(?:width|height)\s*:[^;]*", "", root.get("style", "")))
    source = etree.tostring(root, encoding="unicode")
    source = source if root.nsmap.get(None) else source.replace("<svg", f'<svg xmlns="{_SVG}"', 1)
    # On white, since most drawings are black lines that would vanish in dark mode.
    drawn = resvg_py.svg_to_bytes(
        source,
        background="#fff",
        dpi=96,
        skip_system_fonts=next(root.iter("{*}text"), None) is None,  # loading them takes longer than most drawings
        font_family=_FONT,
        serif_family=_FONT,
        sans_serif_family=_FONT,
    )
    picture = PngImageFile(io.BytesIO(drawn))
    if picture.convert("L").getextrema() == (255, 255):
        return b""  # it needs a script, a font or another file, and a link serves better
    return _with_double_density(drawn)


def _with_double_density(png: bytes) -> bytes:
    """Adds the chunk after the header, since saving the picture anew takes as long as drawing it."""
    chunk = DOUBLE_DENSITY + b"\x01"  # its unit is the metre
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return png[:_END_OF_PNG_HEADER] + framed + png[_END_OF_PNG_HEADER:]


def _as_text(label: "etree._Element") -> None:
    """Makes SVG text of a label in HTML, as diagram tools write them and the library would leave them out."""
    x, y, width, height = (_pixels(label.get(name, "")) for name in ("x", "y", "width", "height"))
    words = " ".join(" ".join(label.itertext()).split())
    label.clear(keep_tail=True)
    label.tag, label.text = re.sub(r"(?i)foreignobject$", "text", str(label.tag)), words
    label.attrib.update(
        {"x": str(x + width / 2), "y": str(y + height / 2 + 5), "text-anchor": "middle", "font-size": "14"}
    )


def _pixels(length: str) -> float:
    found = re.fullmatch(r"\s*(\d*\.?\d+)\s*([a-z]*)\s*", length)
    return float(found[1]) * _UNITS.get(found[2], 1) if found else 0


def _work() -> None:
    for line in sys.stdin.buffer:
        job, size = line.split()
        data = sys.stdin.buffer.read(int(size))
        try:
            result = _draw(data) if job == b"draw" else _convert(data)
        except Exception:  # a damaged picture raises errors of many kinds
            result = b""
        sys.stdout.buffer.write(b"%d\n%b" % (len(result), result))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _work()
