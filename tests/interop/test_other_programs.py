"""Placements and surfaces as other programs state them. Every file here is in the mutation run too."""

import bz2
import struct
import zipfile
from pathlib import Path

import h5py
import mrcfile
import nibabel
import numpy as np
import pydicom
import pytest
import scipy.io
import tifffile
import trimesh
import vtk
import xarray
import zarr
from mutation import survives_mutation
from pytest import approx
from test_dicom import dataset, save
from vtk.util.numpy_support import numpy_to_vtk

# In the order z, y, x, with the voxel (3, 2, 1) set.
POINT = np.zeros((4, 5, 6), "u1")
POINT[1, 2, 3] = 1


@pytest.fixture
def isomarch(isomarch):
    """Each command that succeeds is also run on damaged copies of the files."""

    def run(command, fails_with=None):
        if not fails_with:
            survives_mutation(command)
        return isomarch(command, fails_with)

    return run


@pytest.fixture
def centroid(isomarch):
    return lambda arguments: isomarch(f"stats {arguments}")[0]["centroid"]


@pytest.mark.parametrize(
    ("own", "of_group", "want"),
    [
        ({"resolution": [40, 4, 2], "offset": [100, 0, 0]}, {}, [6, 8, 140]),
        ({"voxel_size": "(40, 4, 2)"}, {}, [6, 8, 40]),
        ({"voxel_size": [40, 4, 2], "axis_names": ["x", "y", "z"]}, {}, [40, 8, 6]),
        ({}, {"EMAN.apix_x": 2, "EMAN.apix_y": 3, "EMAN.apix_z": 4}, [6, 6, 4]),
        ({"downsamplingFactors": [2, 2, 1]}, {"pixelResolution": [4, 4, 40]}, [26, 18, 40]),
        ({"spacing": [1, 2, 3], "direction": [-1, 0, 0, 0, 1, 0, 0, 0, 1]}, {}, [-3, 4, 3]),
        (
            {"position": [0.5, 0, 0]},
            {"gridSpacing": [1, 2, 3], "gridGlobalOffset": [0, 1, 0], "gridUnitSI": 10, "axisLabels": ["z", "y", "x"]},
            [90, 50, 15],
        ),
    ],
)
def test_attributes_place_an_array(centroid, own, of_group, want):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("deep/group/a", data=POINT).attrs.update(own)
        file["deep/group"].attrs.update(of_group)
    assert centroid("a.h5 --dataset group/a") == approx(want)


def test_nexus_axes_and_bin_edges(centroid):
    with h5py.File("a.nxs", "w") as file:
        data = file.create_group("entry/data")
        data.attrs.update(NX_class="NXdata", signal="counts", axes=["Qx", "Qy", "Qz"])
        data.update(counts=POINT, errors=POINT * 0, Qx=np.arange(4) * 2.0, Qy=np.arange(6.0), Qz=10 + np.arange(6.0))
    assert centroid("a.nxs") == approx([2, 2.5, 13])


def test_dream3d(centroid):
    with h5py.File("a.dream3d", "w") as file:
        group = file.create_group("DataStructure/Image")
        group.attrs.update(_DIMENSIONS=[6, 5, 4], _ORIGIN=[10, 0, 0], _SPACING=[2, 2, 4])
        group["Cell Data/FeatureIds"], group["Cell Data/Phases"] = POINT[..., None], POINT[..., None] * 0
    assert centroid("a.dream3d") == approx([17, 5, 6])


def test_big_data_viewer_registration(centroid):
    with h5py.File("a.h5", "w") as file:
        file["t00000/s00/0/cells"] = file["t00000/s00/1/cells"] = POINT.astype("i2")
        file["s00/resolutions"] = [[1.0, 1, 1], [2, 2, 1]]
    steps = ["1 0 0 100 0 1 0 0 0 0 1 0", "1 0 0 0 0 1 0 0 0 0 4 0"]
    transforms = "".join(f"<ViewTransform><affine>{step}</affine></ViewTransform>" for step in steps)
    setup = "<ViewSetup><id>0</id><voxelSize><unit>um</unit><size>0.5 0.5 2</size></voxelSize></ViewSetup>"
    view = f'<ViewRegistration timepoint="0" setup="0">{transforms}</ViewRegistration>'
    Path("a.xml").write_text(f"<SpimData>{setup}{view}</SpimData>")
    assert centroid("a.h5") == approx([51.5, 1, 2])
    assert centroid("a.h5 --dataset 1/cells") == approx([53.25, 2.25, 2])


