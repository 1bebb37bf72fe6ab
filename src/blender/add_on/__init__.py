"""Imports volumes into Blender through the isomarch command, and meshes them again when their settings change.

A saved file holds only plain objects and their custom properties, so it opens without this add-on.
"""

import os
import textwrap
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy import props

from . import bridge
from .meshing import METRICS, MeshingError, Result, Run

bl_info = {
    "name": "isomarch",
    "description": "Import scans, segmentations and other volumes as solid meshes",
    "version": (0, 1, 0),
    "blender": (3, 4, 0),
    "location": "File > Import > Volume, and the sidebar of the 3D view",
    "category": "Import-Export",
}

DROPPED = ".nii;.gz;.nrrd;.nhdr;.mha;.mhd;.mgz;.mgh;.dcm;.ima;.mrc;.map;.ccp4;.tif;.tiff;.npy;.npz;.vti;.vtk;.vdb;.vox;.binvox;.cube;.xsf;.dx;.h5;.nc"  # noqa: E501
# Several files of these kinds are the slices of one volume.
SLICES = ("", ".dcm", ".ima", ".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp")
# In seconds. A slider that is being dragged starts no run.
PAUSE = 0.25

# By the ticket that its object holds, each run, or None while it waits to start.
pending: dict[str, "Run | None"] = {}
muted: list[None] = []


@contextmanager
def quietly() -> Iterator[None]:
    """Settings that change within this start no run."""
    muted.append(None)
    try:
        yield
    finally:
        muted.pop()


def request(settings: Any, _context: Any = None) -> None:
    if muted or not isinstance(getattr(settings, "id_data", None), bpy.types.Object) or not settings.source:
        return
    if run := pending.pop(settings.ticket, None):
        run.cancel()
    # Undo and renaming leave no other way to find the object again.
    settings.ticket = uuid.uuid4().hex
    pending[settings.ticket] = None
    if bpy.app.background:
        while poll(waits=True):
            pass
        return
    if bpy.app.timers.is_registered(poll):
        bpy.app.timers.unregister(poll)
    bpy.app.timers.register(poll, first_interval=PAUSE, persistent=True)


def wish(settings: Any) -> str:
    """All that decides the mesh."""
    return repr([getattr(settings, key) for key in ("source", *CHOSEN)])


def is_stale(settings: Any) -> bool:
    return bool(settings.source) and wish(settings) != settings.made and settings.ticket not in pending


@bpy.app.handlers.persistent
def after_undo(*_: Any) -> None:
    """A step of undo holds the new settings with the mesh from before them."""
    for each in [each for each in bpy.data.objects if is_stale(each.isomarch) and not each.library]:
        request(each.isomarch)


def poll(waits: bool = False) -> "float | None":
    for ticket, run in list(pending.items()):
        root, *copies = [each for each in bpy.data.objects if each.isomarch.ticket == ticket] or [None]
        for copy in copies:
            copy.isomarch.ticket = uuid.uuid4().hex
            pending[copy.isomarch.ticket] = None
        if root is None:
            del pending[ticket]
            if run:
                run.cancel()
            continue
        try:
            if run is None:
                pending[ticket] = Run(root.isomarch.source, root.isomarch)
            elif (waits or run.process.poll() is not None) and not any(map(is_edited, [root, *root.children])):
                del pending[ticket]
                accept(run.result(), root)
        except (MeshingError, OSError) as error:
            pending.pop(ticket, None)
            root.isomarch.error = str(error)
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()
    return 0.1 if pending else None


def is_edited(each: Any) -> bool:
    """Its mesh cannot be replaced meanwhile."""
    return bool(each.mode == "EDIT") and not bpy.app.background


def accept(result: Result, root: Any) -> None:
    result.put_into(root)
    settings, first = root.isomarch, result.rows[0] if result.rows else {}
    settings.error = ""
    notes = [line.partition(": ") for line in result.notes]
    settings.warnings = "\n".join(text for kind, _, text in notes if kind == "warning" or "--labels" in text)
    # The guess is where the user goes on from.
    if settings.surface == "GUESS" and len(result.rows) == 1 and "level" in first and "--" not in settings.flags:
        with quietly():
            settings.surface, settings.level, settings.inside = "LEVEL", first["level"], first["inside"].upper()
    settings.made = wish(settings)


