//! `cargo run --example label_metrics data/balls.npy` measures each label, and shows the notices on the way.

use std::sync::Arc;

use isomarch::{MetricsOptions, Notice, Observer, Pipeline, Source};

struct Log;

impl Observer for Log {
    fn notice(&self, notice: &Notice) {
        eprintln!("{notice}");
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give a label map")?;
    let mut pipeline = Pipeline::default();
    pipeline.surface.labels = true;
    pipeline.refine.smooth = 30;
    pipeline.observer = Some(Arc::new(Log));
    for metrics in pipeline.metrics(&Source::open(path)?, &MetricsOptions::default())? {
        let summary = metrics.summary;
        let value = summary.label.map_or(0, |label| label.value);
        println!("label {value}: area {:.1}, volume {:.1?}, genus {:?}", summary.area, summary.volume, metrics.genus);
    }
    Ok(())
}
