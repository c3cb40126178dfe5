"""The readings in an image: every recording, channel and bit of it, in proportion to the light."""

import io
import struct
import tracemalloc
import zipfile
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from fraccore import Ambiguous, FraccoreError, Upload, read_field
from fraccore.files.formats.folders import archived

X, Y = np.meshgrid(np.linspace(-1, 1, 16), np.linspace(-1, 1, 12))
LIGHT = np.array([0.05 + 0.09 / width * np.exp(-(X**2 + Y**2) / width) for width in (0.1, 0.2, 0.3)])
LEVELS = np.round(255 * LIGHT).astype(np.uint8)
SRGB = np.round(255 * (1.055 * LIGHT ** (1 / 2.4) - 0.055)).astype(np.uint8)
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
RAMP = np.arange(256)
FIRE = np.clip(3 * RAMP[:, None] - [0, 255, 510], 0, 255).astype(np.uint8)


def picture(frame, format_="PNG", palette=None, **options):
    image = Image.fromarray(frame)
    if palette is not None:
        image.putpalette(np.asarray(palette, np.uint8).tobytes())
    image.save(content := io.BytesIO(), format_, **options)
    return content.getvalue()


def tiff(values, **options):
    tifffile.imwrite(content := io.BytesIO(), values, **options)
    return content.getvalue()


def folder(contents, suffix="png"):
    return Upload("frames.zip", archived((f"f{number}.{suffix}", content) for number, content in enumerate(contents)))


def chunk(kind, data):
    info = PngImagePlugin.PngInfo()
    info.add(kind, data)
    return {"pnginfo": info}


def frames_of(field):
    return field.values.transpose(0, 2, 1)


def in_colour(frames):
    return np.stack([frames] * 3, axis=-1)


def noted(field, words):
    return any(words in note for note in field.notes)