def choices(*items: tuple[str, str]) -> list[tuple[str, str, str]]:
    return [(name.upper(), name, about) for name, about in items]


SURFACES = choices(("Guess", "Find a level from the samples"), ("Level", "At one level"), ("Labels", "One for each"))
SIDES = choices(("Guess", "Find it from the samples"), ("Above", "As in a scan"), ("Below", "As in a distance field"))
CHOSEN = {
    "surface": props.EnumProperty(name="Surface", items=SURFACES, update=request),
    "level": props.FloatProperty(name="Level", precision=3, step=100, update=request),
    "inside": props.EnumProperty(name="Inside", items=SIDES, update=request),
    "labels": props.StringProperty(name="Labels", description="Such as 1,4 or rib*. Empty for all", update=request),
    "largest": props.BoolProperty(name="Largest body only", update=request),
    "smooth": props.IntProperty(name="Smooth", description="Passes; 30 is usual", min=0, soft_max=100, update=request),
    "simplify": props.FloatProperty(
        name="Keep", description="Of the triangles", subtype="PERCENTAGE", default=100, min=0.1, max=100, update=request
    ),
    "flags": props.StringProperty(name="Flags", description="Any of `isomarch mesh`, such as --blur 1", update=request),
}


class Settings(bpy.types.PropertyGroup):
    __annotations__ = CHOSEN | {
        "source": props.StringProperty(name="Source", subtype="FILE_PATH", update=request),
        "origin": props.FloatVectorProperty(description="The point of the volume at the object's origin"),
        "made": props.StringProperty(description="The settings that its mesh has"),
        "ticket": props.StringProperty(),
        "error": props.StringProperty(),
        "warnings": props.StringProperty(),
    }


def draw_settings(layout: Any, settings: Any) -> None:
    layout.row().prop(settings, "surface", expand=True)
    own = {"GUESS": [], "LEVEL": ["level", "inside"], "LABELS": ["labels"]}[settings.surface]
    for name in [*own, "smooth", "simplify", "largest", "flags"]:
        layout.prop(settings, name)


class Import(bpy.types.Operator):
    """Mesh a volume. For a DICOM series or other slices, choose their folder"""

    bl_idname, bl_label, bl_options = "import_mesh.isomarch", "Import Volume", {"UNDO"}
    __annotations__ = CHOSEN | {
        "filepath": props.StringProperty(subtype="FILE_PATH", options={"HIDDEN", "SKIP_SAVE"}),
        "directory": props.StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"}),
        "files": props.CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"}),
    }

    def draw(self, _context: Any) -> None:
        draw_settings(self.layout, self)

    def invoke(self, context: Any, _event: Any) -> set[str]:
        if self.directory or self.filepath:
            return set(context.window_manager.invoke_props_dialog(self))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def sources(self) -> list[str]:
        names = [each.name for each in self.files if each.name]
        if len(names) > 1 and all(Path(name).suffix.lower() in SLICES or name[-1].isdigit() for name in names):
            return [self.directory]
        return [os.path.join(self.directory, name) for name in names] or [self.filepath or self.directory]

    def execute(self, context: Any) -> set[str]:
        roots = []
        for source in self.sources():
            try:
                roots.append(self.add(Run(source, self).result(), source, context))
            except (MeshingError, OSError) as error:
                self.report({"ERROR"}, str(error))
        if not roots:
            return {"CANCELLED"}
        for each in context.view_layer.objects:
            each.select_set(each in roots)
        bridge.frame_views([each for root in roots for each in (root, *root.children)])
        return {"FINISHED"}

    def add(self, result: Result, source: str, context: Any) -> Any:
        name = Path(source).name.removesuffix(".gz").rsplit(".", 1)[0] or "volume"
        root = bpy.data.objects.new(name, bpy.data.meshes.new(name))
        context.collection.objects.link(root)
        with quietly():
            for key in CHOSEN:
                setattr(root.isomarch, key, getattr(self, key))
            root.isomarch.source = source
        if result.units in bridge.UNITS and result.size():
            bridge.suit_scale(result.size() * bridge.UNITS[result.units][0])
        if 0 < result.size() * result.factor() < bridge.TINY_METRES:
            self.report({"WARNING"}, "the mesh is too small to be seen; lower the scene's Unit Scale, and mesh again")
        accept(result, root)
        for warning in root.isomarch.warnings.splitlines():
            self.report({"WARNING"}, warning)
        return root


