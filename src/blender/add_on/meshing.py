"""Runs the isomarch command for an object's settings, and puts its result into that object and its children.

An object of one surface holds that itself. Several are its children, each known by its label, level or body.
"""

import json
import math
import os
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix, Vector

from . import bridge

KEY = "isomarch key"
METRICS = "isomarch metrics"
IDENTITY = ("label", "layer", "input", "frame", "body")
SUMMED = ("volume", "area", "triangles")


class MeshingError(Exception):
    pass


def find_program() -> str:
    """The one in the preferences, else that which wrote the add-on, else that on the path."""
    add_on = bpy.context.preferences.addons.get(__package__)
    chosen = bpy.path.abspath(add_on.preferences.program) if add_on else ""
    writer = json.loads(Path(__file__).with_name("program.json").read_text(encoding="utf-8"))
    for name in [chosen] if chosen else [writer, "isomarch"]:
        if found := shutil.which(name):
            return found
    raise MeshingError("isomarch was not found; install it, or give its path in the add-on's preferences")


def flags(settings: Any) -> list[str]:
    try:
        more = shlex.split(settings.flags, posix=os.name != "nt")
    except ValueError as error:
        raise MeshingError(f"the further flags cannot be read: {str(error).lower()}") from None
    wanted = {
        f"--level={settings.level:.7g}": settings.surface == "LEVEL",
        f"--inside={settings.inside.lower()}": settings.surface == "LEVEL" and settings.inside != "GUESS",
        "--labels": settings.surface == "LABELS",
        f"--label={settings.labels}": settings.surface == "LABELS" and settings.labels.strip(),
        "--largest": settings.largest,
        f"--smooth={settings.smooth}": settings.smooth > 0,
        f"--simplify={settings.simplify:.7g}%": settings.simplify < 100,
    }
    return [flag for flag, is_wanted in wanted.items() if is_wanted] + more


