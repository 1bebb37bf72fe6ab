//! No damage to an input ends in a panic, a hang or a runaway allocation. `volume_files` covers its own formats.

use crate::support::{Sandbox, cuboid_obj, gzip, mutants, npy, sphere, survives_mutation};

#[test]
fn files_that_isomarch_writes() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(4)));
    sandbox.write("a.nii.gz", gzip(&sandbox.run("convert a.npy -o - --format nii").ok().stdout));
    sandbox.run("convert a.npy -o a.nii -o a.nrrd").ok();
    sandbox.run("mesh a.npy --level 1 -o a.stl -o a.ply -o a.obj -o a.vtp").ok();
    sandbox.run("mesh a.npy --level 1 --ascii -o b.stl -o b.ply").ok();
    sandbox.write("labels.npy", npy(&ndarray::arr3(&[[[1u8, 2], [2, 1]]])));
    sandbox.run("mesh labels.npy --conforming -o c.ply").ok();
    sandbox.run("mesh labels.npy --conforming --ascii -o d.ply").ok();
    survives_mutation(&sandbox, "d.ply", "convert d.ply --simplify 50% -o - --format smesh");
    for name in sandbox.names() {
        survives_mutation(&sandbox, &name, &format!("stats {name} --intersections"));
    }
    (0..2)
        .for_each(|part| drop(sandbox.run(&format!("mesh a.npy --sdf --level 1 --part {part}/2 -o p{part}.ply")).ok()));
    survives_mutation(&sandbox, "p1.ply", "merge p0.ply p1.ply -o out.stl");
}

#[test]
fn meshes_on_their_way_to_pictures_and_distances() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([1.0, 2.0, 3.0], [4.0, 5.0, 6.0], true));
    for command in [
        "render a.obj --size 24x16 --style traced -o a.png",
        "sdf a.obj --resolution 6 -o a.npy",
        "convert a.obj --largest --smooth=2 --simplify 50% -o a.ply",
    ] {
        survives_mutation(&sandbox, "a.obj", command);
    }
}

#[test]
fn files_that_people_type() {
    let sandbox = Sandbox::with("a.npy", npy(&crate::support::block(2, 1u8, 0)));
    let metaimage = "NDims = 3\nDimSize = 2 1 2\nElementSpacing = 1 2 3\nTransformMatrix = 1 0 0 0 1 0 0 0 1\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n0110";
    let vti = r#"<VTKFile type="ImageData"><ImageData WholeExtent="0 1 0 1 0 0" Origin="0 0 0" Spacing="1 1 1"><Piece Extent="0 1 0 1 0 0">
        <PointData><DataArray type="UInt8" Name="a" format="binary">BAAAAAABAQA=</DataArray></PointData></Piece></ImageData></VTKFile>"#;
    let polydata = "# vtk DataFile Version 3.0\nSPACE=RAS\nASCII\nDATASET POLYDATA\nPOINTS 4 float\n0 0 0 1 0 0 0 1 0 0 0 1\nPOLYGONS 2 8\n3 0 2 1 3 0 1 3\nTRIANGLE_STRIPS 1 5\n4 1 2 3 0\n";
    let files = [
        (
            "a.asc",
            "ncols 2\nnrows 2\nxllcorner 5\nyllcorner 5\ncellsize 2\nNODATA_value -9\n0 1\n-9 4\n",
            "contour a.asc -o a.svg",
        ),
        ("a.csv", "title\na;b;c\n0,5;1;2\n3;;5\n", "contour a.csv --every 1 --bands"),
        ("a.mha", metaimage, "stats a.mha"),
        ("a.vti", vti, "stats a.vti"),
        ("a.vtk", polydata, "stats a.vtk"),
        ("names.txt", "# table\n0 none 0 0 0 0\n1 liver 200 80 60 255\n", "stats a.npy --names names.txt"),
    ];
    for (name, text, command) in files {
        sandbox.write(name, text);
        sandbox.run(command).ok();
        survives_mutation(&sandbox, name, command);
    }
}

#[test]
fn the_values_of_flags() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(6)));
    sandbox.write("labels.npy", npy(&ndarray::arr3(&[[[1u8, 2], [2, 3]]])));
    sandbox.write("flat.npy", npy(&ndarray::arr2(&[[1u8, 2, 3], [2, 5, 1]])));
    for line in [
        "a.npy --resample=0.9,1,1.1 --median=1 --blur=0.5 --range=-2:0.5 --mask=a.npy",
        "a.npy --close=1.5 --open=0.5 --grow=0.5 --hollow=1.5 --clip=1,2,3:1,1,0 --clip=-z=1",
        "a.npy --sharp=25 --level=0.1 --level=-1sigma --frame=0:1 --fit=20 --on-bed --max-error=0.1",
        "a.npy --split --colour-by=a.npy --colour-range=-1:2 --colormap=RdBu_r --preview=a.png",
        "labels.npy --conforming --label=1+2,3 --colour=#102030 --min-volume=0.5 --simplify=50%",
        "flat.npy --relief=2 --spacing=3,4 --max-error=0.2",
    ] {
        sandbox.run(&format!("mesh {line} -o a.ply")).ok();
        for mutant in mutants(line.as_bytes()) {
            let text = String::from_utf8_lossy(&mutant).replace(['\0', '/'], "");
            sandbox.survives(&Vec::from_iter(["mesh", "-o", "a.ply"].into_iter().chain(text.split(' '))), &mutant);
        }
    }
}

#[test]
fn formulas_of_files_with_automatic_bounds() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([1.0, 2.0, 3.0], [0.0; 3], true));
    sandbox.write("a.npy", npy(&sphere(6)));
    let text = r#"difference(union(file("a.obj"), translate(shell(file("a.npy", 0.5), 1), 2, 0, 0)), cylinder(0.5))"#;
    let run =
        |text: &str| ["stats", "--resolution", "8", "--sharp", "--bounds", "auto", "--expr", text].map(str::to_owned);
    assert!(sandbox.command("").args(run(text)).output().unwrap().status.success());
    for mutant in mutants(text.as_bytes()) {
        let arguments = run(&String::from_utf8_lossy(&mutant).replace(['\0', '/'], ""));
        sandbox.survives(&arguments.each_ref().map(String::as_str), &mutant);
    }
}

#[test]
fn formulas() {
    let (sandbox, text) =
        (Sandbox::new(), "smooth_union(rotate(box(1, 0.5, 1e-1), 10, 20, z*30), scale(gyroid(2), 3), 0.1) - -x^2 % 4");
    for mutant in mutants(text.as_bytes()) {
        sandbox.survives(
            &["stats", "--resolution", "5", "--expr", &String::from_utf8_lossy(&mutant).replace('\0', "")],
            &mutant,
        );
    }
}
