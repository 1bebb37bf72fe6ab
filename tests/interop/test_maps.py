"""Contours of maps, as CAD programs, a GIS and a browser get them."""

from xml.etree import ElementTree

import ezdxf
import numpy as np
import pyogrio
from pytest import approx


def ramp():
    np.save("a.npy", np.tile(np.linspace(723, 760, 38), (10, 1)))


def elevations(name):
    return {line.dxf.elevation.z for line in ezdxf.readfile(name).modelspace()}


def test_dxf_contours_lie_at_their_heights_and_one_outline_on_the_table(isomarch):
    ramp()
    isomarch("contour a.npy --every 20 --units m --to-units cm -o a.dxf")
    assert elevations("a.dxf") == {74000, 76000}
    isomarch("contour a.npy --level 740 -o b.dxf")
    assert elevations("b.dxf") == {0}


def test_bands_of_a_step_cover_the_map(isomarch):
    ramp()
    rows = isomarch("contour a.npy --every 10 --bands --border sample")
    assert rows[0]["level"] == 720 and sum(row["area"] for row in rows) == approx(37 * 9, rel=1e-3)


def test_geojson_in_metres_does_not_claim_degrees(isomarch):
    ramp()
    isomarch("contour a.npy --level 740 --units m -o a.geojson")
    assert pyogrio.read_info("a.geojson")["crs"].startswith(("LOCAL_CS", "ENGCRS"))


def test_svg_has_its_true_size_only_if_that_fits_a_page(isomarch):
    ramp()
    for unit, height in [("cm", "100mm"), ("km", "263.1579")]:
        isomarch(f"contour a.npy --level 740 --units {unit} -o a.svg")
        assert height in ElementTree.parse("a.svg").getroot().attrib.values()
