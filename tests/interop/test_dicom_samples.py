"""The values of DICOM samples and the order of frames."""

import zlib
from pathlib import Path

import imagecodecs
import nrrd
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from test_dicom import dataset, group, notes, save, spot


def read(isomarch, source):
    isomarch(f"convert {source} -o read.nrrd")
    return nrrd.read("read.nrrd", index_order="C")[0]


def noise(bits, dtype=np.uint16):
    return np.random.default_rng(bits).integers(0, 2**bits, (3, 33, 40)).astype(dtype)


def save_encoded(planes, syntax, frames, **attributes):
    made = dataset(planes, **attributes)
    made.PixelData = encapsulate([bytes(frame) for frame in frames], fragments_per_frame=2, has_bot=False)
    made["PixelData"].VR = "OB"
    made.file_meta.TransferSyntaxUID = syntax
    save(made, "a.dcm")


@pytest.mark.parametrize("predictor", range(1, 8))
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_lossless_jpeg(isomarch, bits, predictor):
    planes = noise(bits)
    narrow = planes.astype(np.uint8) if bits == 8 else planes
    frames = [imagecodecs.jpeg8_encode(p, lossless=True, predictor=predictor, bitspersample=bits) for p in narrow]
    save_encoded(planes, uid.JPEGLossless, frames)
    assert np.array_equal(read(isomarch, "a.dcm"), planes)


@pytest.mark.parametrize("error", [0, 3])
@pytest.mark.parametrize("planes", [noise(8, np.uint8), noise(16), noise(1) * 900])
def test_jpeg_ls(isomarch, planes, error):
    frames = [imagecodecs.jpegls_encode(plane, level=error) for plane in planes]
    save_encoded(planes, uid.JPEGLSNearLossless, frames)
    assert np.array_equal(read(isomarch, "a.dcm"), [imagecodecs.jpegls_decode(frame) for frame in frames])


@pytest.mark.parametrize("syntax", [uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless])
def test_signed_samples_of_12_bits(isomarch, syntax):
    planes = noise(12, np.int16) - 2048
    made = dataset(planes, BitsStored=12, HighBit=11)
    made.compress(syntax)
    save(made, "a.dcm")
    assert np.array_equal(read(isomarch, "a.dcm"), planes)


def test_lossy_jpeg(isomarch):
    planes = noise(8, np.uint8)
    save_encoded(planes, uid.JPEGBaseline8Bit, [imagecodecs.jpeg8_encode(plane, level=100) for plane in planes])
    assert np.allclose(read(isomarch, "a.dcm"), planes, atol=3)
    for options in ({"restart_marker_blocks": 3, "optimize": True}, {"progressive": True}):
        Image.fromarray(planes[0]).save("a.jpg", **options)
        save_encoded(planes[0], uid.JPEGBaseline8Bit, [Path("a.jpg").read_bytes()])
        assert np.allclose(read(isomarch, "a.dcm")[0], Image.open("a.jpg"), atol=1)


@pytest.mark.parametrize("quality", [2, 60, 100])
def test_lossy_jpeg_of_12_bits(isomarch, quality):
    planes = noise(12)[:, :, :37].copy()
    planes[0, :20] = 4095
    frames = [imagecodecs.jpeg8_encode(plane, level=quality, bitspersample=12) for plane in planes]
    save_encoded(planes, uid.JPEGExtended12Bit, frames)
    assert np.allclose(read(isomarch, "a.dcm"), [imagecodecs.jpeg8_decode(frame) for frame in frames], atol=1)


