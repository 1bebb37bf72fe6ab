"""The fields of volume headers that change the samples, their place or their unit."""

import gzip
import struct
import subprocess
import zlib
from pathlib import Path

import mrcfile
import nibabel
import nrrd
import numpy as np
import pytest
import scipy.io
import SimpleITK as sitk
import vtk
from conftest import BINARY
from pytest import approx
from vtk.util.numpy_support import numpy_to_vtk

RAMP = np.arange(210, dtype=np.uint8).reshape(7, 6, 5)
LABELS = np.zeros((5, 6, 7), np.uint8)
LABELS[1, 1, 1], LABELS[3, 3, 3], LABELS[1, 4, 5] = 2, 17, 200
OBLIQUE = np.array([[0, -2, 0.5, 10], [3, 0, 0, -20], [0, 0, 4, 30], [0, 0, 0, 1]])


def patch(name, offset, layout, *values):
    content = bytearray(Path(name).read_bytes())
    struct.pack_into(layout, content, offset, *values)
    Path(name).write_bytes(content)


def samples(isomarch, arguments):
    """In the order z, y, x."""
    isomarch(f"convert {arguments} -o samples.nrrd")
    return nrrd.read("samples.nrrd", index_order="C")[0]


def affine(isomarch, name):
    return np.array(isomarch(f"info {name}")[0]["affine"])


def units(isomarch, name):
    return isomarch(f"info {name}")[0]["units"]


def names(isomarch, arguments):
    return [row["name"] for row in isomarch(f"stats {arguments} --labels")]


def colours(isomarch, name):
    isomarch(f"convert {name} -o colours.nrrd")
    header = nrrd.read_header("colours.nrrd")
    return [[round(255 * float(word)) for word in header[key].split()] for key in header if key.endswith("_Color")]


def remarks(name):
    return subprocess.run([BINARY, "info", name], capture_output=True, text=True, check=True).stderr


# MRC


def write_mrc(name, data):
    with mrcfile.new(name, data) as file:
        file.voxel_size = (1, 2, 3)


@pytest.mark.parametrize(
    ("name", "version", "limits", "imod_flags", "is_signed"),
    [
        ("a.mrc", 20140, (0, -1), None, True),
        ("a.mrc", 20140, (0, 209), None, False),
        ("a.mrc", 0, (0, 209), None, False),
        ("a.mrc", 0, (0, 0), None, True),
        ("a.rec", 0, (0, 0), None, False),
        ("a.rec", 0, (-128, 127), None, True),
        ("a.mrc", 0, (0, 0), 0, False),
        ("a.rec", 0, (0, 209), 1, True),
    ],
)
def test_mrc_bytes(isomarch, name, version, limits, imod_flags, is_signed):
    write_mrc(name, RAMP.view(np.int8))
    patch(name, 108, "<i", version), patch(name, 76, "<2f", *limits)
    if imod_flags is not None:
        patch(name, 152, "<4si", b"IMOD", imod_flags)
    assert np.array_equal(samples(isomarch, name), RAMP.view(np.int8) if is_signed else RAMP)
    assert ("does not say" in remarks(name)) == (limits == (0, 0) and imod_flags is None)


def test_mrc_turns_about_its_first_sample(isomarch):
    write_mrc("a.mrc", RAMP.astype("f4"))
    with mrcfile.open("a.mrc", "r+") as file:
        file.header.origin = (5, 6, 7)
        file.add_label("Chimera rotation:   1.00000000   0.00000000   0.00000000  90.00000000")
    assert affine(isomarch, "a.mrc")[:3] == approx(np.array([[1, 0, 0, 5], [0, 0, -3, 6], [0, 2, 0, 7]]))


def test_mrc_rows_from_the_top(isomarch):
    write_mrc("a.mrc", RAMP.astype("f4"))
    patch("a.mrc", 68, "<i", -2)
    assert affine(isomarch, "a.mrc")[1] == approx([0, -2, 0, 10])


def test_mrc_without_the_symmetry_records_that_it_counts(isomarch):
    write_mrc("a.mrc", RAMP.astype("f4"))
    patch("a.mrc", 92, "<i", 80)
    assert np.array_equal(samples(isomarch, "a.mrc"), RAMP)


# MetaImage


