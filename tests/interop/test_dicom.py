import subprocess
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from conftest import BINARY
from pydicom import uid
from pytest import approx


def dataset(planes, kind=uid.CTImageStorage, **attributes):
    made = pydicom.Dataset()
    made.SOPClassUID, made.SeriesInstanceUID, made.SeriesNumber = kind, "1.2.3", 3
    made.set_pixel_data(planes, "MONOCHROME2", 8 * planes.itemsize)
    made.update({"PixelSpacing": [2, 0.5], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0], **attributes})
    return made


def save(made, name):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    made.save_as(name, enforce_file_format=True)


def notes(command):
    return subprocess.run([BINARY, *command.split()], capture_output=True, text=True, check=True).stderr


def spot(value=100):
    plane = np.zeros((4, 5), np.int16)
    plane[2, 1] = value
    return plane


def series(positions, bright, folder="ct", **attributes):
    for index, position in enumerate(positions):
        save(
            dataset(spot(100 * (index in bright)), ImagePositionPatient=list(position), **attributes),
            f"{folder}/{99 - index}",
        )


def group(**sequences):
    made = pydicom.Dataset()
    for sequence, attributes in sequences.items():
        item = pydicom.Dataset()
        item.update(attributes)
        setattr(made, sequence, [item])
    return made


def test_a_tilted_series_is_sheared_and_converts_in_place(isomarch):
    series(
        [(10, 20, 30 + 3 * index) for index in range(4)],
        {2},
        ImageOrientationPatient=[1, 0, 0, 0, 0.8, -0.6],
        RescaleSlope=2,
        RescaleIntercept=-1000,
    )
    isomarch("convert ct -o a.nii.gz -o a.nrrd")
    for row in isomarch("stats ct a.nii.gz a.nrrd --space lps --check"):
        assert (row["level"], row["units"]) == (-900, "mm")
        assert [*row["centroid"], row["volume"]] == approx([10.5, 23.2, 33.6, 0.8 * 3 / 6], rel=1e-5)


def test_uneven_slices_lie_at_their_true_positions(isomarch):
    series([(0, 0, z) for z in (0, 1, 2, 5, 6)], {3, 4})
    for flags in ("", "--crop :,:,1:"):
        assert isomarch(f"stats ct --check {flags}")[0]["bounds"] == [[0.25, 3, 3.5], [0.75, 5, 6.5]]
    assert [
        row["polygons"] for row in isomarch("contour ct --plane z=3.4 --layers 0.2") if 3.3 < row["offset"] < 3.7
    ] == [0, 1]
    assert isomarch("contour ct --plane y=4")[0]["bounds"][0][1] == approx(3.5, abs=0.05)
    isomarch("convert ct -o a.nii", fails_with="unevenly")


def test_several_series_are_listed(isomarch):
    series([(0, 0, 0), (0, 0, 1)], {0}, "disc/a")
    series([(0, 0, 0), (0, 0, 1)], {1}, "disc/b", SeriesInstanceUID="1.2.4", SeriesNumber=7, SeriesDescription="late")
    isomarch("info disc", fails_with="7 ('late', 2 slices)")
    assert [isomarch(f"stats disc --dataset {name}")[0]["centroid"][2] for name in ("3", "7", "late")] == [0, 1, 1]


def test_time_points_and_a_rescale_for_each_slice(isomarch):
    for time, z in np.ndindex(2, 3):
        save(
            dataset(
                spot(), ImagePositionPatient=[0, 0, z], InstanceNumber=3 * time + z, RescaleSlope=1 + z + 10 * time
            ),
            f"pet/{z}{time}",
        )
    [info] = isomarch("info pet --frame 1")
    assert (info["frames"], info["max"]) == (2, 1300)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless])
