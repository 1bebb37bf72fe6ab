"""Loads the binary PLY meshes on standard input into Blender, and makes a scene of them that is ready to render.

    isomarch mesh scan.nii -o - | blender --python-expr "$(isomarch blender --script)"

The scene is saved if the environment has a path in ISOMARCH_BLEND. Blender's own importers cannot
read a pipe, and their names differ between versions, so this fills the meshes itself.
"""

import json
import math
import os
import sys
from array import array
from itertools import accumulate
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
SIZES = {"uchar": 1, "int": 4, "float": 4, "double": 8}
CORNERS = "property list uchar int vertex_indices"
CORNER_BYTES = 13
PLAIN_COLOUR = [226, 206, 174]
TRANSLUCENT_ALPHA = 0.25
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


def columns(records: bytearray, count: int, offset: int, size: int) -> bytearray:
    """So many bytes of each record."""
    picked = bytearray(size * count)
    for byte in range(size if count else 0):
        picked[byte::size] = records[offset + byte :: len(records) // count]
    return picked


def read_objects(stream: BinaryIO, header: list[str]) -> list[tuple[Any, dict[str, Any]]]:
    """The mesh and the description of each object in one PLY."""
    properties = [line for line in header if line.startswith("property ")]
    split = properties.index(CORNERS) if CORNERS in properties else 0
    of_vertex, of_face = ([line.split()[1:] for line in part] for part in (properties[:split], properties[split + 1 :]))
    if (
        "format binary_little_endian 1.0" not in header
        or of_vertex[:3] not in ([[kind, axis] for axis in "xyz"] for kind in ("float", "double"))
        or any(len(words) != 2 or words[0] not in SIZES for words in of_vertex + of_face)
        or any(name != "label" for _, name in of_face)
    ):
        raise StreamError("this is not the binary PLY that isomarch writes; pass it through `isomarch blender -`")
    ends = list(accumulate(SIZES[kind] for kind, _ in of_vertex))
    offsets = {name: ends[place] - SIZES[kind] for place, (kind, name) in enumerate(of_vertex)}
    vertices, faces = int(field(header, "element vertex ")), int(field(header, "element face "))
    described = [json.loads(line[len("comment object ") :]) for line in header if line.startswith("comment object ")]
    creases = float(field(header, "comment CREASE_ANGLE=") or 0)
    if len(described) < 2:
        described = [{"creases": creases, **(described or [{}])[0], "vertices": vertices, "faces": faces}]
    if [sum(about.get(key, 0) for about in described) for key in ("vertices", "faces")] != [vertices, faces]:
        raise StreamError("the objects are not those that the header counts; pass it through `isomarch blender -`")

    points = [read_bytes(stream, ends[-1] * about["vertices"]) for about in described]
    made, first = [], 0
    for index, about in enumerate(described):
        count, faces = about["vertices"], about["faces"]
        data = read_bytes(stream, (CORNER_BYTES + sum(SIZES[kind] for kind, _ in of_face)) * faces)
        if columns(data, faces, 0, 1) != b"\3" * faces:
            raise StreamError("a face is not a triangle")
        corners = array("i", columns(data, faces, 1, 12))
        corners = array("i", (corner - first for corner in corners)) if first else corners
        if faces and max(array("I", corners.tobytes())) >= count:
            raise StreamError("a face has an index that is out of range")
        if of_vertex[0][0] == "double":
            positions, about["origin"] = about_own_origin(array("d", columns(points[index], count, 0, 24)))
        else:
            positions = array("f", columns(points[index], count, 0, 12))
        mesh = new_mesh(positions, corners)
        if "red" in offsets:
            colours = columns(points[index], count, offsets["red"], 3)
            if colours != bytes(about.get("colour") or [204] * 3) * count:
                add_colours(mesh, colours)
        if "value" in offsets:
            values = array("f", columns(points[index], count, offsets["value"], 4))
            mesh.attributes.new("value", "FLOAT", "POINT").data.foreach_set("value", values)
        if about.get("creases"):
            shade_creases(mesh, math.radians(about["creases"]))
        made.append((mesh, about))
        first += count
    return made


def about_own_origin(positions: "array[float]") -> tuple["array[float]", list[float]]:
    """Blender has 32-bit floats, so a mesh that is far away keeps its digits only with its middle as its location."""
    axes = [positions[axis::3] for axis in range(3)]
    origin = array("f", [(min(each, default=0) + max(each, default=0)) / 2 for each in axes])
    return array("f", (value - origin[index % 3] for index, value in enumerate(positions))), list(origin)


def new_mesh(positions: "array[float]", corners: "array[int]") -> Any:
    faces = len(corners) // 3
    mesh = bpy.data.meshes.new("isomarch")
    mesh.vertices.add(len(positions) // 3)
    mesh.vertices.foreach_set("co", positions)
    mesh.loops.add(3 * faces)
    mesh.loops.foreach_set("vertex_index", corners)
    mesh.polygons.add(faces)
    mesh.polygons.foreach_set("loop_start", array("i", range(0, 3 * faces, 3)))
    if not bpy.types.MeshPolygon.bl_rna.properties["loop_total"].is_readonly:
        mesh.polygons.foreach_set("loop_total", array("i", [3]) * faces)
    mesh.polygons.foreach_set("use_smooth", [True] * faces)
    mesh.update(calc_edges=True)
    return mesh


def linear(channel: int) -> float:
    return channel / 3294.6 if channel < 11 else float(((channel / 255 + 0.055) / 1.055) ** 2.4)


def add_colours(mesh: Any, srgb: bytearray) -> None:
    table = [linear(channel) for channel in range(256)]
    colours = array("f", [1.0]) * (len(srgb) // 3 * 4)
    for channel in range(3):
        colours[channel::4] = array("f", map(table.__getitem__, srgb[channel::3]))
    layer = mesh.color_attributes.new("colour", "FLOAT_COLOR", "POINT")
    layer.data.foreach_set("color", colours)
    mesh.color_attributes.active_color, mesh.color_attributes.render_color_index = layer, 0


def shade_creases(mesh: Any, angle: float) -> None:
    # Blender 4.1 replaced the setting with marks on the edges.
    if hasattr(mesh, "use_auto_smooth"):
        mesh.use_auto_smooth, mesh.auto_smooth_angle = True, angle
    else:
        mesh.set_sharp_from_angle(angle=angle)


def new_material(name: str, colour: tuple[int, ...], alpha: float, has_vertex_colours: bool) -> Any:
    made = bpy.data.materials.new(name)
    made.diffuse_color = (*map(linear, colour), alpha)
    if not made.node_tree:
        made.use_nodes = True
    shader = next(node for node in made.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = (*map(linear, colour), 1)
    shader.inputs["Alpha"].default_value = alpha
    if alpha < 1:
        made.blend_method, made.show_transparent_back = "BLEND", False
        if hasattr(made, "shadow_method"):
            made.shadow_method = "NONE"
    if has_vertex_colours:
        source = made.node_tree.nodes.new("ShaderNodeVertexColor")
        source.layer_name, source.location = "colour", shader.location - Vector((250, 0))
        made.node_tree.links.new(source.outputs["Color"], shader.inputs["Base Color"])
    return made


def dress(mesh: Any, about: dict[str, Any], materials: dict[Any, Any]) -> None:
    """The frames of an object share a material, so that one change restyles them all."""
    mesh.name = name = about.get("name") or "isomarch"
    alpha = TRANSLUCENT_ALPHA if about.get("translucent") else 1
    look = (tuple(about.get("colour") or PLAIN_COLOUR), alpha, "colour" in mesh.attributes)
    name = name.replace(f" frame {about.get('frame')}", "")
    if (name, look) not in materials:
        materials[name, look] = new_material(name, *look)
    mesh.materials.append(materials[name, look])


def add_object(mesh: Any, about: dict[str, Any], materials: dict[Any, Any]) -> Any:
    dress(mesh, about, materials)
    added = bpy.data.objects.new(mesh.name, mesh)
    added.location = about.get("origin", (0, 0, 0))
    bpy.context.scene.collection.objects.link(added)
    return added


def animate(frames: list[tuple[Any, int]]) -> None:
    """Shows each object in its own frame alone. The timeline starts at 1."""
    first, last = (pick((frame for _, frame in frames), default=0) for pick in (min, max))
    if first == last:
        return
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 1, last - first + 1
    for each, frame in frames:
        own = frame - first + 1
        for key in (own - 1, own + 1, own):
            each.hide_render = each.hide_viewport = key != own
            if 1 <= key <= scene.frame_end:
                each.keyframe_insert("hide_render", frame=key)
                each.keyframe_insert("hide_viewport", frame=key)
    scene.frame_set(1)


def bounds(objects: list[Any]) -> tuple[Vector, Vector]:
    bpy.context.view_layer.update()
    filled = (each for each in objects if each.data.vertices)
    corners = [each.location + Vector(corner) for each in filled for corner in each.bound_box] or [(0, 0, 0)]
    low, high = (Vector([pick(corner[axis] for corner in corners) for axis in range(3)]) for pick in (min, max))
    return low, high


def suit_scale(metres: float) -> None:
    """Blender can neither view nor shade a tiny mesh, so a new scene gets a smaller unit. It takes none below 1 nm."""
    if not bpy.data.filepath and metres < TINY_METRES:
        bpy.context.scene.unit_settings.scale_length = 1e-6 if metres > 1e-7 else 1e-9


def apply_unit(objects: list[Any], metres: float, shown_in: str, is_alone: bool) -> None:
    settings = bpy.context.scene.unit_settings
    low, high = bounds(objects)
    if is_alone:
        suit_scale((high - low).length * metres)
    for each in objects:
        each.data.transform(Matrix.Diagonal([metres / settings.scale_length] * 3 + [1]))
        each.data.update()
        each.location *= metres / settings.scale_length
    if settings.system == "METRIC":
        settings.length_unit = shown_in


def remove_default_cube() -> None:
    cube = bpy.data.objects.get("Cube")
    if not bpy.data.filepath and cube and cube.type == "MESH" and len(cube.data.vertices) == 8:
        bpy.data.meshes.remove(cube.data)


def frame_views(objects: list[Any]) -> None:
    low, high = bounds(objects)
    bpy.context.view_layer.objects.active = objects[0]
    size = (high - low).length or 1.0
    spaces = [space for screen in bpy.data.screens for area in screen.areas for space in area.spaces]
    for space in spaces:
        if space.type == "VIEW_3D":
            space.clip_start, space.clip_end = size / 200, size * 200
            space.region_3d.view_location, space.region_3d.view_distance = (low + high) / 2, 1.4 * size
            if any("colour" in each.data.attributes for each in objects):
                space.shading.color_type = "VERTEX"


def stage(objects: list[Any], is_ras: bool) -> None:
    """Aims a camera at the objects, and lights them by suns, whose strength does not depend on the scale."""
    scene = bpy.context.scene
    for each in list(scene.objects):
        if each.type in ("CAMERA", "LIGHT"):
            bpy.data.objects.remove(each)
    low, high = bounds(objects)
    middle, size = (low + high) / 2, (high - low).length or 1.0
    # In RAS, a patient faces along y.
    turn = Vector((-0.6, 0.9, 0.5) if is_ras else (0.6, -0.9, 0.5)).to_track_quat("Z", "Y")
    scene.camera = camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(camera)
    across = math.tan(camera.data.angle / 2)
    upright = across * scene.render.resolution_y / scene.render.resolution_x
    points = [turn.inverted() @ (point - middle) for each in objects for point in outline(each)]
    distance = max((at.z + 1.2 * max(abs(at.x) / across, abs(at.y) / upright) for at in points), default=size)
    camera.location, camera.rotation_euler = middle + turn @ Vector((0, 0, distance)), turn.to_euler()
    camera.data.clip_start, camera.data.clip_end = size / 50, distance + 20 * size
    for name, strength, direction in (("Key light", 3.0, (-0.5, 0.6, 0.65)), ("Fill light", 1.0, (0.8, -0.1, 0.6))):
        sun = bpy.data.objects.new(name, bpy.data.lights.new(name, "SUN"))
        sun.data.energy, sun.data.angle = strength, math.radians(15)
        sun.data.shadow_cascade_max_distance = distance + 2 * size
        towards = turn @ Vector(direction)
        sun.location, sun.rotation_euler = middle + towards * size, towards.to_track_quat("Z", "Y").to_euler()
        if hasattr(sun.data, "shadow_buffer_bias"):
            sun.data.use_shadow = False  # The older EEVEE biases shadows by a fixed length. Cycles still casts them.
        scene.collection.objects.link(sun)
    # The default transforms would pale the colours, which may stand for values.
    scene.view_settings.view_transform = "Standard"


def outline(each: Any) -> list[Vector]:
    """Enough of an object's vertices to frame it by."""
    vertices = each.data.vertices
    return [each.location + vertices[index].co for index in range(0, len(vertices), len(vertices) // 500 + 1)]


def skip_splash() -> None:
    """Hides the splash screen this once, and leaves the user's setting as it was."""
    view = bpy.context.preferences.view
    if view.show_splash and not bpy.app.background:
        view.show_splash = False
        bpy.app.timers.register(lambda: setattr(view, "show_splash", True), first_interval=0.1)


def main() -> None:
    remove_default_cube()
    objects, frames, is_ras = [], [], False
    materials: dict[Any, Any] = {}
    by_unit: dict[str, list[Any]] = {}
    while header := read_header(sys.stdin.buffer):
        is_ras |= "comment SPACE=RAS" in header
        for mesh, about in read_objects(sys.stdin.buffer, header):
            objects.append(add_object(mesh, about, materials))
            by_unit.setdefault(field(header, "comment UNITS="), []).append(objects[-1])
            frames += [(objects[-1], about["frame"])] if "frame" in about else []
    if not objects:
        raise StreamError("standard input is empty")
    for name, group in by_unit.items():
        if name in UNITS:
            apply_unit(group, *UNITS[name], is_alone=len(by_unit) == 1)
    frame_views(objects)
    # A scene that the user has opened keeps its own camera and lights.
    if not bpy.data.filepath:
        stage(objects, is_ras)
    animate(frames)
    skip_splash()
    if path := os.environ.get("ISOMARCH_BLEND"):
        bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath(path), compress=False)


if __name__ == "__main__":
    try:
        main()
    except StreamError as error:
        sys.exit(f"isomarch bridge: {error}")