def test_ome_zarr_gives_its_label_image(isomarch):
    image = {"multiscales": [{"axes": list("zyx"), "datasets": [{"path": "0"}]}]}
    root = zarr.create_group("a.zarr", zarr_format=2, attributes=image)
    root.create_array("0", data=POINT * 200)
    root.create_group("labels/cells", attributes=image).create_array("0", data=POINT * 7)
    assert isomarch("stats a.zarr --labels")[0]["label"] == 7
    assert (isomarch("info a.zarr")[0]["max"], isomarch("info a.zarr --dataset cells")[0]["max"]) == (200, 7)


@pytest.mark.parametrize(
    ("offset", "fields", "want"),
    [
        (152, struct.pack("<4si36x3f", b"IMOD", 0, 10, 0, 0), [-7, 2, 1]),
        (152, struct.pack("<4si36x3f", b"IMOD", 4, 10, 0, 0), [13, 2, 1]),
        (96, struct.pack("<i12f", 1, 0, 1, 0, -1, 0, 0, 0, 0, 1, 10, 0, 0), [8, 3, 1]),
    ],
)
def test_imod_origin_and_ccp4_skew_in_bzip2(centroid, offset, fields, want):
    mrcfile.write("a.map", POINT.astype("f4"), voxel_size=1)
    data = bytearray(Path("a.map").read_bytes())
    data[offset : offset + len(fields)] = fields
    Path("a.map.bz2").write_bytes(bz2.compress(data))
    assert centroid("a.map.bz2") == approx(want)


@pytest.mark.parametrize(("heights", "want"), [([9, 7, 5, 3], 7), ([9, 9.001, 9.002, 9.003], 11), ([0, 1, 2, 6], 1)])
def test_ome_stage(centroid, heights, want):
    planes = {"PositionX": [0.1] * 4, "PositionXUnit": ["mm"] * 4, "PositionZ": heights, "PositionZUnit": ["µm"] * 4}
    sizes = {"PhysicalSizeX": 1, "PhysicalSizeY": 1, "PhysicalSizeZ": 2}
    tifffile.imwrite("a.ome.tif", POINT, photometric="minisblack", metadata={"axes": "ZYX", "Plane": planes} | sizes)
    assert centroid("a.ome.tif") == approx([103, 2, want])


def test_scanimage_and_fluoview_have_channels(centroid):
    pages = np.stack([POINT * 0, POINT], axis=1).reshape(8, 5, 6)
    settings = "SI.hChannels.channelSave = [1;2]\nSI.hStackManager.numSlices = 4\nSI.hStackManager.stackZStepSize = 5"
    plain = {"photometric": "minisblack", "metadata": None}
    tifffile.imwrite("a.tif", pages, software=settings, resolution=(5000, 5000), resolutionunit="CENTIMETER", **plain)
    assert centroid("a.tif --frame 1") == approx([6, 4, 5])

    header = np.zeros(1, tifffile.TIFF.MM_HEADER)
    axes = [("X", 6, 0, 2, b"\xb5m"), ("Y", 5, 0, 2, b"\xb5m"), ("Ch", 2, 0, 1, ""), ("Z", 4, 0, 5000, "nm")]
    header["Dimensions"][0, :4] = axes
    tifffile.imwrite("b.tif", pages, extratags=[(34361, "B", header.nbytes, header.tobytes(), True)], **plain)
    assert centroid("b.tif --frame 1") == approx([6, 4, 5])


def test_metamorph_states_its_steps_and_micro_manager_does_not(isomarch, centroid):
    plain = {"photometric": "minisblack", "metadata": None}
    tifffile.imwrite("a.tif", POINT, extratags=[(51123, "s", 0, "{}", True)], **plain)
    isomarch("stats a.tif", fails_with="Micro-Manager")
    assert centroid("a.tif --axes zyx") == approx([3, 2, 1])

    # The settings point to two fractions and a text, which are put at this offset, behind all else.
    at = 2048
    settings, plane = [3, 1, 4, at, 5, at + 8, 6, at + 16], [5, 1, 0, 0, 0, 0]
    tags = [(33628, "2I", 4, settings, True), (33629, "2I", 3, plane, True)]
    tifffile.imwrite("b.stk", POINT[1], extratags=tags, **plain)
    with tifffile.TiffFile("b.stk") as file:
        count_at = file.pages[0].tags[33629].offset + 4
    data = bytearray(Path("b.stk").read_bytes().ljust(at, b"\0") + struct.pack("<5I2s", 2, 1, 3, 1, 2, b"um"))
    data[count_at] = 1
    Path("b.stk").write_bytes(data)
    assert centroid("b.stk") == approx([6, 6, 0])


