"""Studies as archives hand them out: which series is read, and what is passed over."""

import shutil
import struct
import zipfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.fileset import FileSet
from test_dicom import dataset, notes, save, series, spot

COLUMN = [(0, 0, z) for z in range(6)]


def without_image(kind, number):
    made = pydicom.Dataset()
    made.update({"SOPClassUID": kind, "SOPInstanceUID": uid.generate_uid(), "SeriesNumber": number})
    made.SeriesInstanceUID = uid.generate_uid()
    made.file_meta = pydicom.FileMetaDataset()
    made.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    return made


def test_the_scan_is_taken_from_among_the_rest(isomarch):
    series(COLUMN, {2}, "disc/ct")
    series([(0, 0, 0)], {}, "disc/scout", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    shot = dataset(spot(), uid.SecondaryCaptureImageStorage, SeriesInstanceUID="1.5", SeriesNumber=5)
    shot.set_pixel_data(np.zeros((3, 3, 3), np.uint8), "RGB", 8)
    save(shot, "disc/shot")
    dose = dataset(np.ones((9, 4, 5), np.uint16), uid.RTDoseStorage, SeriesInstanceUID="1.6", SeriesNumber=6)
    dose.update({"GridFrameOffsetVector": list(range(9)), "DoseGridScaling": 0.25})
    save(dose, "disc/dose")
    save(without_image(uid.RTStructureSetStorage, 7), "disc/structures")
    save(without_image(uid.EnhancedSRStorage, 8), "disc/report")
    assert isomarch("info disc")[0]["dims"] == [5, 4, 6]
    said = notes("info disc")
    assert all(what in said for what in ("localizer", "colour picture", "dose", "structure set", "report"))
    assert isomarch("info disc --dataset 3")[0]["dims"] == [5, 4, 6]
    assert isomarch("info disc --dataset 6")[0]["max"] == 0.25
    isomarch("info disc --dataset 5", fails_with="colour")
    isomarch("info disc/structures", fails_with="structure set")


def test_a_fault_matters_only_in_the_series_that_is_read(isomarch):
    series(COLUMN, {2}, "disc/a")
    series(COLUMN, {2}, "disc/b", SeriesInstanceUID="1.9", SeriesNumber=9)
    Path("disc/b/97").write_bytes(Path("disc/b/97").read_bytes()[:-4])
    assert isomarch("info disc --dataset 3")[0]["max"] == 100
    isomarch("info disc --dataset 9", fails_with="b/97")
    isomarch("info disc", fails_with="--dataset")


def test_copies_are_passed_over(isomarch):
    series(COLUMN, {2})
    shutil.copytree("ct", "ct/again")
    save(dataset(spot(), ImagePositionPatient=[0, 0, 2]), "ct/sent anew")
    [info] = isomarch("info ct")
    assert (info["dims"], info["frames"]) == ([5, 4, 6], 1)
    save(dataset(spot(7), ImagePositionPatient=[0, 0, 2]), "ct/sent anew")
    isomarch("info ct", fails_with="share the position")


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_zip(isomarch, method):
    series(COLUMN, {2})
    with zipfile.ZipFile("study.zip", "w", method) as archive:
        archive.writestr("__MACOSX/._a.dcm", "resource fork")
        archive.writestr("readme.txt", "a viewer")
        for path in Path("ct").iterdir():
            archive.write(path)
    assert isomarch("stats study.zip")[0]["centroid"] == isomarch("stats ct")[0]["centroid"]


def test_a_dicomdir_and_its_folder(isomarch):
    study = {"PatientID": "1", "StudyID": "1", "StudyDate": "20240229", "StudyTime": "0800", "StudyInstanceUID": "1.1"}
    disc = FileSet()
    for z in range(3):
        save(dataset(spot(), ImagePositionPatient=[0, 0, z], InstanceNumber=z + 1, Modality="CT", **study), f"in/{z}")
        disc.add(f"in/{z}")
    disc.write("disc")
    assert [isomarch(f"info {name}")[0]["dims"] for name in ("disc", "disc/DICOMDIR")] == [[5, 4, 3]] * 2

    # The last record overstates its length, as when elements have been cut out of it.
    directory = bytearray(Path("disc/DICOMDIR").read_bytes())
    at = directory.rindex(struct.pack("<HH", 0xFFFE, 0xE000)) + 4
    struct.pack_into("<I", directory, at, len(directory) - at + 20)
    Path("disc/DICOMDIR").write_bytes(directory)
    assert isomarch("info disc/DICOMDIR")[0]["dims"] == [5, 4, 3]
    Path("disc/DICOMDIR").write_bytes(directory[: directory.rindex(struct.pack("<HH", 0x0004, 0x1500))])
    isomarch("info disc/DICOMDIR", fails_with="truncated")


@pytest.mark.parametrize("member", [".zarray", "a.zarr/.zgroup", "a.zarr/zarr.json"])
def test_a_zipped_zarr_is_named(isomarch, member):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(member, "{}")
    isomarch("info a.zip", fails_with="zipped Zarr")


@pytest.mark.parametrize("is_little", [True, False])
def test_files_without_a_preamble(isomarch, is_little):
    Path("ct").mkdir()
    for z in range(3):
        made = dataset(spot(), ImagePositionPatient=[0, 0, z])
        del made.file_meta
        made.PixelData = spot().astype("<i2" if is_little else ">i2").tobytes()
        made.save_as(f"ct/{z}", implicit_vr=is_little, little_endian=is_little)
    [info] = isomarch("info ct")
    assert (info["dims"], info["max"]) == ([5, 4, 3], 100)


def test_functional_groups_sent_as_un(isomarch):
    def implicit(group, element, value):
        return struct.pack("<HHI", group, element, len(value)) + value

    def item(value):
        return implicit(0xFFFE, 0xE000, value)

    save(dataset(spot()), "a.dcm")
    before, tag, after = Path("a.dcm").read_bytes().partition(b"\xe0\x7f\x10\x00")
    groups = item(implicit(0x28, 0x9145, item(implicit(0x28, 0x1053, b"2,5 "))))
    for length, end in ((len(groups), b""), (2**32 - 1, implicit(0xFFFE, 0xE0DD, b""))):
        sequence = struct.pack("<HH4sI", 0x5200, 0x9229, b"UN", length) + groups + end
        Path("a.dcm").write_bytes(before + sequence + tag + after)
        assert isomarch("info a.dcm")[0]["max"] == 250
    Path("a.dcm").write_bytes(Path("a.dcm").read_bytes().replace(b"2,5 ", b"two "))
    isomarch("info a.dcm", fails_with="RescaleSlope")


def test_a_treatment_plan_with_radiographs_and_dose_statistics(isomarch):
    series(COLUMN, {2}, "plan/ct")
    for beam in range(4):
        save(dataset(spot(), uid.RTImageStorage, SeriesInstanceUID="1.4", SeriesNumber=4), f"plan/beam{beam}")
    statistics = without_image(uid.RTDoseStorage, 6)
    save(statistics, "plan/histograms")
    dose = dataset(np.stack([spot(7)] * 2), uid.RTDoseStorage, GridFrameOffsetVector=[0, 2], SeriesNumber=6)
    dose.SeriesInstanceUID = statistics.SeriesInstanceUID
    save(dose, "plan/dose")
    assert [isomarch(f"info plan {flags}")[0]["max"] for flags in ("", "--dataset 6")] == [100, 7]


def test_overlapping_acquisitions_are_offered_apart(isomarch):
    series(COLUMN, {2}, "ct/chest", AcquisitionNumber=1)
    series([(0, 0, z) for z in range(4, 9)], {2}, "ct/abdomen", AcquisitionNumber=2)
    isomarch("info ct", fails_with="3.1 ('acquisition 2', 5 slices)")
    assert [isomarch(f"stats ct --dataset {name}")[0]["centroid"][2] for name in ("3.0", "3.1")] == [2, 6]
    for number, z in enumerate([0, 1, 2, 2]):
        save(dataset(spot(number), ImagePositionPatient=[0, 0, z], AcquisitionNumber=number), f"axial/{number}")
    isomarch("info axial", fails_with="share the position")


def test_series_without_uids_go_by_number(isomarch):
    series(COLUMN, {2}, "disc/a", SeriesInstanceUID="")
    series(COLUMN, {4}, "disc/b", SeriesInstanceUID="", SeriesNumber=4)
    assert isomarch("stats disc --dataset 4")[0]["centroid"][2] == 4


def test_volumes_are_listed_before_single_pictures(isomarch):
    for turn in range(60):
        directions = [*np.round([np.cos(turn / 10), np.sin(turn / 10)], 6), 0, 0, 0, -1]
        series(COLUMN[:1], {0}, f"disc/a{turn}", ImageOrientationPatient=directions)
    for number in (8, 9):
        series(COLUMN, {2}, f"disc/b{number}", SeriesInstanceUID=f"1.{number}", SeriesNumber=number)
    isomarch("info disc", fails_with="8 (6 slices), 9 (6 slices)")


def test_a_secondary_capture_that_breaks_off_is_no_screenshot(isomarch):
    series(COLUMN, {2}, kind=uid.SecondaryCaptureImageStorage)
    whole = Path("ct/94").read_bytes()
    Path("ct/94").write_bytes(whole[: whole.index(b"\x20\0\x32\0") + 4])
    isomarch("info ct", fails_with="ct/94")


@pytest.mark.parametrize(
    ("charset", "title"),
    [("ISO_IR 100", "Schädel"), ("ISO_IR 192", "头部"), ("ISO_IR 144", "Череп"), ("GB18030", "头部")]
    + [(["", f"ISO 2022 IR {number}"], title) for number, title in [(87, "頭部"), (149, "머리"), (126, "Κρανίο")]],
)
def test_a_series_is_chosen_by_its_description_in_any_script(isomarch, charset, title):
    series(COLUMN, {2}, SpecificCharacterSet=charset, SeriesDescription=title)
    assert isomarch(f"info ct --dataset {title}")[0]["max"] == 100


def test_interleaved_acquisitions_are_one_volume_only_at_even_steps(isomarch):
    series(COLUMN, {2}, "ct/a", AcquisitionNumber=1)
    series([(0, 0, z + 0.5) for z in range(6)], {2}, "ct/b", AcquisitionNumber=2)
    assert isomarch("info ct")[0]["dims"] == [5, 4, 12]
    series([(0, 0, z + 0.125) for z in range(6)], {2}, "ct/b", AcquisitionNumber=2)
    isomarch("info ct", fails_with="acquisition 2")
