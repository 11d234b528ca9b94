"""Reading and writing picture files."""

import struct
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, TiffImagePlugin

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ...support.files import replacing
from . import deep
from .pixels import MAX_PIXELS, check_size

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "TIFF", ".tiff": "TIFF"}
FORMATS |= {".bmp": "BMP"}
READABLE = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
JPEG_SIDE = 65_500


@dataclass(frozen=True)
class Picture:
    """Upright pixels, and what else the file said: colour profile, resolution and EXIF."""

    array: Array
    info: dict[str, Any]


def read_picture(path: Path) -> Picture:
    """Grey or RGB, with alpha if the file has any, at the file's own depth."""
    # Given a name and not a file, Pillow maps an uncompressed TIFF and garbles it if it is turned.
    file = path.open("rb")
    try:
        with file, warnings.catch_warnings(action="ignore"):
            image = Image.open(file, formats=READABLE)
            check_size(str(path), image.height, image.width)
            # A camera's JPEG may carry previews as further frames.
            if getattr(image, "is_animated", False) and image.format != "MPO":
                raise SynloomError(f"{path} holds several pictures: save each in a file of its own")
            return _decode(path, image)
    except SynloomError:
        raise
    except Image.DecompressionBombError:
        raise SynloomError(f"{path} has over {MAX_PIXELS:,} pixels: cut it into parts") from None
    except Image.UnidentifiedImageError:
        raise SynloomError(f"{path} is not a picture that can be read: save it as PNG") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error) as error:
        raise SynloomError(f"{path} is truncated or damaged ({error}): save it again") from None


def _decode(path: Path, image: Any) -> Picture:
    if deep.is_deep(image):
        array = deep.read_deep(path, image)
    else:
        ImageOps.exif_transpose(image, in_place=True)
        array = to_array(image)
    if array.dtype == np.uint16 and "transparency" in image.info:
        opaque = (np.atleast_3d(array) != image.info["transparency"]).any(axis=2)
        array = np.dstack([array, opaque * np.uint16(0xFFFF)])
    info = {key: image.info[key] for key in ("icc_profile", "dpi") if image.info.get(key)}
    if image.mode in ("CMYK", "LAB"):
        info.pop("icc_profile", None)
    if image.format in ("JPEG", "MPO") and image.info.get("exif"):
        info["exif"] = image.info["exif"]
    return Picture(array, info)


def to_array(image: Any) -> Array:
    if image.mode.startswith(("I", "F")):
        array = np.asarray(image)
        if image.mode == "F" or array.min() < 0 or array.max() > 0xFFFF:
            return array
        # Pillow turns only the shallower TIFFs in which white is zero the right way round.
        tags = getattr(image, "tag_v2", {})
        inverted = tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0
        return ~array.astype(np.uint16) if inverted else array.astype(np.uint16, copy=False)
    alpha = "A" if image.has_transparency_data else ""
    if image.mode == "1" and not alpha:
        return np.asarray(image.convert("L")) > 0
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + alpha
    array = np.asarray(image if image.mode == mode else image.convert(mode))
    if image.mode in ("P", "PA") and (array[..., :2] == array[..., 1:3]).all():
        return array[..., [0, 3]] if alpha else array[..., 0]
    return array


def output_format(path: Path, array: Array) -> str:
    """The format for a file's name; refused if it cannot hold such a picture."""
    if not (kind := FORMATS.get(path.suffix.lower())):
        raise SynloomError(f"cannot write {path}: end its name with .png, .jpg, .tif or .bmp")
    if not path.parent.is_dir():
        raise SynloomError(f"cannot write {path}: make the folder {path.parent} first")
    if array.dtype.kind == "f" and kind != "TIFF":
        raise SynloomError(f"{kind} cannot hold this picture's floats: write a .tif")
    for lacking, refused in (
        ("16 bits", array.itemsize > 1 and kind in ("JPEG", "BMP")),
        ("alpha", np.atleast_3d(array).shape[2] in (2, 4) and kind in ("JPEG", "BMP")),
        ("size", max(array.shape) > JPEG_SIDE and kind == "JPEG"),
    ):
        if refused:
            raise SynloomError(f"{kind} cannot hold this picture's {lacking}: write a .png or .tif")
    return kind


def write_picture(path: Path, picture: Picture) -> None:
    array, info = picture.array, picture.info
    kind = output_format(path, array)
    with replacing(path) as scratch:
        if array.dtype == np.uint16 and array.ndim == 3:
            write = deep.write_png if kind == "PNG" else deep.write_tiff
            write(scratch, array, info.get("icc_profile"))
        elif kind == "JPEG":
            Image.fromarray(array).save(scratch, kind, quality=95, subsampling=0, **info)
        else:
            kept = {key: value for key, value in info.items() if (key, kind) != ("exif", "TIFF")}
            Image.fromarray(array).save(scratch, kind, **kept)