def write_metaimage(*lines, data=b"", sizes="5 6 7"):
    head = [f"NDims = {len(sizes.split())}", f"DimSize = {sizes}", "ElementType = MET_UCHAR", *lines, ""]
    Path("a.mhd").write_bytes("\n".join(head).encode() + data)


def agrees_with_itk(isomarch):
    image = sitk.ReadImage("a.mhd")
    assert np.array_equal(sitk.GetArrayFromImage(image), RAMP) and np.array_equal(samples(isomarch, "a.mhd"), RAMP)
    matrix = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    assert affine(isomarch, "a.mhd") == approx(nibabel.affines.from_matvec(matrix, image.GetOrigin()))


@pytest.mark.parametrize(
    "lines",
    [
        ["ImagePosition = 1 2 3", "Offset = 4 5 6"],
        ["Origin = 1 2 3", "Offset = 4 5 6"],
        ["Position = 1 2 3", "Offset = 4 5 6"],
        ["Position: 1 2 3", "ElementSize: 2 3 4"],
        ["Rotation = 0 1 0 -1 0 0 0 0 1", "Orientation = 1 0 0 0 1 0 0 0 1", "CenterOfRotation = 1 1 1"],
        ["AnatomicalOrientation = LPI"],
    ],
)
def test_metaimage_keys(isomarch, lines):
    write_metaimage(*lines, "ElementDataFile = LOCAL", data=RAMP.tobytes())
    agrees_with_itk(isomarch)


@pytest.mark.parametrize("size", [200, -1])
def test_metaimage_header_size(isomarch, size):
    write_metaimage(f"HeaderSize = {size}", "ElementDataFile = LOCAL")
    Path("a.mhd").write_bytes(Path("a.mhd").read_bytes().ljust(200) + RAMP.tobytes())
    agrees_with_itk(isomarch)


@pytest.mark.parametrize(
    ("lines", "compress"),
    [
        (["CompressedData = True", "ElementDataFile = b.gz"], gzip.compress),
        (["CompressedData = True", "ElementDataFile = b.gz"], zlib.compress),
        (["ElementDataFile = b"], gzip.compress),
    ],
)
def test_metaimage_compression(isomarch, lines, compress):
    Path("b.gz").write_bytes(compress(RAMP.tobytes()))
    write_metaimage(*lines)
    agrees_with_itk(isomarch)


@pytest.mark.parametrize(
    ("files", "first", "step"),
    [
        ("s%d", 1, 1),
        ("s%d 4", 4, 1),
        ("s%d 0 14", 0, 2),
        ("s%d 1 14 1", 1, 1),
        ("LIST 2D\n" + "\n".join(f"s{number}" for number in range(14)), 0, 1),
    ],
)
def test_metaimage_slice_files(isomarch, files, first, step):
    for index, plane in enumerate([*RAMP, *RAMP]):
        plane.tofile(f"s{first + index * step}")
    write_metaimage(f"ElementDataFile = {files}")
    agrees_with_itk(isomarch)


def test_metaimage_file_for_each_frame(isomarch):
    RAMP.tofile("t1"), (RAMP + 1).tofile("t2")
    write_metaimage("ElementDataFile = t%d", sizes="5 6 7 2")
    assert np.array_equal(samples(isomarch, "a.mhd --frame 1"), RAMP + 1)


def test_metaimage_intensity_function(isomarch):
    lines = ["ElementToIntensityFunctionSlope = 2", "ElementToIntensityFunctionOffset = -100"]
    write_metaimage(*lines, "ElementDataFile = LOCAL", data=RAMP.tobytes())
    assert np.array_equal(samples(isomarch, "a.mhd"), 2.0 * RAMP - 100)


def test_metaimage_of_another_object(isomarch):
    Path("a.mha").write_text("ObjectType = Tube\nNDims = 3\nNPoints = 0\n")
    isomarch("info a.mha", fails_with="Tube is not read")


# Analyze and NIfTI


def write_analyze(**fields):
    image = nibabel.Spm2AnalyzeImage(RAMP.T, np.diag([-2, 3, 4, 1]))
    for key, value in fields.items():
        image.header[key] = value
    image.to_filename("a.img")
    Path("a.mat").unlink()


