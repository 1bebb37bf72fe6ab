"""Folders of slices, pictures and tables, as scanners, microscopes, pandas and R write them."""

import io
import json
import shlex
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY
from PIL import Image, ImageOps
from test_dicom import series

NOISE = np.random.default_rng(5).integers(0, 256, (6, 7), dtype="u1")
COLOURS = [0, 0, 0, 200, 0, 0, 0, 60, 0, 10, 20, 250]


@pytest.fixture
def read(isomarch):
    """The samples as z, y, x, and the notes."""

    def run(arguments):
        isomarch(f"convert {arguments} -o out.npy")
        said = subprocess.run([BINARY, "info", *shlex.split(arguments)], capture_output=True, text=True).stderr
        return np.load("out.npy").T, said

    return run


def save(names):
    """Fills each slice with its place in the list."""
    Path("scan").mkdir(exist_ok=True)
    for index, name in enumerate(names):
        Image.new("L", (5, 4), index).save(f"scan/{name}")


def order(read, flags=""):
    samples, said = read(f"scan {flags}")
    return samples.reshape(-1, 20)[:, 0].tolist(), said


@pytest.mark.parametrize(
    "names",
    [
        [f"z{z / 4:g}.png" for z in range(-5, 6)],
        [f"cut_{z * 0.05:.2f}mm.png" for z in range(-9, -2)],
        [f"z{z}.bmp" for z in range(-11, 3)],
        [f"slice-{z}.png" for z in range(1, 13)],
        [f"scan1.{z}.png" for z in range(1, 13)],
        [f"1.2.840.{z}.png" for z in range(8, 13)],
        [f"s{z}_t{100 - 7 * z}.png" for z in range(5)],
        [f"s{z:03}.tif" for z in range(0, 50, 5)],
        ["a.png", "b.png", "c.png"],
    ],
)
def test_slices_are_in_the_order_of_their_numbers(read, names):
    save(names)
    got, said = order(read)
    assert got == list(range(len(names))) and "gap" not in said


def test_strays_are_left_out_by_name(read):
    slices = [f"tooth_rec{z:04}.bmp" for z in range(20, 25)]
    save([*slices, "tooth_rec_spr.bmp", "tooth_arc.tif", *(f"tooth{angle:04}.tif" for angle in range(9))])
    got, said = order(read)
    assert got == [0, 1, 2, 3, 4]
    assert all(name in said for name in ["tooth_rec_spr.bmp", "tooth_arc.tif", "tooth0000.tif"])
    assert order(read, "--dataset tooth#")[0] == list(range(7, 16))


def test_rival_series_are_listed(isomarch, read):
    save([f"img_{dye}_{z}.png" for dye in ["DAPI", "GFP"] for z in range(3)])
    isomarch("info scan", fails_with="img_gfp_#")
    assert order(read, "--dataset GFP")[0] == [3, 4, 5]


def test_a_series_is_chosen_among_unnumbered_pictures(isomarch, read):
    save(["a.png", "b.png", "c.png"])
    isomarch("info scan --dataset cut", fails_with="no numbered series")
    save(["cut1.png", "cut2.png"])
    assert order(read, "--dataset cut")[0] == [0, 1]


@pytest.mark.parametrize(
    "name", ["Series003_t{t}_z{z:02}_ch{c:02}.tif", "cell_z{z}c{c}t{t}_ORG.png", "C{c}-cell_T{t}_{z:04}.tif"]
)
def test_channels_and_times_are_frames(isomarch, read, name):
    save([name.format(t=t, c=c, z=z) for t in range(2) for c in range(2) for z in range(3)])
    for frame in range(4):
        assert order(read, f"--frame {frame}")[0] == [3 * frame, 3 * frame + 1, 3 * frame + 2]
    isomarch("info scan --frame 4", fails_with="no frame 4")