class Run:
    """One run of the command. Its output goes to files, so that nothing has to be read while it works."""

    def __init__(self, source: str, settings: Any) -> None:
        command = [find_program(), "mesh", os.path.abspath(bpy.path.abspath(source)), *flags(settings)]
        self.folder = tempfile.TemporaryDirectory(prefix="isomarch-")
        self.mesh, self.rows, self.messages = (
            Path(self.folder.name, name) for name in ("mesh.ply", "rows", "messages")
        )
        with self.rows.open("wb") as rows, self.messages.open("wb") as messages:
            self.process = subprocess.Popen(
                [*command, "--json", "-o", self.mesh],
                stdin=subprocess.DEVNULL,
                stdout=rows,
                stderr=messages,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def cancel(self) -> None:
        self.process.terminate()
        self.process.wait()
        self.folder.cleanup()

    def result(self) -> "Result":
        """Waits for it."""
        with self.folder:
            has_failed = self.process.wait()
            lines = self.messages.read_text(encoding="utf-8", errors="replace").splitlines()
            if has_failed:
                errors = [line[len("error: ") :] for line in lines if line.startswith("error: ")]
                raise MeshingError(" ".join(errors or lines) or f"isomarch ended with the code {has_failed}")
            rows = [json.loads(line) for line in self.rows.read_text(encoding="utf-8").splitlines()]
            try:
                with self.mesh.open("rb") as stream:
                    return Result(bridge.read_objects(stream, bridge.read_header(stream)), rows, lines)
            except (OSError, ValueError, bridge.StreamError) as error:
                raise MeshingError(f"the mesh cannot be read: {error}") from None


class Result:
    def __init__(self, objects: list[tuple[Any, dict[str, Any]]], rows: list[dict[str, Any]], notes: list[str]) -> None:
        self.objects, self.rows, self.notes = objects, rows, notes
        self.units = rows[0].get("units") if rows else None

    def factor(self) -> float:
        """Blender's units for each of the mesh's."""
        scale = bpy.context.scene.unit_settings.scale_length
        return float(bridge.UNITS[self.units][0] / scale) if self.units in bridge.UNITS else 1.0

    def size(self) -> float:
        """In the mesh's unit."""
        return max((math.dist(*row["bounds"]) for row in self.rows if row["bounds"]), default=0.0)

    def follow_origin(self, root: Any) -> None:
        """The object follows a mesh that has gone far from it, as by another unit, which would cost it its digits."""
        origin = [each * self.factor() for each in self.objects[0][1].get("origin", (0, 0, 0))]
        if math.dist(origin, root.isomarch.origin) > self.size() * self.factor():
            root.location = root.location - Vector(root.isomarch.origin) + Vector(origin)
            root.isomarch.origin = origin

    def put_into(self, root: Any) -> None:
        """Only the meshes change, so each object keeps its material, place and modifiers."""
        self.follow_origin(root)
        materials: dict[Any, Any] = {}
        children = {child[KEY]: child for child in root.children if KEY in child and child.type == "MESH"}
        unfilled, frames, counts = {root, *children.values()}, [], Counter[str]()
        for index, (mesh, about) in enumerate(self.objects):
            # Levels are known by their order, since their values are what changes.
            identity = json.dumps({each: about[each] for each in IDENTITY if each in about})
            counts[identity] += 1
            key = f"{identity} {counts[identity]}"
            is_own = len(self.objects) == 1 and "label" not in about
            holder = root if is_own else children.get(key) or new_child(root, key, about.get("name") or root.name)
            ends = zip(about.get("origin", (0, 0, 0)), root.isomarch.origin, strict=True)
            shift = Matrix.Translation([own * self.factor() - origin for own, origin in ends])
            mesh.transform(shift @ Matrix.Scale(self.factor(), 4))
            if not holder.data.materials:
                bridge.dress(mesh, {**about, "name": holder.name}, materials)
            replace_mesh(holder, mesh)
            holder[METRICS] = metrics_text(self.rows[index : index + 1])
            unfilled.discard(holder)
            frames += [(holder, about["frame"])] if "frame" in about else []
        for holder in unfilled:
            replace_mesh(holder, bpy.data.meshes.new(holder.name))
            holder[METRICS] = ""
        root[METRICS] = metrics_text(self.rows)
        bridge.animate(frames)


def new_child(root: Any, key: str, name: str) -> Any:
    child = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    child.parent, child[KEY] = root, key
    for collection in root.users_collection:
        collection.objects.link(child)
    return child


def replace_mesh(holder: Any, mesh: Any) -> None:
    old, name = holder.data, holder.data.name
    for material in old.materials:
        mesh.materials.append(material)
    holder.data = mesh
    if not old.users:
        bpy.data.meshes.remove(old)
    mesh.name = name


def number_text(value: float) -> str:
    return f"{value:,.0f}" if 1e5 < abs(value) < 1e15 else f"{value:,.6g}"


def metrics_text(rows: list[dict[str, Any]]) -> str:
    """A line for each, as they are shown."""
    if not rows:
        return ""
    # Frames follow each other and levels hold each other, so their sums would mean nothing.
    if len({(row.get("frame"), row.get("level")) for row in rows}) > 1:
        return f"Objects: {len(rows)}"
    columns = {key: [row[key] for row in rows] for key in SUMMED}
    sums: dict[str, Any] = {key: None if None in column else sum(column) for key, column in columns.items()}
    square, cube = (f" {rows[0]['units']}{power}" if rows[0].get("units") else "" for power in "²³")
    volume = "none, as it is open" if sums["volume"] is None else number_text(sums["volume"]) + cube
    lines = [f"Volume: {volume}", f"Area: {number_text(sums['area'])}{square}", f"Triangles: {sums['triangles']:,}"]
    return "\n".join(lines + [f"Objects: {len(rows)}"] * (len(rows) > 1))