def root_of(each: Any) -> Any:
    return next((own for own in (each, each and each.parent) if own and own.isomarch.source), None)


class Again(bpy.types.Operator):
    """Read the volume again, as after its file has changed"""

    bl_idname, bl_label = "object.isomarch_again", "Mesh Again"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return root_of(context.object) is not None

    def execute(self, context: Any) -> set[str]:
        request(root_of(context.object).isomarch)
        return {"FINISHED"}


def draw_text(layout: Any, context: Any, text: str, is_alert: bool = False) -> None:
    """A label does not wrap by itself."""
    if text:
        column = layout.box().column(align=True)
        column.alert = is_alert
        letters = max(12, int(context.region.width / (7.5 * context.preferences.system.ui_scale)) - 6)
        for line in (part for whole in text.splitlines() for part in textwrap.wrap(whole, letters)):
            column.label(text=line, translate=False)


class Panel:
    bl_label = "isomarch"
    layout: Any

    @classmethod
    def poll(cls, context: Any) -> bool:
        return root_of(context.object) is not None

    def draw(self, context: Any) -> None:
        settings, layout = root_of(context.object).isomarch, self.layout
        row = layout.row(align=True)
        row.prop(settings, "source", text="")
        row.operator(Again.bl_idname, text="", icon="FILE_REFRESH")
        draw_text(layout, context, settings.error, is_alert=True)
        if is_stale(settings) and not settings.error:
            draw_text(layout, context, "The mesh is older than these settings; mesh it again", is_alert=True)
        draw_settings(layout, settings)
        if settings.ticket in pending:
            layout.label(text="Meshing…", icon="TIME")
        draw_text(layout, context, context.object.get(METRICS, ""))
        draw_text(layout, context, settings.warnings)


class SidebarPanel(Panel, bpy.types.Panel):
    bl_idname, bl_space_type, bl_region_type, bl_category = "VIEW3D_PT_isomarch", "VIEW_3D", "UI", "isomarch"


class ObjectPanel(Panel, bpy.types.Panel):
    bl_idname, bl_space_type, bl_region_type, bl_context = "OBJECT_PT_isomarch", "PROPERTIES", "WINDOW", "object"


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__
    __annotations__ = {
        "program": props.StringProperty(
            name="The isomarch command", description="Empty to find it", subtype="FILE_PATH"
        )
    }

    def draw(self, _context: Any) -> None:
        self.layout.prop(self, "program")


CLASSES: list[type] = [Settings, Import, Again, SidebarPanel, ObjectPanel, Preferences]

# Blender 4.1 brought drag and drop.
if hasattr(bpy.types, "FileHandler"):

    class Drop(bpy.types.FileHandler):
        bl_idname, bl_label = "IO_FH_isomarch", "Volume (isomarch)"
        bl_import_operator, bl_file_extensions = Import.bl_idname, DROPPED

        @classmethod
        def poll_drop(cls, context: Any) -> bool:
            return bool(context.area) and context.area.type in ("VIEW_3D", "OUTLINER")

    CLASSES.append(Drop)


def add_to_menu(menu: Any, _context: Any) -> None:
    menu.layout.operator(Import.bl_idname, text="Volume, Slices or DICOM (isomarch)")


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    bpy.types.Object.isomarch = props.PointerProperty(type=Settings)
    bpy.types.TOPBAR_MT_file_import.append(add_to_menu)
    bpy.app.handlers.undo_post.append(after_undo)
    bpy.app.handlers.redo_post.append(after_undo)


def unregister() -> None:
    if bpy.app.timers.is_registered(poll):
        bpy.app.timers.unregister(poll)
    while pending:
        if run := pending.popitem()[1]:
            run.cancel()
    bpy.app.handlers.undo_post.remove(after_undo)
    bpy.app.handlers.redo_post.remove(after_undo)
    bpy.types.TOPBAR_MT_file_import.remove(add_to_menu)
    del bpy.types.Object.isomarch
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
