//! The library does what the command does.

use std::io::Cursor;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use isomarch::{
    ErrorKind, MeshFormat, MetricsOptions, Notice, Observer, Pipeline, Simplify, Source, Stage, Unit, WriteOptions,
};
use ndarray::Array3;

use crate::support::*;

fn pipeline(change: impl FnOnce(&mut Pipeline)) -> Pipeline {
    let mut pipeline = Pipeline::default();
    change(&mut pipeline);
    pipeline
}

fn refining() -> Pipeline {
    pipeline(|pipeline| {
        pipeline.refine.largest = Some(1);
        pipeline.refine.smooth = 30;
        pipeline.refine.simplify = Some(Simplify::Fraction(0.2));
    })
}

/// A ball and a speck.
fn mask() -> Array3<u8> {
    let mut mask = sphere(24).map(|&distance| u8::from(distance < 0.0));
    mask[[1, 1, 1]] = 1;
    mask
}

#[derive(Default)]
struct Recorder {
    notices: Mutex<Vec<String>>,
    cancels_at: Option<Stage>,
}

impl Observer for Recorder {
    fn notice(&self, notice: &Notice) {
        self.notices.lock().unwrap().push(notice.to_string());
    }

    fn progress(&self, stage: Stage, fraction: f64) -> ControlFlow<()> {
        assert!((0.0..=1.0).contains(&fraction), "{fraction} of {stage:?}");
        if self.cancels_at == Some(stage) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

#[test]
fn every_format_has_the_bytes_of_the_command() {
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&mask()));
    let model = refining().mesh(&Source::open(sandbox.path("a.nii")).unwrap()).unwrap();
    sandbox.run("mesh a.nii --largest --smooth --simplify 20% -o a.stl -o a.ply -o a.obj -o a.glb -o a.3mf").ok();
    use MeshFormat::*;
    for (format, name) in [(Stl, "a.stl"), (Ply, "a.ply"), (Obj, "a.obj"), (Glb, "a.glb"), (ThreeMf, "a.3mf")] {
        let mut options = WriteOptions::default();
        model.write(sandbox.path("new").join(name), &options).unwrap();
        options.format = Some(format);
        let mut bytes = Cursor::new(vec![]);
        model.write_to(&mut bytes, &options).unwrap();
        assert!(sandbox.read(&format!("new/{name}")) == sandbox.read(name), "{name}");
        assert!(bytes.into_inner() == sandbox.read(name), "{name}");
    }
}

#[test]
fn an_array_streams_to_the_bytes_of_its_file() {
    let samples = noise([9, 8, 7], 4);
    let sandbox = Sandbox::with("a.npy", npy(&samples));
    let printed = sandbox.json("mesh a.npy --sdf --axes zxy --spacing 1,2,3 --crop 1:,:,:5 --mirror y -o a.stl");
    let pipeline = pipeline(|pipeline| {
        pipeline.surface.sdf = true;
        pipeline.read.axes = Some("zxy".into());
        pipeline.read.spacing = vec![1.0, 2.0, 3.0];
        pipeline.read.crop = vec![1..usize::MAX, 0..usize::MAX, 0..5];
        pipeline.place.mirror[1] = true;
    });
    let source = Source::from_array(samples.view());
    let summaries = pipeline.write(&source, &[sandbox.path("b.stl")], &WriteOptions::default()).unwrap();
    assert!(sandbox.read("b.stl") == sandbox.read("a.stl"));
    assert_near(&printed["volume"], summaries[0].volume);
}

#[test]
fn a_slice_has_x_fastest_and_takes_an_affine() {
    let mut samples = [false; 24];
    samples[3 + 4 * (2 + 3)] = true;
    let affine = [[0.0, 2.0, 0.0, 10.0], [1.0, 0.0, 0.0, 20.0], [0.0, 0.0, 3.0, 30.0]];
    let pipeline = pipeline(|pipeline| pipeline.read.affine = Some(affine));
    let summary = &pipeline.mesh(&Source::from_slice(&samples, [4, 3, 2]).unwrap()).unwrap().summaries()[0];
    // One sample gives an octahedron, which fills a sixth of its voxel.
    assert_near(&summary.volume.into(), 1.0);
    assert_near(&summary.centroid.into(), [14, 23, 33]);
    assert_eq!(Source::from_slice(&samples, [4, 3, 1]).unwrap_err().kind(), ErrorKind::InvalidOptions);
}

#[test]
fn a_function_has_the_metrics_of_its_torus() {
    let (radius, tube) = (0.6, 0.25);
    let torus = Source::from_fn(|[x, y, z]| (x.hypot(y) - radius).hypot(z) - tube);
    let pipeline = pipeline(|pipeline| pipeline.read.resolution = Some(64));
    let streamed = &pipeline.metrics(&torus, &MetricsOptions::default()).unwrap()[0];
    let whole = &pipeline.mesh(&torus).unwrap().metrics(&MetricsOptions::default())[0];
    for metrics in [streamed, whole] {
        assert_eq!((metrics.solid, metrics.components, metrics.genus), (true, 1, Some(1)));
        let volume = 2.0 * std::f64::consts::PI.powi(2) * radius * tube * tube;
        assert!((metrics.summary.volume.unwrap() / volume - 1.0).abs() < 0.01);
    }
}

