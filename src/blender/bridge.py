"""Loads the binary PLY meshes on standard input into Blender, and frames them.

    isomarch mesh scan.nii -o - | blender --python-expr "$(isomarch blender --script)"

The scene is saved if the environment has a path in ISOMARCH_BLEND. Blender's own importers cannot
read a pipe, and their names differ between versions, so this fills the meshes itself.
"""

import json
import math
import os
import sys
from array import array
from typing import Any, BinaryIO

import bpy
from mathutils import Matrix, Vector

# The length of each unit in metres, and the unit in which Blender should show it.
UNITS = {
    "km": (1e3, "KILOMETERS"),
    "m": (1.0, "METERS"),
    "cm": (1e-2, "CENTIMETERS"),
    "mm": (1e-3, "MILLIMETERS"),
    "um": (1e-6, "MICROMETERS"),
    "nm": (1e-9, "MICROMETERS"),
    "angstrom": (1e-10, "MICROMETERS"),
    "bohr": (5.291772105e-11, "MICROMETERS"),
    "in": (0.0254, "ADAPTIVE"),
    "ft": (0.3048, "ADAPTIVE"),
}
FACE_BYTES = 13
TINY_METRES = 2e-4


class StreamError(Exception):
    pass


def read_header(stream: BinaryIO) -> list[str]:
    """The lines of the next header, or none at the end of the stream."""
    lines: list[str] = []
    while line := stream.readline(1 << 16):
        lines.append(line.decode(errors="replace").strip())
        if lines[0] != "ply":
            raise StreamError("standard input is not PLY")
        if lines[-1] == "end_header":
            return lines
    if lines:
        raise StreamError("the stream was cut off in its header")
    return lines


def read_bytes(stream: BinaryIO, count: int) -> bytearray:
    data = bytearray()
    while len(data) < count:
        if not (more := stream.read(min(count - len(data), 1 << 24))):
            raise StreamError(f"the stream was cut off, {count - len(data)} bytes short")
        data += more
    return data


def field(header: list[str], prefix: str) -> str:
    return next((line[len(prefix) :] for line in header if line.startswith(prefix)), "")


def read_mesh(stream: BinaryIO, header: list[str]) -> Any:
    properties = [line for line in header if line.startswith("property ")]
    floats = sum(line.startswith("property float ") for line in properties)
    expected = [f"property float {axis}" for axis in "xyz"] + ["property list uchar int vertex_indices"]
    if "format binary_little_endian 1.0" not in header or properties[:3] + properties[floats:] != expected:
        raise StreamError("this is not the binary PLY that isomarch writes; pass it through `isomarch blender -`")
    vertices, faces = int(field(header, "element vertex ")), int(field(header, "element face "))

    records, positions = array("f", read_bytes(stream, 4 * floats * vertices)), array("f", bytes(12 * vertices))
    for axis in range(3):
        positions[axis::3] = records[axis::floats]
    data = read_bytes(stream, FACE_BYTES * faces)
    if data[::FACE_BYTES] != b"\3" * faces:
        raise StreamError("a face is not a triangle")
    del data[::FACE_BYTES]
    if faces and max(array("I", data)) >= vertices:
        raise StreamError("a face has an index that is out of range")

    mesh = bpy.data.meshes.new("isomarch")
    mesh.vertices.add(vertices)
    mesh.vertices.foreach_set("co", positions)
    mesh.loops.add(3 * faces)
    mesh.loops.foreach_set("vertex_index", array("i", data))
    mesh.polygons.add(faces)
    mesh.polygons.foreach_set("loop_start", array("i", range(0, 3 * faces, 3)))
    if not bpy.types.MeshPolygon.bl_rna.properties["loop_total"].is_readonly:
        mesh.polygons.foreach_set("loop_total", array("i", [3]) * faces)
    mesh.polygons.foreach_set("use_smooth", [True] * faces)
    mesh.update(calc_edges=True)
    if degrees := field(header, "comment CREASE_ANGLE="):
        shade_creases(mesh, math.radians(float(degrees)))
    return mesh