def test_functional_groups(isomarch, syntax):
    made = dataset(np.stack([spot(), spot(0), spot(0)]), uid.EnhancedCTImageStorage, BitsStored=12, HighBit=11)
    made.SharedFunctionalGroupsSequence = [
        group(PlaneOrientationSequence={"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]})
    ]
    made.PerFrameFunctionalGroupsSequence = [
        group(PlanePositionSequence={"ImagePositionPatient": [x, 0, 0]}) for x in (8, 4, 6)
    ]
    if syntax.is_compressed:
        made.compress(syntax)
    made.file_meta.TransferSyntaxUID = syntax
    save(made, "a.dcm")
    assert isomarch("stats a.dcm --check")[0]["centroid"] == approx([8, 0.5, -4])


def test_a_segmentation_leaves_out_empty_frames(isomarch):
    masks = np.stack([spot(1)] * 2).astype(np.uint8)
    made = dataset(
        masks,
        uid.SegmentationStorage,
        SegmentationType="BINARY",
        SpacingBetweenSlices=1,
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
    )
    made.PixelData = pydicom.pixels.pack_bits(masks)
    made.SegmentSequence = [
        group(ContentSequence={"SegmentNumber": n, "SegmentLabel": f"part {n}"}).ContentSequence[0] for n in (1, 2)
    ]
    made.PerFrameFunctionalGroupsSequence = [
        group(
            PlanePositionSequence={"ImagePositionPatient": [0, 0, z]},
            SegmentIdentificationSequence={"ReferencedSegmentNumber": n},
        )
        for n, z in ((1, 0), (2, 4))
    ]
    save(made, "a.dcm")
    [row] = isomarch("stats a.dcm --check")
    assert (row["components"], row["volume"]) == (2, approx(2 / 6))


def test_jpeg_2000_from_gdcm(isomarch):
    sitk.WriteImage(sitk.GetImageFromArray(np.pad(spot(-700), 40)), "a.dcm", True)
    assert pydicom.dcmread("a.dcm").file_meta.TransferSyntaxUID.is_compressed
    assert isomarch("info a.dcm")[0]["min"] == -700


def test_a_broken_series_is_refused(isomarch):
    series([(0, 0, z) for z in range(3)], {1})
    whole = Path("ct/98").read_bytes()
    for length in (200, 450, len(whole) - 10):
        Path("ct/98").write_bytes(whole[:length])
        isomarch("info ct", fails_with="ct/98")
    save(dataset(np.zeros((9, 9), np.int16), ImagePositionPatient=[0, 0, 1]), "ct/98")
    isomarch("info ct", fails_with="all alike")
    save(dataset(spot(), ImageType=["ORIGINAL", "PRIMARY", "MOSAIC"]), "a.dcm")
    isomarch("info a.dcm", fails_with="mosaic")


def test_a_shared_position_is_that_of_every_frame(isomarch):
    shared = group(PlanePositionSequence={"ImagePositionPatient": [0, 0, 7]})
    made = dataset(np.stack([spot(1), spot(2)]), uid.EnhancedMRImageStorage, SharedFunctionalGroupsSequence=[shared])
    save(made, "a.dcm")
    [info] = isomarch("info a.dcm --frame 1")
    assert (info["dims"], info["max"], info["affine"][2][3]) == ([5, 4, 1], 2, 7)


@pytest.mark.parametrize("keyword", ["SliceLocation", "ImagePosition"])
def test_older_positions(isomarch, keyword):
    for number, z in enumerate([9, 3, 6]):
        place = {keyword: z if keyword == "SliceLocation" else [0, 0, z]}
        save(dataset(spot(100 * (z == 9)), InstanceNumber=number, SliceThickness=1, **place), f"ct/{number}")
    [row] = isomarch("stats ct")
    assert (row["centroid"][2], row["volume"]) == approx((9, 3 / 6))


def test_a_guessed_spacing_is_remarked_on(isomarch):
    made = dataset(np.stack([spot()] * 2), ImagePositionPatient=[0, 0, 0], PixelSpacing="", PixelAspectRatio=[3, 2])
    save(made, "a.dcm")
    assert isomarch("info a.dcm")[0]["spacing"] == [1, 1.5, 1]
    assert all(f"{what}' spacing is not given" in notes("info a.dcm") for what in ("pixels", "slices"))
    made.update({"PixelSpacing": 0.5, "SliceThickness": 2})
    save(made, "a.dcm")
    assert isomarch("info a.dcm")[0]["spacing"] == [0.5, 0.5, 2] and "not given" not in notes("info a.dcm")


def test_a_broken_thickness_does_not_matter_among_positions(isomarch):
    series([(0, 0, 0), (0, 0, 2)], {0}, SliceThickness="1.25")
    for path in Path("ct").iterdir():
        path.write_bytes(path.read_bytes().replace(b"DS\4\x001.25", b"DS\4\0none"))
    assert isomarch("info ct")[0]["spacing"][2] == 2


def test_a_volume_from_gdcm(isomarch):
    image = sitk.GetImageFromArray(np.stack([spot(0), spot(0), spot()]).astype(np.uint16))
    image.SetSpacing([0.5, 2, 3])
    image.SetOrigin([4, 5, 6])
    image.SetDirection([0, 0, -1, 1, 0, 0, 0, -1, 0])
    sitk.WriteImage(image, "a.dcm")
    assert isomarch("stats a.dcm")[0]["centroid"] == approx(image.TransformIndexToPhysicalPoint([1, 2, 2]))
