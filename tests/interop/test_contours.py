import json
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import contourpy
import ezdxf
import nibabel
import numpy as np
import plyfile
import pytest
import shapely
import trimesh
from pytest import approx
from scipy.ndimage import gaussian_filter


def shapes(path="out.geojson"):
    return [shapely.geometry.shape(feature["geometry"]) for feature in json.loads(Path(path).read_text())["features"]]


def ties_and_gaps(seed):
    random = np.random.default_rng(seed)
    field = random.integers(0, 5, random.integers(2, 30, 2)).astype(float)
    for special in (np.nan, np.inf, -np.inf, 3e38)[: seed % 5]:
        field[random.random(field.shape) < 0.05] = special
    return field


def smooth(seed=0):
    field = gaussian_filter(np.random.default_rng(seed).standard_normal((90, 70)), 3)
    return field / field.std()


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("border", ["voxel", "sample"])
@pytest.mark.parametrize("kind", ["--inside above", "--inside below", "--bands"])
@pytest.mark.parametrize(
    "more", ["", "--topology trilinear --spacing 0.5,-2 --origin 512345.6,4123456.7", "--tolerance 1.5"]
)
def test_shapely_finds_every_polygon_valid_and_of_the_printed_size(isomarch, seed, border, kind, more):
    np.save("a.npy", ties_and_gaps(seed))
    printed = isomarch(f"contour a.npy --level 1 --level 2 --level 3.5 --border {border} {kind} {more} -o out.geojson")
    for row, shape in zip([row for row in printed if row["polygons"]], shapes(), strict=True):
        assert shape.is_valid, shapely.is_valid_reason(shape)
        assert shape.boundary.is_simple
        assert all(part.exterior.is_ccw and not any(hole.is_ccw for hole in part.interiors) for part in shape.geoms)
        assert (row["polygons"], row["holes"]) == (len(shape.geoms), sum(len(part.interiors) for part in shape.geoms))
        assert [row["area"], row["perimeter"]] == approx([shape.area, shape.length], rel=1e-7)
        assert row["centroid"] == approx(shape.centroid.coords[0], abs=1e-6)


def test_contourpy_agrees_on_band_areas(isomarch):
    np.save("a.npy", smooth())
    generator = contourpy.contour_generator(z=smooth().T, fill_type="OuterOffset")
    for row in isomarch("contour a.npy --every 0.5 --bands --border sample"):
        area = 0
        for points, offsets in zip(*generator.filled(row["level"], row["upper"]), strict=True):
            outer, *holes = np.split(points, offsets[1:-1])
            area += shapely.Polygon(outer, holes).area
        assert row["area"] == approx(area, rel=1e-6)


@pytest.mark.parametrize("more", ["", "--spacing 1,0.3 --rotate 0,0,25", "--border sample"])
def test_bands_much_narrower_than_the_tolerance_stay_valid_and_still_tile(isomarch, more):
    samples = gaussian_filter(np.random.default_rng(5).standard_normal((40, 50)), 2)
    samples[12:15, 20:30] = np.nan
    np.save("a.npy", samples / np.nanstd(samples))
    isomarch(f"contour a.npy --every 0.03 --bands --tolerance 2 {more} -o out.geojson")
    bands = shapes("out.geojson")
    assert len(bands) > 100 and shapely.is_valid(bands).all()
    assert shapely.union_all(bands).area == approx(shapely.area(bands).sum(), rel=1e-9)


@pytest.mark.parametrize("tolerance", [0.1, 1, 20])
def test_simplified_bands_stay_close_and_still_tile(isomarch, tolerance):
    np.save("a.npy", smooth(1))
    isomarch("contour a.npy --every 0.5 --bands -o full.geojson")
    isomarch(f"contour a.npy --every 0.5 --bands --tolerance {tolerance} -o out.geojson")
    for full, simple in zip(shapes("full.geojson"), shapes(), strict=True):
        assert simple.is_valid and len(simple.geoms) == len(full.geoms)
        assert shapely.hausdorff_distance(full.boundary, simple.boundary) <= tolerance
    by_geos = shapely.simplify(shapes("full.geojson"), min(tolerance, 1))  # beyond that, GEOS lets bands overlap
    assert shapely.get_num_coordinates(shapes()).sum() < 1.25 * shapely.get_num_coordinates(by_geos).sum()
    # Bands overlap by a hair where one would otherwise pinch at the border, and simplifying adds nothing to that.
    overlaps = [
        sum(a.intersection(b).area for a, b in combinations(shapes(path), 2))
        for path in ("full.geojson", "out.geojson")
    ]
    assert overlaps[1] == approx(overlaps[0], abs=1e-12) and overlaps[0] < 1e-7
    holes = [
        sum(len(part.interiors) for part in shapely.get_parts(shapely.union_all(shapes(path))))
        for path in ("full.geojson", "out.geojson")
    ]
    assert holes[0] == holes[1]


def test_dxf_svg_and_ply_hold_the_same_outline(isomarch):
    np.save("a.npy", smooth())
    rows = isomarch("contour a.npy --level -0.5 --level 1 --inside above --units cm -o a.dxf -o a.svg -o a.ply")
    document = ezdxf.readfile("a.dxf")
    assert not document.audit().errors and document.units == ezdxf.units.CM
    for row, layer in zip(rows, ["LEVEL_-0P5", "LEVEL_1"], strict=True):
        lines = document.modelspace().query(f'POLYLINE[layer=="{layer}"]')
        rings = [shapely.LinearRing([point.vec2 for point in line.points()]) for line in lines if line.is_closed]
        assert sum(shapely.Polygon(ring).area * (1 if ring.is_ccw else -1) for ring in rings) == approx(row["area"])

    svg = ElementTree.parse("a.svg").getroot()
    assert (svg.get("width"), svg.get("height")) == ("900mm", "700mm")
    assert [(group.get("id"), len(group)) for group in svg] == [
        ("level_-0.5", rows[0]["polygons"]),
        ("level_1", rows[1]["polygons"]),
    ]

    ply = plyfile.PlyData.read("a.ply")
    points = np.column_stack([ply["vertex"][axis] for axis in "xyz"])
    lengths = np.linalg.norm(points[ply["edge"]["vertex1"]] - points[ply["edge"]["vertex2"]], axis=1)
    assert lengths.sum() == approx(sum(row["perimeter"] for row in rows))


def test_an_oblique_cut_of_an_oblique_volume_lies_on_the_surface(isomarch):
    affine = trimesh.transformations.euler_matrix(0.3, 0.5, 1) @ np.diag([1, -0.7, 1.5, 1])
    world = nibabel.affines.apply_affine(affine, np.stack(np.indices((40, 50, 30)), axis=-1))
    centre = world[20, 25, 15]
    nibabel.Nifti1Image(np.linalg.norm(world - centre, axis=-1) - 12, affine).to_filename("a.nii")
    point = ",".join(map(str, centre + np.array([1, 2, -2]) * 2))
    [row] = isomarch(f"contour a.nii --sdf --plane {point}:1,2,-2 -o a.ply")
    assert row["area"] == approx(np.pi * (12**2 - 6**2), rel=0.01)
    assert row["world_centroid"] == approx(centre + [2, 4, -4], abs=0.02)
    vertices = plyfile.PlyData.read("a.ply")["vertex"]
    assert np.linalg.norm(np.column_stack([vertices[axis] for axis in "xyz"]) - centre, axis=1) == approx(12, abs=0.05)