def test_the_folders_of_an_archive_are_asked_about():
    files = [
        (f"{name}/f{number}.png", picture(frame // divisor))
        for name, divisor in (("cell 2", 1), ("cell 7", 2))
        for number, frame in enumerate(LEVELS)
    ]
    file = Upload("cells.zip", archived([*files, ("flat.png", picture(LEVELS[2])), ("log.txt", b"text")]))
    with pytest.raises(Ambiguous, match="2 recordings") as question:
        read_field(file)
    assert (question.value.setting, question.value.choices) == ("block", ("cell 2", "cell 7", "all"))
    for block in ("cell 7", "2"):
        field = read_field(file, block=block)
        assert np.array_equal(frames_of(field), LEVELS // 2) and np.array_equal(field.flat.T, LEVELS[2])
        assert field.provenance.ignored_blocks == ("cell 2",) and noted(field, "not 'log.txt'")
    assert np.array_equal(frames_of(read_field(file, block="all")), [*LEVELS, *LEVELS // 2])


def test_uploads_of_one_name_are_all_kept():
    files = [(f"f{number}.png", picture(frame // divisor)) for divisor in (1, 2) for number, frame in enumerate(LEVELS)]
    assert np.array_equal(frames_of(read_field(Upload("a.zip", archived(files)), block="2")), LEVELS // 2)


def test_the_stacks_of_an_archive_are_asked_about():
    file = folder([tiff(LEVELS // divisor, photometric="minisblack") for divisor in (1, 2)], "tif")
    with pytest.raises(Ambiguous, match=r"'f0\.tif', 'f1\.tif'"):
        read_field(file)
    assert np.array_equal(frames_of(read_field(file, block="f1.tif")), LEVELS // 2)


def test_each_series_of_an_ome_tiff_has_its_own_calibration():
    with tifffile.TiffWriter(content := io.BytesIO(), ome=True) as writer:
        for name, step, frames in (("Pre", 1, LEVELS), ("Post", 4, LEVELS // 2)):
            sizes = {"PhysicalSizeX": step / 2, "PhysicalSizeY": step / 2, "TimeIncrement": step}
            writer.write(frames, photometric="minisblack", metadata={"axes": "TYX", "Name": name} | sizes)
    file = Upload("frap.ome.tif", content.getvalue())
    with pytest.raises(Ambiguous, match="'Pre', 'Post'"):
        read_field(file)
    field = read_field(file, block="Post")
    assert np.array_equal(frames_of(field), LEVELS // 2) and (field.t[1], field.space[0][1]) == (4, 2)


def test_an_ome_tiff_that_lacks_frames_is_refused():
    content = tiff(LEVELS, ome=True, photometric="minisblack", metadata={"axes": "TYX"})
    with pytest.raises(FraccoreError, match="fewer images"):
        read_field(Upload("a.ome.tif", content.replace(b'SizeT="3"', b'SizeT="5"')))


def test_slices_that_are_taken_as_times_are_noted():
    assert noted(read_field(Upload("a.tif", tiff(LEVELS, imagej=True, metadata={"axes": "ZYX"}))), "taken as time")


def test_the_channels_of_frames_are_asked_about():
    file = folder(
        [tiff(np.array([frame, frame // 2]), imagej=True, metadata={"axes": "CYX"}) for frame in LEVELS], "tif"
    )
    with pytest.raises(Ambiguous, match="channel 2"):
        read_field(file)
    field = read_field(file, column={"c": 2})
    assert np.array_equal(frames_of(field), LEVELS // 2) and field.provenance.ignored == ("channel 1",)


def test_the_colours_of_one_dye_are_averaged_and_those_of_two_asked_about():
    still = LEVELS[[0, 0, 0]][:, ::-1, :] // 3
    field = read_field(folder(map(picture, np.stack([LEVELS // 2, LEVELS, still], axis=-1))))
    np.testing.assert_allclose(frames_of(field), (LEVELS // 2 + 1.0 * LEVELS + still) / 3, rtol=1e-6)
    assert noted(field, "were averaged")
    two_dyes = folder(map(picture, np.stack([np.roll(LEVELS, 5, axis=2), LEVELS, still], axis=-1)))
    with pytest.raises(Ambiguous, match="several dyes"):
        read_field(two_dyes)
    assert np.array_equal(frames_of(read_field(two_dyes, column={"c": "green"})), LEVELS)


def test_false_colours_are_not_averaged():
    with pytest.raises(Ambiguous, match="false colours"):
        read_field(folder(map(picture, FIRE[LEVELS])))


@pytest.mark.parametrize("samples", [1, 2, 3, 4])
def test_a_png_keeps_all_sixteen_bits(samples):
    levels = np.round(4095 * LIGHT).astype(np.uint16)
    pixels = np.stack([levels] * samples, axis=-1)
    if samples in (2, 4):
        pixels[..., -1] = 65535
    assert np.array_equal(frames_of(read_field(folder(map(imagecodecs.png_encode, pixels)))), levels)


def test_transparent_pixels_are_missing():
    alpha = np.broadcast_to(np.where(X > 0.9, 0, 255).astype(np.uint8), LEVELS.shape)
    field = read_field(folder(map(picture, np.stack([LEVELS, alpha], axis=-1))))
    np.testing.assert_array_equal(frames_of(field), np.where(alpha, LEVELS, np.nan))
    assert noted(field, "36 transparent pixels")


@pytest.mark.parametrize("table", [FIRE, np.c_[RAMP, RAMP, RAMP][::-1]], ids=["fire", "inverted"])
def test_the_indices_of_a_colour_table_are_the_readings(table):
    stack = tiff(LEVELS, photometric="palette", colormap=257 * table.T.astype(np.uint16))
    for file in (folder(picture(frame, palette=table) for frame in LEVELS), Upload("a.tif", stack)):
        field = read_field(file)
        assert np.array_equal(frames_of(field), LEVELS) and noted(field, "colour table")


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("order", [np.sort, np.random.default_rng(0).permutation], ids=["sorted", "shuffled"])
def test_a_palette_that_only_packs_the_greys_gives_the_greys(shared, order):
    def packed(frame, greys):
        return picture((frame[..., None] == greys).argmax(-1).astype(np.uint8), palette=in_colour(greys))

    common = order(np.unique(LEVELS))
    file = folder(packed(frame, common if shared else order(np.unique(frame))) for frame in LEVELS)
    assert np.array_equal(frames_of(read_field(file)), LEVELS)


def camera_exif():
    exif = Image.Exif()
    exif[0x8769] = {0xA001: 1}
    return {"exif": exif, "quality": 100}


@pytest.mark.parametrize(
    ("frames", "write"),
    [
        (SRGB, lambda frame: picture(frame, **chunk(b"sRGB", b"\0"))),
        (in_colour(SRGB), lambda frame: picture(frame, icc_profile=SRGB_PROFILE)),
        (in_colour(SRGB), lambda frame: picture(frame, "JPEG", icc_profile=SRGB_PROFILE, quality=100)),
        (in_colour(SRGB), lambda frame: picture(frame, "JPEG", **camera_exif())),
        (in_colour(SRGB), lambda frame: tiff(frame, iccprofile=SRGB_PROFILE)),
        (
            np.round(255 * LIGHT**0.5).astype(np.uint8),
            lambda frame: picture(frame, **chunk(b"gAMA", struct.pack(">I", 50000))),
        ),
        (
            np.round(65535 * LIGHT ** (1 / 1.8)).astype(np.uint16),
            lambda frame: tiff(frame, iccprofile=imagecodecs.cms_profile("gray", gamma=1.8)),
        ),
    ],
    ids=["png-srgb", "png-icc", "jpeg-icc", "jpeg-exif", "tiff-icc", "png-gamma", "tiff-grey-icc"],
)
def test_a_declared_encoding_is_undone(frames, write):
    file = folder(map(write, frames))
    field = read_field(file)
    np.testing.assert_allclose(frames_of(field) / np.iinfo(frames.dtype).max, LIGHT, atol=0.01)
    assert noted(field, "was undone")
    stored = frames_of(read_field(file, column={"c": "stored"}))
    np.testing.assert_allclose(stored, frames[..., 0] if frames.ndim == 4 else frames, atol=1)


def test_a_gamma_of_one_changes_nothing():
    field = read_field(folder(picture(frame, **chunk(b"gAMA", struct.pack(">I", 100000))) for frame in LEVELS))
    assert np.array_equal(frames_of(field), LEVELS) and not noted(field, "undone")


def test_a_monochrome_cameras_jpeg_is_taken_as_linear_and_says_so():
    field = read_field(folder((picture(frame, "JPEG", **camera_exif()) for frame in LEVELS), "jpg"))
    np.testing.assert_allclose(frames_of(field), LEVELS, atol=1)
    assert noted(field, "taken as proportional")


def test_a_tiff_whose_zero_is_white_is_asked_about_unless_imagej_wrote_it():
    file = Upload("a.tif", tiff(LEVELS, photometric="miniswhite"))
    with pytest.raises(Ambiguous, match="zero as white"):
        read_field(file)
    assert np.array_equal(frames_of(read_field(file, column={"c": "inverted"})), 255 - LEVELS)
    assert np.array_equal(frames_of(read_field(file, column={"c": "stored"})), LEVELS)
    header = {"description": "ImageJ=1.54\nimages=3\nframes=3\n", "metadata": None}
    shown_inverted = Upload("a.tif", tiff(LEVELS, photometric="miniswhite", **header))
    assert np.array_equal(frames_of(read_field(shown_inverted)), LEVELS)


def test_the_pixels_of_frames_need_not_be_square():
    contents = [tiff(frame, imagej=True, resolution=(4, 2), metadata={"unit": "um"}) for frame in LEVELS]
    assert [axis[1] for axis in read_field(folder(contents, "tif")).space] == [0.25, 0.5]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (picture(LEVELS[2].astype(np.uint16)), "differ in their channels, bit depth or encoding"),
        (picture(LEVELS[2], **chunk(b"sRGB", b"\0")), "differ in their channels, bit depth or encoding"),
        (picture(LEVELS[2], save_all=True, append_images=[Image.fromarray(LEVELS[0])]), "is an animation"),
        (picture(LEVELS[2], icc_profile=b"no profile"), "profile that cannot be read"),
    ],
    ids=["depth", "encoding", "animation", "profile"],
)
def test_a_frame_that_cannot_join_the_others(last, message):
    with pytest.raises(FraccoreError, match=message):
        read_field(folder([*map(picture, LEVELS[:2]), last]))


def blank_png(side):
    def part(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = part(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + header + part(b"IDAT", zlib.compress(bytes(side * (1 + side // 8)))) + part(b"IEND", b"")
    )


def blank_tiff(side):
    tiles = (zlib.compress(bytes(2000**2)),) * (side // 2000) ** 2
    return tiff(iter(tiles), shape=(side, side), dtype=np.uint8, tile=(2000, 2000), compression="zlib")


@pytest.mark.parametrize(("blank", "suffix"), [(blank_png, "png"), (blank_tiff, "tif")])
def test_huge_frames_are_refused_from_their_headers(blank, suffix):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(2):
            archive.writestr(f"f{number}.{suffix}", blank(10_000))
    tracemalloc.start()
    with pytest.raises(FraccoreError, match="200,000,000 pixels"):
        read_field(Upload("huge.zip", content.getvalue()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e7