def test_spm_matrix_beside_analyze(centroid):
    affine = np.diag([2.0, 3, 4, 1])
    nibabel.save(nibabel.Spm99AnalyzeImage(POINT.T, affine), "a.img")
    scipy.io.savemat("a.mat", {"mat": scipy.io.loadmat("a.mat")["mat"]})
    assert centroid("a.hdr") == approx([6, 6, 4])


def test_an_array_in_another_hdf5_file(centroid):
    with h5py.File("source.h5", "w") as file:
        file["a"] = POINT
    layout = h5py.VirtualLayout(POINT.shape, POINT.dtype)
    layout[:] = h5py.VirtualSource("source.h5", "a", POINT.shape)
    with h5py.File("a.h5", "w") as file:
        file.create_virtual_dataset("virtual", layout)
        file.update(linked=h5py.ExternalLink("source.h5", "a"), soft=h5py.SoftLink("/linked"))
    for name in ("virtual", "linked"):
        assert centroid(f"a.h5 --dataset {name}") == approx([3, 2, 1])


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_auxiliary_coordinates_that_run_along_an_axis(centroid, kind):
    north, east = np.meshgrid(40 + 0.5 * np.arange(5), 10 + 2.0 * np.arange(6), indexing="ij")
    places = {"lat": (("y", "x"), north), "lon": (("y", "x"), east)}
    xarray.Dataset({"a": (list("zyx"), POINT.astype("i2"))}, places).to_netcdf("a.nc", format=kind)
    assert centroid("a.nc") == approx([16, 41, 1])


def test_colours_of_one_brightness_are_refused_across_files(isomarch):
    Path("slices").mkdir()
    for number, colour in enumerate([(255, 0, 0), (0, 76, 0)]):
        tifffile.imwrite(f"slices/{number}.tif", POINT[1][..., None] * np.uint8(colour), photometric="rgb")
    isomarch("stats slices --labels", fails_with="would both be label 54")


@pytest.mark.parametrize("is_compressed", [False, True])
def test_matlab(centroid, is_compressed):
    variables = {"title": "a", "affine": np.eye(4), "scan": {"notes": [1, "b"], "mask": POINT.T > 0}}
    scipy.io.savemat("a.mat", variables, do_compression=is_compressed)
    assert centroid("a.mat") == centroid("a.mat --dataset mask") == approx([3, 2, 1])


def written(data, writer, name):
    writer.SetFileName(name)
    writer.SetInputData(data)
    writer.Write()
    return name


def vtk_volume(surface):
    mass = vtk.vtkMassProperties()
    mass.SetInputData(surface)
    return mass.GetVolume()


def test_rectilinear_grid_against_vtk(isomarch):
    places = [np.sinh(np.linspace(-2, 2, count)) * 3 for count in (20, 22, 24)]
    grid = vtk.vtkRectilinearGrid()
    grid.SetDimensions(20, 22, 24)
    for name, own in zip("XYZ", places, strict=True):
        getattr(grid, f"Set{name}Coordinates")(numpy_to_vtk(own, deep=True))
    distances = np.linalg.norm(np.meshgrid(*places, indexing="ij"), axis=0)
    grid.GetPointData().SetScalars(numpy_to_vtk(distances.ravel("F"), deep=True))
    contour = vtk.vtkContourFilter(input_data=grid)
    contour.SetValue(0, 6)
    contour.Update()
    for name in (
        written(grid, vtk.vtkXMLRectilinearGridWriter(), "a.vtr"),
        written(grid, vtk.vtkDataSetWriter(), "a.vtk"),
    ):
        [row] = isomarch(f"stats {name} --level 6 --inside below")
        assert row["volume"] == approx(vtk_volume(contour.GetOutput()), rel=1e-3)


@pytest.mark.parametrize("has_strips", [False, True])
def test_vtk_surfaces(isomarch, has_strips):
    sphere = vtk.vtkSphereSource()()
    surface = vtk.vtkStripper()(sphere) if has_strips else sphere
    space = vtk.vtkStringArray(name="SPACE")
    space.InsertNextValue("RAS")
    surface.GetFieldData().AddArray(space)
    writers = [vtk.vtkXMLPolyDataWriter(data_mode=mode) for mode in range(3)]
    writers += [vtk.vtkPolyDataWriter(file_type=kind, file_version=version) for kind in (1, 2) for version in (42, 51)]
    for writer in writers:
        [row] = isomarch(f"stats {written(surface, writer, 'a.bin')}")
        assert row["volume"] == approx(vtk_volume(sphere), rel=1e-5)
        isomarch("convert a.bin -o a.ply")
        assert b"SPACE=RAS" in Path("a.ply").read_bytes()