def test_spm_origin(isomarch):
    write_analyze(origin=[2, 3, 4, 0, 0])
    assert affine(isomarch, "a.hdr") == approx(nibabel.load("a.hdr").affine)
    assert units(isomarch, "a.hdr") == "mm"


def test_analyze_with_text_for_an_origin(isomarch):
    write_analyze(vox_units=b"um")
    patch("a.hdr", 253, "6s", b"clinic")
    assert affine(isomarch, "a.hdr") == approx(np.diag([2, 3, 4, 1])) and units(isomarch, "a.hdr") == "um"


@pytest.mark.parametrize("options", [{"format": "4"}, {}, {"do_compression": True}])
@pytest.mark.parametrize("variables", [{"M": OBLIQUE}, {"M": np.eye(4), "note": "text", "mat": OBLIQUE}])
def test_spm_mat_file(isomarch, options, variables):
    write_analyze(origin=[2, 3, 4, 0, 0])
    scipy.io.savemat("a.mat", variables, **options)
    assert affine(isomarch, "a.img") == approx(nibabel.load("a.img").affine)
    Path("a.mat").write_bytes(Path("a.mat").read_bytes()[:140])
    assert "a.mat is left out" in remarks("a.img")


@pytest.mark.parametrize("scale", [(0.5, 3), (0, 0)])
def test_spm_scale(isomarch, scale):
    write_analyze(glmax=200, glmin=0, cal_max=30, cal_min=-20)
    patch("a.hdr", 112, "<2f", *scale)
    assert samples(isomarch, "a.hdr") == approx(nibabel.load("a.hdr").get_fdata().T)


def test_nifti_with_an_empty_sform(isomarch):
    image = nibabel.Nifti1Image(LABELS, None)
    image.set_qform(np.diag([-2, 3, 4, 1]), 1)
    image.to_filename("a.nii")
    patch("a.nii", 254, "<h", 2), patch("a.nii", 280, "48x")
    assert affine(isomarch, "a.nii") == approx(image.get_qform())
    patch("a.nii", 252, "<h", 0)
    assert affine(isomarch, "a.nii") == approx(np.diag([2, 3, 4, 1]))


def test_nifti_with_sizes_and_steps_of_zero(isomarch):
    nibabel.Nifti1Image(RAMP.T, None).to_filename("a.nii")
    patch("a.nii", 40, "<8h", 7, 5, 6, 7, 0, 0, 0, 0), patch("a.nii", 88, "<f", 0)
    assert np.array_equal(samples(isomarch, "a.nii"), RAMP) and "--spacing" in remarks("a.nii")


def test_cifti_is_refused(isomarch):
    image = nibabel.Nifti2Image(np.ones((1, 1, 1, 1, 2, 9), "f4"), None)
    image.header["intent_code"] = 3006
    image.to_filename("a.nii")
    isomarch("info a.nii", fails_with="CIFTI")


@pytest.mark.parametrize(
    ("kind", "name"), [(nibabel.Nifti1Image, "a.nii.gz"), (nibabel.Nifti2Image, "a.nii"), (nibabel.Nifti1Pair, "a.img")]
)
@pytest.mark.parametrize("order", "<>")
def test_nifti_label_table(isomarch, kind, name, order):
    table = nibabel.gifti.GiftiLabelTable()
    for key, text, colour in [(0, "???", (0, 0, 0)), (2, "A & B", (1, 0.2, 0)), (200, "Hypophysé", (0, 0, 1))]:
        table.labels.append(nibabel.gifti.GiftiLabel(key, *colour, 1))
        table.labels[-1].label = text
    image = kind(LABELS, np.eye(4), kind.header_class(endianness=order))
    for code, content in [(6, b"a comment " * 600), (30, b"<CaretExtension>%b</CaretExtension>" % table.to_xml())]:
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension(code, content))
    image.to_filename(name)
    assert names(isomarch, name) == ["A & B", None, "Hypophysé"]
    assert colours(isomarch, name) == [[255, 51, 0], [0, 0, 255]]


def test_nifti_with_mricron_names(isomarch):
    image = nibabel.Nifti1Image(LABELS, np.eye(4))
    image.header.set_intent("label"), image.header.set_data_offset(416)
    image.to_filename("a.nii")
    patch("a.nii", 352, "64s", b"2\tLeft pallidum\r\n17 Pons\n")
    assert names(isomarch, "a.nii") == ["Left pallidum", "Pons", None]