@pytest.mark.parametrize("name", ["{n:04}_z{z}_ch{c}.png", "shot{n}_ch{c}.png"])
def test_a_running_number_does_not_interleave_channels(read, name):
    save([name.format(n=n, z=n // 2, c=n % 2) for n in range(6)])
    assert order(read, "--frame 1")[0] == [1, 3, 5]


def test_slices_keep_their_depth_across_a_gap(read):
    save([f"s{z}.png" for z in [0, 1, 2, 5, 6]])
    got, said = order(read)
    assert got == [0, 1, 2, 2, 3, 3, 4] and "s2.png and s5.png" in said


@pytest.mark.parametrize(
    ("stems", "cause"),
    [
        (["0_0", "0_1", "1_0", "1_1", "1_2"], "two axes"),
        (["1", "01", "2"], "same number"),
        (["1", "2", "3", "999"], "gaps"),
    ],
)
def test_doubtful_numbering_is_refused(isomarch, stems, cause):
    save([f"s{stem}.png" for stem in stems])
    isomarch("info scan", fails_with=cause)


def test_pictures_on_a_disc_do_not_hide_its_dicom(read):
    save(["logo.png", "button1.jpg", "button2.jpg"])
    series([(0, 0, z) for z in range(3)], {1}, folder="scan/DICOM/1")
    samples, said = read("scan")
    assert samples.max() == 100 and "logo.png" in said


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_bmp(isomarch, read, mode):
    picture = Image.fromarray(NOISE).convert("RGB").convert(mode)
    picture.save("a.bmp")
    assert np.array_equal(read("a.bmp")[0].squeeze(), np.array(picture.convert("L")))
    Path("cut.bmp").write_bytes(Path("a.bmp").read_bytes()[:-5])
    isomarch("info cut.bmp", fails_with="truncated")


@pytest.mark.parametrize(
    ("bits", "compression", "data"),
    [(4, 0, [0x12, 0x20, 0, 0]), (4, 2, [1, 0x10, 2, 0x22, 0, 1]), (8, 1, [1, 1, 2, 2, 0, 1])],
)
def test_the_labels_of_a_packed_bmp_are_its_indices(bits, compression, data, isomarch):
    """Both labels are red, so their colours cannot tell them apart."""
    table = bytes([0, 0, 0, 0] + [0, 0, 255, 0] * 2)
    header = struct.pack("<2sI4xIIiiHHI12xI4x", b"BM", 0, 54 + len(table), 40, 3, 1, 1, bits, compression, 3)
    Path("a.bmp").write_bytes(header + table + bytes(data))
    assert np.array(Image.open("a.bmp")).tolist() == [[1, 2, 2]]
    assert [isomarch(f"stats a.bmp --label {label}")[0]["voxels"] for label in (1, 2)] == [1, 2]


@pytest.mark.parametrize(
    ("height", "bits", "compression", "table", "data"),
    [
        (2, 8, 1, b"\0\0\0\0\xff\xff\xff\0", bytes([2, 1, 0, 0, 0, 3, 0, 1, 1, 0, 0, 1])),
        (2, 4, 2, b"\0\0\0\0\xff\xff\xff\0", bytes([3, 0x11, 0, 0, 3, 0x01, 0, 1])),
        (-2, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), struct.pack("<8h", 0, -1, -1, 0, -1, 0, 0, 0)),
    ],
)
def test_bmp_with_runs_or_masks(read, height, bits, compression, table, data):
    start = 54 + len(table)
    header = struct.pack("<2sI4xIIiiHHI12xI4x", b"BM", 0, start, 40, 3, height, 1, bits, compression, 2 * (bits < 9))
    Path("a.bmp").write_bytes(header + table + data)
    assert np.array_equal(read("a.bmp")[0].squeeze(), np.array(Image.open("a.bmp").convert("L")))


@pytest.mark.parametrize("extension", ["jpg", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_as_exif_says(read, extension, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    picture = Image.fromarray(NOISE).convert("RGB" if orientation % 2 else "L")
    picture.save(name := f"a.{extension}", exif=exif, progressive=orientation > 4)
    shown = np.array(ImageOps.exif_transpose(Image.open(name)).convert("L"))
    assert read(name)[0].squeeze() == pytest.approx(shown.astype(int), abs=2)


def test_jpeg_that_is_not_read(isomarch):
    picture = Image.fromarray(np.tile(NOISE, (9, 9)))
    picture.convert("CMYK").save("a.jpg")
    isomarch("info a.jpg", fails_with="CMYK")
    picture.save(whole := io.BytesIO(), "JPEG")
    Path("a.jpg").write_bytes(whole.getvalue()[:-300])
    isomarch("info a.jpg", fails_with="cannot be decoded")


def test_transparency_is_judged_over_all_slices(read):
    Path("scan").mkdir()
    mask = np.stack([NOISE >= 0, NOISE > 99, NOISE < 0])
    for z, plane in enumerate(mask):
        picture = Image.fromarray(np.dstack([NOISE * 0, plane * np.uint8(255)]))
        (picture if z else picture.convert("L")).save(f"scan/{z}.png")
    assert np.array_equal(read("scan")[0], mask * 255)


@pytest.mark.parametrize("shades", [(50, 50, 50), (50, 60, 70), (50, NOISE, 50)])
@pytest.mark.parametrize("step", [1, -1])
def test_tiff_slices_are_read_alike(read, shades, step):
    Path("scan").mkdir()
    mask = np.stack([NOISE >= 0, NOISE > 99, NOISE < 50])[::step]
    greys = np.stack([NOISE * 0 + shade for shade in shades])
    for z in range(3):
        Image.fromarray(np.dstack([greys[z]] * 3 + [mask[z] * np.uint8(255)])).save(f"scan/{z}.tif")
    expected = mask * 255 if (greys == 50).all() else np.where(mask, greys, np.nan)
    np.testing.assert_array_equal(read("scan")[0], expected)


def test_a_drawing_is_its_opacity_but_a_map_has_gaps(read):
    drawing = np.zeros((6, 7, 4), "u1")
    drawing[1:5, 1:3], drawing[1:5, 4:6] = (255, 255, 0, 255), (0, 0, 0, 255)
    Image.fromarray(drawing).save("drawing.png")
    assert np.array_equal(read("drawing.png")[0].squeeze(), drawing[..., 3])
    Image.fromarray(np.dstack([NOISE, drawing[..., 3]])).save("map.png")
    assert np.array_equal(read("map.png")[0].squeeze(), np.where(drawing[..., 3], NOISE, np.nan), equal_nan=True)


@pytest.mark.parametrize("extension", ["png", "bmp"])
def test_labels_are_palette_indices(isomarch, extension):
    Path("scan").mkdir()
    picture = Image.frombytes("P", (7, 6), (NOISE % 4).tobytes())
    picture.putpalette(COLOURS)
    for z in range(2):
        picture.save(f"scan/{z}.{extension}")
    assert [row["label"] for row in isomarch("stats scan --labels")] == [1, 2, 3]
    isomarch("mesh scan --labels -o a.glb")
    glb = Path("a.glb").read_bytes()
    materials = json.loads(glb[20 : 20 + struct.unpack_from("<I", glb, 12)[0]])["materials"]
    assert [np.argmax(one["pbrMetallicRoughness"]["baseColorFactor"][:3]) for one in materials] == [0, 1, 2]
    picture.putpalette(COLOURS[::-1])
    picture.save(f"scan/2.{extension}")
    isomarch("stats scan --labels", fails_with="one palette")


PEAK = [[0, 0, 0, 0], [0, 0, 8, 0], [0, 0, 0, 0]]
XS, YS = [10, 12.5, 15, 17.5], [7, 5, 3]
POINTS = [(x, y, value) for y, row in zip(YS, PEAK, strict=True) for x, value in zip(XS, row, strict=True)]


def write(rows, separator=","):
    Path("a.txt").write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))


@pytest.mark.parametrize(
    ("rows", "separator"),
    [
        ([["", *XS], *([y, *row] for y, row in zip(YS, PEAK, strict=True))], ","),
        ([["y\\x", *XS], *([y, *row] for y, row in zip(YS, PEAK, strict=True))], "\t"),
        ([["x", *YS], *([x, *column] for x, column in zip(XS, zip(*PEAK, strict=True), strict=True))], ";"),
        ([[f'"{x}"' for x in XS], *([f'"{y}"', *row] for y, row in zip(YS, PEAK, strict=True))], " "),
        (POINTS, " "),
        (sorted(POINTS), ","),
        ([["", "lat", "lon", "depth"], *([n, y, x, v] for n, (x, y, v) in enumerate(POINTS[1:]))], ","),
    ],
)
def test_coordinates_place_a_table(isomarch, rows, separator):
    write(rows, separator)
    [got] = isomarch("contour a.txt --level 4")
    assert got["centroid"] == pytest.approx([15, 5]) and got["area"] == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("heading", "names", "separator"),
    [
        (['"V1"', '"V2"', '"V3"', '"V4"'], ['"1"', '"2"', '"3"'], " "),
        (['"a"', '"b"', '"c"', '"d"'], ['"9"', '"4"', '"6"'], ","),
        (["a", "b", "c", "d"], [1, 2, 3], "\t"),
        (['"a"', '"b"', '"c"', '"d"'], ['"far north"', '"middle"', '"far south"'], " "),
        ([], ['"1"', '"2"', '"3"'], " "),
        (["", 0, 1, 2, 3], ["a", "b", "c"], ","),
        (["Unnamed: 0", "a", "b", "c", "d"], [0, 1, 2], ","),
    ],
)
def test_row_names_are_no_samples(read, heading, names, separator):
    write([heading, *([name, *row] for name, row in zip(names, PEAK, strict=True))], separator)
    assert read("a.txt")[0].squeeze().tolist() == PEAK


def test_a_list_of_voxels(read):
    volume = NOISE.reshape(2, 3, 7)
    write([(x, y, z, value) for (z, y, x), value in np.ndenumerate(volume)])
    assert np.array_equal(read("a.txt")[0], volume)


def test_tables_that_are_no_regular_grid(isomarch):
    write(np.random.default_rng(1).random((80, 3)))
    isomarch("info a.txt", fails_with="list of points")
    write([["x", "y", "z"], *POINTS, [10, "", 1]])
    isomarch("info a.txt", fails_with="line 14")
    write([["", 1, 2, 4, 8], *([y, *row] for y, row in zip(YS, PEAK, strict=True))])
    isomarch("info a.txt", fails_with="unevenly spaced")


def test_an_empty_first_column_is_noted(read):
    write([["", *row] for row in PEAK])
    samples, said = read("a.txt")
    assert samples.squeeze().tolist() == PEAK and "column 2" in said
