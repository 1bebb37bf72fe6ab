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


def test_files_without_a_preamble(isomarch):
    Path("ct").mkdir()
    for z in range(3):
        made = dataset(spot(), ImagePositionPatient=[0, 0, z])
        del made.file_meta
        made.save_as(f"ct/{z}", implicit_vr=True)
    assert isomarch("info ct")[0]["dims"] == [5, 4, 3]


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