def test_vtp_keeps_its_frame_and_its_labels(isomarch):
    nibabel.save(nibabel.Nifti1Image(POINT + 2 * np.roll(POINT, 1, 0), np.eye(4)), "a.nii")
    made = isomarch("mesh a.nii --conforming -o a.vtp")
    read = isomarch("stats a.vtp")
    assert [(row["label"], row["volume"]) for row in read] == [(row["label"], approx(row["volume"])) for row in made]
    assert vtk.vtkXMLPolyDataReader(file_name="a.vtp")().GetFieldData().GetAbstractArray("SPACE").GetValue(0) == "RAS"


def test_gltf_and_obj_materials(isomarch):
    trimesh.creation.box([2] * 3).export("a.gltf")
    isomarch("convert a.gltf --colour red -o 'a b.obj'")
    assert list(trimesh.load("a b.obj").visual.material.diffuse[:3]) == [255, 0, 0]

    Path("two.mtl").write_text("newmtl #1\nKd 1 0 0\nnewmtl b\nKd 0 0 1 # blue\n")
    faces = "usemtl #1\nf 1 3 2\nusemtl b\nf 1 2 4\nf 2 3 4\nf 3 1 4"
    Path("two.obj").write_text(f"mtllib two.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n{faces}")
    isomarch("convert two.obj -o a.3mf")
    isomarch("convert a.3mf -o b.3mf")
    model = zipfile.ZipFile("b.3mf").read("3D/3dmodel.model").decode()
    assert (model.count('p1="0" p2="0" p3="0"'), model.count('p1="1" p2="1" p3="1"')) == (3, 1)


def test_modifiers_of_cura_and_of_a_prusaslicer_copy(isomarch):
    corners = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in 6 * np.eye(4, 3, -1))
    faces = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in ["021", "013", "123", "203", "012"])
    mesh = f"<mesh><vertices>{corners}</vertices><triangles>{faces}</triangles></mesh>"
    blocker = '<metadatagroup><metadata name="cura:anti_overhang_mesh">True</metadata></metadatagroup>'
    objects = [mesh, '<components><component objectid="1"/></components>', blocker + mesh]
    resources = "".join(f'<object id="{number}">{own}</object>' for number, own in enumerate(objects, 1))
    build = "".join(f'<item objectid="{number}"/>' for number in (1, 2, 3))
    part = '<volume firstid="{}" lastid="{}"><metadata key="volume_type" value="{}"/></volume>'
    parts = part.format(0, 3, "ModelPart") + part.format(4, 4, "SupportBlocker")
    with zipfile.ZipFile("a.3mf", "w") as archive:
        archive.writestr("3D/3dmodel.model", f"<model><resources>{resources}</resources><build>{build}</build></model>")
        archive.writestr("Metadata/Slic3r_PE_model.config", f'<config><object id="1">{parts}</object></config>')
    assert [row["volume"] for row in isomarch("stats a.3mf")] == approx([36, 36])


def test_ply_properties_that_are_not_used(isomarch):
    box = trimesh.creation.box([2] * 3)
    box.vertex_attributes.update({"label": np.arange(8), "scalar_(PCV)": np.full(8, np.nan, "f4")})
    box.export("a.ply")
    assert isomarch("stats a.ply")[0]["volume"] == approx(8)


def test_structures_beside_their_scan_of_uneven_slices(isomarch):
    def item(**fields):
        made = pydicom.Dataset()
        made.update(fields)
        return made

    Path("study").mkdir()
    for height in [0, 1, 2, 3, 8, 13, 18, 23]:
        made = dataset(np.zeros((20, 20), "i2"), ImagePositionPatient=[0, 0, height], PixelSpacing=[1, 1])
        save(made, f"study/{height}.dcm")
    squares = [[4.5, 4.5, z, 14.5, 4.5, z, 14.5, 14.5, z, 4.5, 14.5, z] for z in (13, 18)]
    contours = [item(ContourGeometricType="CLOSED_PLANAR", ContourData=square) for square in squares]
    made = item(
        SOPClassUID=pydicom.uid.RTStructureSetStorage,
        SOPInstanceUID="1.9",
        StructureSetROISequence=[item(ROINumber=4, ROIName="box")],
        ROIContourSequence=[item(ReferencedROINumber=4, ContourSequence=contours)],
    )
    made.save_as("study/rs.dcm", implicit_vr=True, enforce_file_format=True)
    [row] = isomarch("stats study --labels")
    assert (row["label"], row["name"], row["volume"]) == (4, "box", approx(1000, rel=0.01))
    isomarch("convert study --labels -o a.npy")
    assert ((np.load("a.npy") == 4).sum(), sorted(np.load("a.npy").shape)) == (200, [8, 20, 20])
    assert isomarch("stats study --level -1 --inside above --mask study/rs.dcm")[0]["volume"] == approx(1000, rel=0.06)
