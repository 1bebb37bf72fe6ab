"""Installs and enables the add-on in the zip that ISOMARCH_ADD_ON names. It is no part of that zip."""

import os

import bpy

archive = os.environ["ISOMARCH_ADD_ON"]
if bpy.app.version >= (4, 2):
    outcome = bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
else:
    bpy.ops.preferences.addon_install(filepath=archive, overwrite=True)
    outcome = bpy.ops.preferences.addon_enable(module="io_isomarch")
if outcome != {"FINISHED"} or not any(
    name.endswith("io_isomarch") for name in list(bpy.context.preferences.addons.keys())
):
    raise RuntimeError("the add-on could not be enabled")
bpy.ops.wm.save_userpref()