#[test]
fn labels_have_their_values_and_files() {
    let samples = ndarray::array![[[3u8, 3, 9]]];
    let model = pipeline(|pipeline| pipeline.surface.labels = true).mesh(&Source::from_array(samples.view())).unwrap();
    let labels = model.surfaces().iter().map(|surface| surface.label().map(|label| (label.value, label.voxels)));
    assert_eq!(Vec::from_iter(labels), [Some((3, 2)), Some((9, 1))]);

    let sandbox = Sandbox::new();
    model.write(sandbox.path("{label}.stl"), &WriteOptions::default()).unwrap();
    assert_eq!(
        model.write(sandbox.path("both.stl"), &WriteOptions::default()).unwrap_err().kind(),
        ErrorKind::InvalidOptions
    );
    assert_eq!(sandbox.names(), ["3.stl", "9.stl"]);
}

#[test]
fn a_mesh_file_is_read_and_never_replaced() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([1.0, 2.0, 3.0], [0.0; 3], true));
    let pipeline = pipeline(|pipeline| {
        (pipeline.read.units, pipeline.place.to_units) = (Some(Unit::Centimetre), Some(Unit::Millimetre))
    });
    let model = pipeline.mesh(&Source::open(sandbox.path("a.obj")).unwrap()).unwrap();
    assert_near(&model.surfaces()[0].volume().into(), 6000);
    assert_eq!(model.units(), Some(Unit::Millimetre));
    assert!(
        model.write(sandbox.path("a.obj"), &WriteOptions::default()).unwrap_err().to_string().contains("also an input")
    );
}

#[test]
fn notices_name_fields_and_not_flags() {
    let recorder = Arc::new(Recorder::default());
    let pipeline = pipeline(|pipeline| pipeline.observer = Some(recorder.clone()));
    pipeline.mesh(&Source::from_array(sphere(12).view())).unwrap();
    let notices = recorder.notices.lock().unwrap().join("\n");
    assert!(
        notices.contains("guessed level 0") && notices.contains("`inside`") && !notices.contains("--"),
        "{notices}"
    );
}

#[test]
fn every_stage_can_be_cancelled_and_leaves_the_older_file() {
    let samples = mask();
    let sandbox = Sandbox::with("a.stl", "older");
    let whole = [Stage::Reading, Stage::Meshing, Stage::Smoothing, Stage::Simplifying, Stage::Writing];
    for (mut pipeline, stage) in
        whole.map(|stage| (refining(), stage)).into_iter().chain([(Pipeline::default(), Stage::Meshing)])
    {
        pipeline.observer = Some(Arc::new(Recorder { cancels_at: Some(stage), ..Recorder::default() }));
        let paths = [sandbox.path("a.stl"), sandbox.path("new/b.ply")];
        let error = pipeline.write(&Source::from_array(samples.view()), &paths, &WriteOptions::default()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled, "{stage:?}");
        assert_eq!((sandbox.names(), sandbox.read("a.stl")), (vec!["a.stl".into()], b"older".to_vec()));
    }
}

#[test]
fn errors_have_kinds() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(8)));
    sandbox.write("short.npy", &sandbox.read("a.npy")[..200]);
    sandbox.write("a.fits", "SIMPLE  =");
    let kind = |name: &str, change: fn(&mut Pipeline)| {
        Source::open(sandbox.path(name)).and_then(|source| pipeline(change).mesh(&source)).unwrap_err().kind()
    };
    assert_eq!(kind("absent.npy", |_| {}), ErrorKind::Io(std::io::ErrorKind::NotFound));
    assert_eq!(kind("short.npy", |_| {}), ErrorKind::Malformed);
    assert_eq!(kind("a.fits", |_| {}), ErrorKind::Unsupported);
    assert_eq!(kind("a.npy", |pipeline| pipeline.read.frame = Some(1)), ErrorKind::OptionMismatch);
    assert_eq!(
        kind("a.npy", |pipeline| pipeline.surface.level = vec![isomarch::Threshold::Value(-9.0)]),
        ErrorKind::Empty
    );
    let invalid: [fn(&mut Pipeline); 8] = [
        |pipeline| pipeline.surface.level = vec![isomarch::Threshold::Value(f64::NAN)],
        |pipeline| pipeline.read.step = Some(0),
        |pipeline| pipeline.read.spacing = vec![0.0],
        |pipeline| pipeline.read.crop = vec![2..2; 3],
        |pipeline| pipeline.read.raw = Some(isomarch::RawLayout::new(&[8; 3], "int7")),
        |pipeline| pipeline.refine.simplify = Some(Simplify::Fraction(20.0)),
        |pipeline| pipeline.place.scale[1] = 0.0,
        |pipeline| pipeline.place.rotate_axis = Some(([0.0; 3], 90.0)),
    ];
    invalid.into_iter().for_each(|change| assert_eq!(kind("a.npy", change), ErrorKind::InvalidOptions));
}

#[test]
fn an_output_inside_another_is_refused_before_any_is_written() {
    let sandbox = Sandbox::new();
    sandbox.run("mesh --expr sphere(0.5) --resolution 8 -o a.ply -o b.ply -o b.ply/c.ply").fails(2, &["folder"]);
    assert!(sandbox.names().is_empty());
}

#[test]
fn allow_empty_covers_a_label_that_is_absent() {
    let mut pipeline = pipeline(|pipeline| pipeline.surface.label = vec!["7".into()]);
    let ones = Source::from_slice(&[1_u8; 8], [2; 3]).unwrap();
    assert_eq!(pipeline.mesh(&ones).unwrap_err().kind(), ErrorKind::Empty);
    pipeline.surface.allow_empty = true;
    assert!(pipeline.mesh(&ones).unwrap().surfaces().is_empty());
}

#[test]
fn a_function_refuses_the_options_of_files() {
    let error = pipeline(|pipeline| pipeline.read.frame = Some(0)).mesh(&Source::from_fn(|[x, _, _]| x)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidOptions);
}
