//! Files of labels and objects that earlier releases wrote. Each holds two blocks of 2 × 2 × 2 voxels, side by side.

use serde_json::Value;

use crate::support::*;

#[test]
fn each_version_opens_whole() {
    // Marching takes 1/8 from each of a block's 12 edges, and 5/48 from each of its corners.
    let marched = 8.0 - 12.0 / 8.0 - 8.0 * 5.0 / 48.0;
    let samples: [(&str, &[u8], _, _); 6] = [
        ("stats a.ply", include_bytes!("../stored/conforming-v1.ply"), [1, 2], 8.0),
        ("stats a.ply", include_bytes!("../stored/conforming-v2.ply"), [0, u64::MAX], 8.0),
        ("stats a.ply", include_bytes!("../stored/objects-v1.ply"), [1, 2], marched),
        ("stats a.glb", include_bytes!("../stored/objects-v1.glb"), [1, 2], marched),
        ("stats a.3mf", include_bytes!("../stored/objects-v1.3mf"), [1, 2], marched),
        ("merge a.ply", include_bytes!("../stored/part-v3.ply"), [1, 2], marched),
    ];
    for (command, bytes, labels, volume) in samples {
        let rows = Sandbox::with(&command[6..], bytes).json_lines(command);
        // 3MF has only names.
        let name = |row: &Value| row["name"].as_str().map_or(format!("label-{}", row["label"]), String::from);
        assert_eq!(Vec::from_iter(rows.iter().map(name)), labels.map(|label| format!("label-{label}")), "{command}");
        rows.iter().for_each(|row| assert_near(&row["volume"], volume));
    }
}