ENCODERS = {
    uid.JPEGBaseline8Bit: lambda plane: imagecodecs.jpeg8_encode(plane.astype(np.uint8)),
    uid.JPEGExtended12Bit: lambda plane: imagecodecs.jpeg8_encode(plane, bitspersample=12),
    uid.JPEGLossless: lambda plane: imagecodecs.jpeg8_encode(plane, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda plane: imagecodecs.jpeg2k_encode(plane, codecformat="j2k"),
}


@pytest.mark.parametrize("syntax", ENCODERS)
def test_half_a_compressed_frame_is_refused(isomarch, syntax):
    frame = ENCODERS[syntax](noise(12)[0])
    save_encoded(noise(12)[0], syntax, [frame[: len(frame) // 2] + b"\xff\xd9"])
    isomarch("info a.dcm", fails_with="truncated")


def test_high_throughput_jpeg_2000(isomarch):
    save_encoded(noise(12), uid.HTJ2KLossless, [imagecodecs.htj2k_encode(p, reversible=True) for p in noise(12)])
    assert np.array_equal(read(isomarch, "a.dcm"), noise(12))


def test_lossy_samples_may_overshoot_bits_stored(isomarch):
    planes = noise(1) * 4095
    frames = [imagecodecs.jpeg2k_encode(plane, level=50, codecformat="j2k", reversible=False) for plane in planes]
    save_encoded(planes, uid.JPEG2000, frames, BitsStored=12, HighBit=11)
    decoded = pydicom.dcmread("a.dcm").pixel_array
    assert decoded.max() > 4095 and np.allclose(read(isomarch, "a.dcm"), decoded, atol=1)


@pytest.mark.parametrize("unit", [1, 8, 16])
def test_frames_of_bits_with_and_without_padding(isomarch, unit):
    planes = np.random.default_rng(1).integers(0, 2, (9, 3, 7), np.uint8)
    made = dataset(planes, BitsAllocated=1, BitsStored=1, HighBit=0)
    made.PixelData = np.packbits(np.pad(planes.reshape(9, 21), [(0, 0), (0, -21 % unit)]), bitorder="little").tobytes()
    save(made, "a.dcm")
    assert np.array_equal(read(isomarch, "a.dcm"), planes)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_a_modality_look_up_table(isomarch, syntax):
    made = dataset(noise(6, np.int16) - 32, ModalityLUTSequence=[pydicom.Dataset()])
    made.ModalityLUTSequence[0].add_new("LUTDescriptor", "SS", [40, -20, 16])
    made.ModalityLUTSequence[0].add_new("LUTData", "OW", (np.arange(40, dtype="<u2") ** 3).tobytes())
    made.file_meta.TransferSyntaxUID = syntax
    save(made, "a.dcm")
    assert np.array_equal(read(isomarch, "a.dcm"), pydicom.pixels.apply_modality_lut(made.pixel_array, made))


def test_real_world_values_stand_in_for_a_rescale(isomarch):
    line = {"RealWorldValueSlope": 0.25, "RealWorldValueIntercept": -1}
    made = dataset(spot(), SharedFunctionalGroupsSequence=[group(RealWorldValueMappingSequence=line)])
    save(made, "a.dcm")
    assert isomarch("info a.dcm")[0]["max"] == 24
    made.RescaleSlope = 2
    save(made, "a.dcm")
    assert isomarch("info a.dcm")[0]["max"] == 200 and "not applied" in notes("info a.dcm")


def test_false_sizes_are_refused(isomarch):
    save_encoded(noise(8)[:, :9], uid.JPEGLSLossless, map(imagecodecs.jpegls_encode, noise(8)))
    isomarch("info a.dcm", fails_with="the header says 40 × 9")
    Path("a.dcm").write_bytes(bytes(128) + b"DICM\2\0\1\0OB\0\0\xf0\xff\xff\xff")
    isomarch("info a.dcm", fails_with="truncated")


@pytest.mark.parametrize(("limit", "missing", "least"), [(None, 1, -1490), (-1400, 2, 10)])
def test_padding_is_missing(isomarch, limit, missing, least):
    for z, corner in enumerate([0, -1500, -2000]):
        plane = spot()
        plane[0, 0] = corner
        made = dataset(plane, ImagePositionPatient=[0, 0, z], RescaleIntercept=10, RescaleSlope=1)
        made.add_new("PixelPaddingValue", "US", 2**16 - 2000)
        if limit:
            made.add_new("PixelPaddingRangeLimit", "SS", limit)
        save(made, f"ct/{z}")
    [info] = isomarch("info ct")
    assert (info["missing"], info["min"], info["max"]) == (missing, least, 110)


def test_monochrome1_is_remarked_on_and_a_palette_refused(isomarch):
    save(dataset(spot(), PhotometricInterpretation="MONOCHROME1"), "a.dcm")
    assert "--inside below" in notes("info a.dcm")
    save(dataset(spot(), PhotometricInterpretation="PALETTE COLOR"), "a.dcm")
    isomarch("info a.dcm", fails_with="PALETTE COLOR")


@pytest.mark.parametrize(
    "measure", ["TriggerTime", "EchoTime", "FrameReferenceTime", "InversionTime", "DiffusionBValue"]
)
def test_frames_follow_what_was_measured(isomarch, measure):
    for time, z in np.ndindex(2, 2):
        attributes = {"ImagePositionPatient": [0, 0, z], "InstanceNumber": time ^ z, measure: 0.5 * time}
        save(dataset(spot(1 + time), **attributes), f"mr/{z}{time}")
    assert read(isomarch, "mr --frame 1")[:, 2, 1].tolist() == [2, 2]


def test_gated_nuclear_medicine(isomarch):
    vectors = {"TimeSlotVector": [1, 1, 1, 2, 2, 2], "SliceVector": [1, 2, 3] * 2}
    planes = np.stack([spot(value) for value in range(6)])
    made = dataset(planes, uid.NuclearMedicineImageStorage, FrameIncrementPointer=list(vectors), **vectors)
    save(made, "a.dcm")
    assert read(isomarch, "a.dcm --frame 1")[:, 2, 1].tolist() == [3, 4, 5]
    made.FrameIncrementPointer = "AngularViewVector"
    save(made, "a.dcm")
    isomarch("info a.dcm", fails_with="projections")


def test_water_comes_before_fat(isomarch):
    for part, z in np.ndindex(2, 2):
        attributes = {"ImagePositionPatient": [0, 0, z], "InstanceNumber": part ^ z}
        save(dataset(spot(1 + part), ImageType=["DERIVED", "PRIMARY", "WF"[part]], **attributes), f"mr/{z}{part}")
    assert read(isomarch, "mr")[:, 2, 1].tolist() == [1, 1]


def test_slices_may_differ_in_sign(isomarch):
    for z, plane in enumerate([spot(-5), spot(-5).astype(np.uint16)]):
        save(dataset(plane, ImagePositionPatient=[0, 0, z]), f"ct/{z}")
    assert read(isomarch, "ct")[:, 2, 1].tolist() == [-5, 65531]


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [("1.2.840.10008.1.2.1.98", bytes), ("1.2.840.10008.1.2.8.1", lambda raw: zlib.compress(raw)[2:-4])],
)
def test_frames_that_are_plain_or_deflated_in_fragments(isomarch, syntax, encode):
    made = dataset(noise(16))
    made.PixelData = encapsulate([encode(plane.tobytes()) for plane in noise(16)])
    # pydicom does not know these syntaxes, so one with a UID as long stands in.
    made.file_meta.TransferSyntaxUID = uid.JPEGLossless
    save(made, "a.dcm")
    Path("a.dcm").write_bytes(
        Path("a.dcm").read_bytes().replace(uid.JPEGLossless.encode(), syntax.encode().ljust(22, b"\0"))
    )
    assert np.array_equal(read(isomarch, "a.dcm"), noise(16))


def test_floats_and_their_padding(isomarch):
    made = dataset(spot(), uid.ParametricMapStorage, BitsAllocated=32, FloatPixelPaddingValue=0)
    del made.PixelData, made.PixelRepresentation, made.BitsStored, made.HighBit
    made.FloatPixelData = (spot() / 8).astype("<f4").tobytes()
    save(made, "a.dcm")
    [info] = isomarch("info a.dcm")
    assert (info["missing"], info["max"]) == (19, 12.5)