# MGH


def test_mgh_labels(isomarch):
    def string(text):
        return struct.pack(">i", len(text) + 1) + text + b"\0"

    table = struct.pack(">3i", 1, -2, 201) + string(b"colours.txt") + struct.pack(">i", 2)
    for value, name in [(2, b"Left-Cerebral-White-Matter"), (17, b"Left-Hippocampus")]:
        table += struct.pack(">i", value) + string(name) + struct.pack(">4i", 220, 216, value, 0)
    content = nibabel.MGHImage(LABELS, np.eye(4)).to_bytes() + struct.pack(">iq4s", 41, 4, b"ROW") + table
    Path("a.mgz").write_bytes(gzip.compress(b"\0\0\1\1" + content[4:]))
    assert isomarch("stats a.mgz")[0]["components"] == 3
    assert colours(isomarch, "a.mgz") == [[220, 216, 2], [220, 216, 17]]
    Path("a.mgh").write_bytes(content)
    assert names(isomarch, "a.mgh") == ["Left-Cerebral-White-Matter", "Left-Hippocampus", None]


def test_mgh_without_an_orientation(isomarch):
    nibabel.MGHImage(LABELS, np.diag([2, 3, 4, 1])).to_filename("a.mgh")
    patch("a.mgh", 28, ">h", -1)
    assert affine(isomarch, "a.mgh")[:3, :3] == approx(np.array([[-2, 0, 0], [0, 0, 4], [0, -3, 0]]))


# Units


def test_anatomy_is_in_millimetres(isomarch):
    for name in ("a.nrrd", "a.mha"):
        sitk.WriteImage(sitk.GetImageFromArray(RAMP), name, True)
    nibabel.Nifti1Image(RAMP, np.eye(4)).to_filename("a.nii")
    nrrd.write("b.nrrd", RAMP, {"space": "RAS", "space directions": np.eye(3)})
    assert [units(isomarch, name) for name in ("a.nrrd", "a.mha", "a.nii", "b.nrrd")] == ["mm"] * 4
    nrrd.write("c.nrrd", RAMP)
    nrrd.write("d.nrrd", RAMP, {"space": "RAS", "space directions": np.eye(3), "space units": ["pixel"] * 3})
    assert [units(isomarch, name) for name in ("c.nrrd", "d.nrrd")] == [None, None]


@pytest.mark.parametrize("matrix", [np.eye(3), OBLIQUE[:3, :3]])
@pytest.mark.parametrize("origin", [0, 1e9])
def test_own_grids_gain_no_unit(isomarch, matrix, origin):
    nrrd.write("a.nrrd", RAMP, {"space dimension": 3, "space directions": matrix, "space origin": [origin] * 3})
    isomarch("convert a.nrrd -o b.nii -o b.nrrd"), isomarch("convert b.nii -o c.nrrd")
    assert [units(isomarch, name) for name in ("b.nii", "b.nrrd", "c.nrrd")] == [None] * 3


# NRRD


def test_nrrd_units_of_the_array_axes(isomarch):
    header = {"kinds": ["time", *["space"] * 3], "spacings": [1, 2, 500, 1], "units": ["m", "mm", "um", "cm"]}
    nrrd.write("a.nrrd", RAMP[None], header | {"axis mins": [0, 0, 1000, 0], "centerings": ["node"] * 4})
    assert affine(isomarch, "a.nrrd") == approx(nibabel.affines.from_matvec(np.diag([2, 0.5, 10]), [0, 1, 0]))
    assert units(isomarch, "a.nrrd") == "mm"


def test_nrrd_units_of_the_world_axes(isomarch):
    header = {"space": "RAS", "space directions": OBLIQUE[:3, :3].T, "space origin": OBLIQUE[:3, 3]}
    nrrd.write("a.nrrd", RAMP, header | {"space units": ["mm", "cm", "m"]})
    assert affine(isomarch, "a.nrrd") == approx(np.diag([1, 10, 1000, 1]) @ OBLIQUE)


