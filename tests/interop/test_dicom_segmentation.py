"""Segmentations written by highdicom."""

import highdicom
import nrrd
import numpy as np
import pytest
from pydicom import uid
from pydicom.sr.codedict import codes
from pytest import approx
from test_dicom import dataset, group, notes

PATIENT = [
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
]


def segmentation(mask, kind, **options):
    """Of slices that are 1 mm thick and 3 mm apart."""
    study = dict.fromkeys(PATIENT, "") | {"StudyInstanceUID": "1.1", "FrameOfReferenceUID": "1.2", "SliceThickness": 1}
    study["Modality"] = "CT"
    sources = [dataset(np.zeros((32, 32), "i2"), ImagePositionPatient=[0, 0, 3 * z], **study) for z in range(len(mask))]
    segments = [
        highdicom.seg.SegmentDescription(number, name, codes.SCT.Organ, codes.SCT.Liver, "MANUAL")
        for number, name in enumerate(
            ["left", "right"][: mask.shape[3] if mask.ndim == 4 else int(np.ceil(mask.max()))], 1
        )
    ]
    segments[0].RecommendedDisplayCIELabValue = [65535, 32896, 32896]
    return highdicom.seg.Segmentation(sources, mask, kind, segments, "1.3", 1, "1.4", 1, *"abcd", **options)


def two_blocks():
    mask = np.zeros((12, 32, 32), np.uint8)
    mask[1:4, 2:4, 2:6], mask[8:10, 2:4, 2:6] = 1, 2
    return mask


@pytest.mark.parametrize("has_spacing", [True, False])
@pytest.mark.parametrize(
    ("kind", "syntax"),
    [("BINARY", uid.ExplicitVRLittleEndian), ("BINARY", uid.JPEG2000Lossless), ("LABELMAP", uid.JPEGLSLossless)],
)
def test_labels_keep_their_places_names_and_colours(isomarch, kind, syntax, has_spacing):
    made = segmentation(two_blocks(), kind, transfer_syntax_uid=syntax)
    if not has_spacing:
        del made.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices
    made.save_as("a.dcm")
    rows = isomarch("stats a.dcm --labels")
    assert [(row["name"], row["voxels"], row["components"]) for row in rows] == [("left", 24, 1), ("right", 16, 1)]
    assert [row["centroid"][2] for row in rows] == approx([6, 25.5])
    isomarch("convert a.dcm -o a.nrrd")
    assert [float(word) for word in nrrd.read_header("a.nrrd")["Segment0_Color"].split()] == [1, 1, 1]


def test_fractions_run_to_one(isomarch):
    segmentation(two_blocks() / 4, "FRACTIONAL", max_fractional_value=100).save_as("a.dcm")
    assert isomarch("info a.dcm")[0]["max"] == approx(0.5)


def test_frames_side_by_side(isomarch):
    mask = np.zeros((2, 32, 32), np.uint8)
    mask[:, 2, 2], mask[:, 4, 4] = 1, 2
    made = segmentation(mask, "BINARY")
    for frame in made.PerFrameFunctionalGroupsSequence:
        if frame.SegmentIdentificationSequence[0].ReferencedSegmentNumber == 2:
            z = frame.PlanePositionSequence[0].ImagePositionPatient[2]
            frame.update(group(PlanePositionSequence={"ImagePositionPatient": [-20, 6, z]}))
    made.save_as("a.dcm")
    left, right = isomarch("stats a.dcm --labels")
    assert left["centroid"] + right["centroid"] == approx([1, 4, 1.5, -18, 14, 1.5])


def test_frames_that_are_cropped_each_by_itself(isomarch):
    mask = np.zeros((3, 32, 32), np.uint8)
    mask[0, 2, 12] = mask[1, 2, 2] = mask[2, 2, 12] = 1
    made = segmentation(mask, "BINARY")
    middle = made.PerFrameFunctionalGroupsSequence[1]
    middle.update(group(PlanePositionSequence={"ImagePositionPatient": [5, 0, 3]}))
    made.save_as("a.dcm")
    [row] = isomarch("stats a.dcm")
    assert (row["components"], row["centroid"]) == (1, approx([6, 4, 3]))
    middle.update(group(PlanePositionSequence={"ImagePositionPatient": [5e6, 2e6, 3]}))
    made.save_as("a.dcm")
    isomarch("info a.dcm", fails_with="spread over")


def test_segments_that_share_their_position(isomarch):
    made = segmentation(two_blocks()[1:2] + np.roll(two_blocks()[8:9], 9, 2), "BINARY")
    for frame in made.PerFrameFunctionalGroupsSequence:
        made.SharedFunctionalGroupsSequence[0].add(frame.pop("PlanePositionSequence"))
    made.save_as("a.dcm")
    assert [row["centroid"][2] for row in isomarch("stats a.dcm --labels")] == approx([0, 0], abs=1e-6)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL"])
def test_overlapping_segments_are_layers(isomarch, kind):
    mask = np.stack([two_blocks() > 0, two_blocks() > 1], -1).astype(np.uint8)
    segmentation(mask, kind).save_as("a.dcm")
    assert [isomarch(f"stats a.dcm --frame {frame}")[0]["components"] for frame in (0, 1)] == [2, 1]
    assert [(row["name"], row["voxels"]) for row in isomarch("stats a.dcm --labels")] == [("left", 40), ("right", 16)]


def test_frames_that_never_touch_are_remarked_on(isomarch):
    made = segmentation(two_blocks(), "BINARY")
    made.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices = 1
    made.save_as("a.dcm")
    assert "no frames touch" in notes("info a.dcm")


def test_a_label_map_with_another_background(isomarch):
    made = segmentation(two_blocks(), "LABELMAP")
    made.add_new("PixelPaddingValue", "US", 2)
    made.save_as("a.dcm")
    isomarch("info a.dcm", fails_with="segment 0")
