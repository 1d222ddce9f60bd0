import io
import os
import resource
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image
from support import portrait

from occcam.capture.pictures import open_picture, read_picture
from occcam.core.errors import OcccamError
from occcam.core.results import Box

pillow_heif.register_heif_opener()  # to write HEIF here

UPRIGHT = cv2.resize(portrait("grace"), (128, 150), interpolation=cv2.INTER_AREA)
IMAGE = Image.fromarray(UPRIGHT[..., ::-1])
GREY = np.asarray(IMAGE.convert("L"))
FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000"]
AS_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def assert_alike(pixels, expected):
    assert (pixels.shape, pixels.dtype) == (expected.shape, np.uint8)
    assert cv2.absdiff(pixels, expected).mean() < 6


def oriented(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()


def encoded(kind):
    file = io.BytesIO()
    IMAGE.save(file, kind, **({"compression": "tiff_lzw"} if kind == "TIFF" else {}))
    return file.getvalue()


ENCODED = {kind: encoded(kind) for kind in FORMATS}


@pytest.mark.parametrize("kind", FORMATS)
def test_the_content_decides_the_format(tmp_path, kind):
    (tmp_path / "a.JPG").write_bytes(ENCODED[kind])
    assert_alike(read_picture(tmp_path / "a.JPG"), UPRIGHT)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "TIFF"])
@pytest.mark.parametrize("orientation", AS_STORED)
def test_every_orientation_comes_out_upright(tmp_path, kind, orientation):
    IMAGE.transpose(AS_STORED[orientation]).save(tmp_path / "a", kind, exif=oriented(orientation))
    picture = open_picture(tmp_path / "a")
    assert_alike(picture.pixels, UPRIGHT)
    assert picture.original_wh == IMAGE.size


def test_damaged_metadata_does_not_lose_the_picture(tmp_path):
    for kind in ("JPEG", "PNG", "WEBP"):
        IMAGE.save(tmp_path / "a", kind, exif=b"Exif\0\0not metadata at all")
        assert_alike(read_picture(tmp_path / "a"), UPRIGHT)


@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "PNG"), ("RGBA", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF")]
)
def test_colour_modes(tmp_path, mode, kind):
    (IMAGE.quantize() if mode == "P" else IMAGE.convert(mode)).save(tmp_path / "a", kind)
    assert_alike(read_picture(tmp_path / "a"), UPRIGHT)


def test_sixteen_bit_colour(tmp_path):
    for name in ("a.png", "a.tiff", "a.ppm"):
        cv2.imwrite(str(tmp_path / name), UPRIGHT.astype(np.uint16) * 257)
        assert_alike(read_picture(tmp_path / name), UPRIGHT)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (GREY, "JPEG"),
        (np.dstack([GREY, np.full_like(GREY, 255)]), "PNG"),
        (GREY.astype(np.uint16) * 257, "PNG"),
        (GREY.astype(np.uint16) * 257, "PPM"),
        (GREY.astype(np.uint16) * 257, "HEIF"),
        (GREY.astype(np.uint16) * 16, "PNG"),
        ((GREY.astype(np.uint16) * 256).astype(">u2"), "TIFF"),
        (GREY.astype(np.float32) / 255, "TIFF"),
    ],
)
def test_grey_of_any_depth(tmp_path, values, kind):
    Image.fromarray(values).save(tmp_path / "a", kind)
    assert_alike(read_picture(tmp_path / "a"), np.dstack([GREY] * 3))


def test_what_is_transparent_is_not_seen(tmp_path):
    hidden = IMAGE.convert("RGBA")
    hidden.putalpha(0)
    hidden.save(tmp_path / "a.png")
    assert np.ptp(read_picture(tmp_path / "a.png")) == 0


@pytest.mark.parametrize("kind", ["JPEG", "BMP"])
def test_a_large_picture_is_reduced_and_boxes_map_back(tmp_path, kind):
    image = Image.new("RGB", (3001, 4003))
    image.paste("white", (600, 1000, 1000, 1800))
    stored = image.transpose(AS_STORED[6]) if kind == "JPEG" else image
    stored.save(tmp_path / "a", kind, exif=oriented(6))
    picture = open_picture(tmp_path / "a")
    assert picture.pixels.shape == (2002, 1501, 3)
    box = Box(*cv2.boundingRect((picture.pixels[..., 0] > 127).astype(np.uint8)))
    assert picture.in_original(box) == pytest.approx((600, 1000, 400, 800), abs=2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"name,age\n", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
        *((data[: len(data) // 2], "cut off") for data in ENCODED.values()),
    ],
    ids=["empty", "text", "PostScript", *FORMATS],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause, capfd):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(OcccamError, match=rf"a\.jpg: .*{cause}"):
        read_picture(tmp_path / "a.jpg")
    assert capfd.readouterr().err == ""


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(OcccamError, match=r"a\.jpg: no such file"):
        read_picture(tmp_path / "a.jpg")
    with pytest.raises(OcccamError, match="is a directory"):
        read_picture(tmp_path)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(FORMATS), st.floats(0, 1), st.binary(min_size=1, max_size=40))
def test_damage_gives_a_picture_or_a_quiet_refusal(tmp_path, capfd, kind, share, damage):
    data = bytearray(ENCODED[kind])
    start = int(share * len(data))
    data[start : start + len(damage)] = damage
    (tmp_path / "a").write_bytes(data)
    try:
        pixels = read_picture(tmp_path / "a")
    except OcccamError as error:
        assert str(error).startswith(str(tmp_path / "a"))
    else:
        assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)
    assert capfd.readouterr().err == ""


def read_under_a_memory_cap(path):
    """The last line that reading prints, in a process limited to 300 MB of data."""
    script = (
        "import sys, pathlib, occcam.capture.pictures as pictures;"
        "print(pictures.open_picture(pathlib.Path(sys.argv[1])).original_wh)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20)),
        env=os.environ | {"OPENCV_FOR_THREADS_NUM": "1"},
        capture_output=True,
        text=True,
    )
    return (done.stdout + done.stderr).splitlines()[-1]


def png_that_claims(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return (
        ENCODED["PNG"][:12] + header + struct.pack(">I", zlib.crc32(header)) + ENCODED["PNG"][33:]
    )


def test_108_megapixels_fit_in_modest_memory(tmp_path):
    IMAGE.resize((12000, 9000), Image.Resampling.NEAREST).save(tmp_path / "a.jpg", exif=oriented(6))
    assert read_under_a_memory_cap(tmp_path / "a.jpg") == "(9000, 12000)"


@pytest.mark.parametrize(
    ("side", "cause"),
    [(15_000, "too large for the memory"), (16_000, "250 megapixels"), (10**6, "250 megapixels")],
)
def test_too_many_pixels_are_refused_before_decoding(tmp_path, side, cause):
    (tmp_path / "a.png").write_bytes(png_that_claims(side, side))
    assert cause in read_under_a_memory_cap(tmp_path / "a.png")