@pytest.mark.parametrize("count", [1, 2, 6, 240])
@pytest.mark.parametrize("encoding", ["raw", "gzip"])
def test_nrrd_in_many_files(isomarch, count, encoding):
    frames = np.random.default_rng(1).integers(0, 255, (2, 120, 64, 64), np.uint8)
    for index, part in enumerate(frames.reshape(count, -1)):
        Path(f"s{index}").write_bytes(gzip.compress(part, 1) if encoding == "gzip" else part.tobytes())
    head = f"NRRD0004\ntype: uint8\ndimension: 4\nsizes: 64 64 120 2\nencoding: {encoding}\n"
    Path("a.nhdr").write_text(f"{head}data file: s%d 0 {count - 1} 1 {2 if count == 240 else 4}\n")
    assert np.array_equal(samples(isomarch, "a.nhdr --frame 1"), frames[1])


# VTK


def vtk_array(name, values):
    array = numpy_to_vtk(np.asarray(values).ravel(), deep=True)
    array.SetName(name)
    return array


def vtk_image(values=RAMP):
    image = vtk.vtkImageData(extent=(2, 6, -1, 4, 10, 16), spacing=(1, 2, 3), origin=(10, 20, 30))
    image.GetPointData().SetScalars(vtk_array("densité 5%", values))
    return image


def write_vtk(image, kind, **options):
    if kind == "xml":
        vtk.vtkXMLImageDataWriter(input_data=image, file_name="a.vti").Write()
        return "a.vti"
    file_type = vtk.VTK_ASCII if kind == "text" else vtk.VTK_BINARY
    vtk.vtkStructuredPointsWriter(input_data=image, file_name="a.vtk", file_type=file_type, **options).Write()
    return "a.vtk"


@pytest.mark.parametrize("kind", ["text", "binary"])
@pytest.mark.parametrize("has_extent", [False, True])
def test_vtk_bytes_among_other_arrays(isomarch, kind, has_extent):
    image, bits = vtk_image(), vtk.vtkBitArray(name="bits")
    for value in RAMP.flat:
        bits.InsertNextValue(int(value) % 2)
    points = image.GetPointData()
    points.AddArray(bits), points.AddArray(vtk_array("last", RAMP + 1.0))
    points.SetGlobalIds(vtk_array("ids", np.arange(RAMP.size)))
    points.SetTensors(numpy_to_vtk(np.ones((RAMP.size, 6)), deep=True))
    image.GetCellData().SetScalars(vtk_array("cells", np.ones(120)))
    image.GetFieldData().AddArray(vtk.vtkFloatArray(name="empty"))
    write_vtk(image, kind, write_extent=has_extent)
    for arguments, expected in [("", RAMP), ("--dataset 'densité 5%'", RAMP), ("--dataset last", RAMP + 1)]:
        assert np.array_equal(samples(isomarch, f"a.vtk {arguments}"), expected)
    assert affine(isomarch, "a.vtk")[:3, 3] == approx(image.GetBounds()[::2])
    isomarch("info a.vtk --dataset bits", fails_with="'bit' are not read")


@pytest.mark.parametrize("kind", ["text", "binary", "xml"])
@pytest.mark.parametrize("is_active", [False, True])
def test_vtk_hidden_points_are_missing(isomarch, kind, is_active):
    image = vtk_image(RAMP.astype("i4"))
    image.GetCellData().AddArray(vtk_array("vtkGhostType", np.zeros(120, "u1")))
    image.GetPointData().AddArray(vtk_array("vtkGhostType", RAMP % 3))
    if not is_active:
        image.GetPointData().SetActiveScalars(None)
    expected = np.where(RAMP % 3 == vtk.vtkDataSetAttributes.HIDDENPOINT, np.nan, RAMP)
    assert np.array_equal(samples(isomarch, write_vtk(image, kind)), expected, equal_nan=True)


# Tables of names


@pytest.mark.parametrize(
    "row",
    [
        '  {}   9 9 9    1  1  1    "{}"',
        '{}\t9\t9\t9\t0.5 1 1\t"{}"',
        "{} {} 9 9 9 255",
        '{} "{}"',
        '{},"{}"',
    ],
)
def test_names_with_punctuation(isomarch, row):
    np.save("a.npy", LABELS)
    expected = {2: "CA1,left;upper", 17: "CA1,right;upper", 200: "CA2,left;lower"}
    Path("names.txt").write_text("\n".join(row.format(*entry) for entry in expected.items()))
    assert names(isomarch, "a.npy --names names.txt") == list(expected.values())