def shade_creases(mesh: Any, angle: float) -> None:
    # Blender 4.1 replaced the setting with marks on the edges.
    if hasattr(mesh, "use_auto_smooth"):
        mesh.use_auto_smooth, mesh.auto_smooth_angle = True, angle
    else:
        mesh.set_sharp_from_angle(angle=angle)


def material(name: str, srgb: list[int]) -> Any:
    linear = [value / 3294.6 if value < 11 else ((value / 255 + 0.055) / 1.055) ** 2.4 for value in srgb]
    made = bpy.data.materials.new(name)
    made.diffuse_color = (*linear, 1)
    if not made.node_tree:
        made.use_nodes = True
    for node in made.node_tree.nodes:
        if node.type == "BSDF_PRINCIPLED":
            node.inputs[0].default_value = (*linear, 1)
    return made


def add_object(mesh: Any, header: list[str]) -> Any:
    about = json.loads(field(header, "comment object ") or "{}")
    mesh.name = about.get("name", "isomarch")
    if about.get("colour"):
        mesh.materials.append(material(mesh.name, about["colour"]))
    added = bpy.data.objects.new(mesh.name, mesh)
    bpy.context.scene.collection.objects.link(added)
    return added


def bounds(objects: list[Any]) -> tuple[Vector, Vector]:
    bpy.context.view_layer.update()
    corners = [corner[:] for each in objects for corner in each.bound_box]
    low, high = (Vector([pick(corner[axis] for corner in corners) for axis in range(3)]) for pick in (min, max))
    return low, high


def apply_unit(objects: list[Any], metres: float, shown_in: str, is_alone: bool) -> None:
    settings = bpy.context.scene.unit_settings
    low, high = bounds(objects)
    # Blender can neither view nor shade a tiny mesh, so a new scene gets a smaller unit. It takes none below 1 nm.
    if is_alone and not bpy.data.filepath and (size := (high - low).length * metres) < TINY_METRES:
        settings.scale_length = 1e-6 if size > 1e-7 else 1e-9
    for each in objects:
        each.data.transform(Matrix.Diagonal([metres / settings.scale_length] * 3 + [1]))
        each.data.update()
    if settings.system == "METRIC":
        settings.length_unit = shown_in


def remove_default_cube() -> None:
    cube = bpy.data.objects.get("Cube")
    if not bpy.data.filepath and cube and cube.type == "MESH" and len(cube.data.vertices) == 8:
        bpy.data.meshes.remove(cube.data)


def frame(objects: list[Any]) -> None:
    low, high = bounds(objects)
    bpy.context.view_layer.objects.active = objects[0]
    size = (high - low).length or 1.0
    spaces = [space for screen in bpy.data.screens for area in screen.areas for space in area.spaces]
    for space in spaces:
        if space.type == "VIEW_3D":
            space.clip_start, space.clip_end = size / 200, size * 200
            space.region_3d.view_location, space.region_3d.view_distance = (low + high) / 2, 1.4 * size


def skip_splash() -> None:
    """Hides the splash screen this once, and leaves the user's setting as it was."""
    view = bpy.context.preferences.view
    if view.show_splash and not bpy.app.background:
        view.show_splash = False
        bpy.app.timers.register(lambda: setattr(view, "show_splash", True), first_interval=0.1)


def main() -> None:
    remove_default_cube()
    objects = []
    by_unit: dict[str, list[Any]] = {}
    while header := read_header(sys.stdin.buffer):
        objects.append(add_object(read_mesh(sys.stdin.buffer, header), header))
        by_unit.setdefault(field(header, "comment UNITS="), []).append(objects[-1])
    if not objects:
        raise StreamError("standard input is empty")
    for name, group in by_unit.items():
        if name in UNITS:
            apply_unit(group, *UNITS[name], is_alone=len(by_unit) == 1)
    frame(objects)
    skip_splash()
    if path := os.environ.get("ISOMARCH_BLEND"):
        bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath(path), compress=False)


try:
    main()
except StreamError as error:
    sys.exit(f"isomarch bridge: {error}")
