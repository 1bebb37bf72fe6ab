"""Runs the named benchmarks, or all of them. Inputs are made once and kept in the temporary folder."""

import argparse

import accuracy
import arrays
import distances
import edges
import editing
import footprint
import growth
import marching
import measures
import meshes
import outlines
import refining
import scaling
import series

BENCHMARKS = {
    job.__name__: job
    for job in (
        marching.typed,
        marching.files,
        marching.kernel,
        arrays.module,
        marching.limits,
        marching.trilinear,
        footprint.memory,
        footprint.large,
        footprint.simplified,
        footprint.scenes,
        outlines.contours,
        meshes.stats,
        meshes.intersections,
        measures.measures,
        meshes.blender,
        series.dicom,
        refining.labels,
        refining.conforming,
        refining.refine,
        refining.printable,
        refining.amounts,
        editing.blur,
        editing.close,
        editing.edits,
        editing.median,
        accuracy.balls,
        accuracy.tightness,
        edges.sharp,
        distances.sdf,
        distances.render,
        growth.growth,
        scaling.threads,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(BENCHMARKS), help=", ".join(BENCHMARKS))
    for name in parser.parse_args().names:
        print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
        BENCHMARKS[name]()
