//! Tables and ESRI grids, as people really save them.

use serde_json::json;

use crate::support::*;

const CLEAN: &str = "0,0,0\n0,7.5,2\n-1,,0\n";

#[test]
fn a_table_reads_the_same_however_it_is_saved() {
    let summary = |bytes: &[u8]| {
        let sandbox = Sandbox::with("a.CSV", bytes);
        (
            sandbox.json("info a.CSV"),
            sandbox.pipe(bytes, "contour - --level 5 --json").json(),
            sandbox.json("contour a.CSV --level 5"),
        )
    };
    let expected = summary(CLEAN.as_bytes());
    assert_eq!(json!([expected.0["dims"], expected.0["max"], expected.0["missing"]]), json!([[3, 3, 1], 7.5, 1]));
    for text in [
        "\u{feff}0,0,0\r\n\r\n0, 7.5, 2\r\n-1,NA,0\r\n,,\r\n",
        "0;0;0\r0;7,5;2\r−1;;0",
        "0\t0\t0\n0\t7,5\t2\n-1\t#N/A\t0\n",
        "# heights\n 0   0 0\n 0 0.75D+01 2\n-1 nan 0\n",
        "0 0 0\n0 7,5 2\n-1 NaN 0\n",
        "\"0\",\"0\",\"0\",\n0,\"7,5\",2,\n-1,,0,\n",
        "Survey of 2024, north\n,,\nA,B,C\n0,0,0\n0,7.5,2\n-1,,0\n",
        ",0,1,2\n0,0,0,0\n1,0,7.5,2\n2,-1,,0\n",
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",0,0,0\n\"2\",0,7.5,2\n\"3\",-1,NA,0\n",
        "north,0,0,0\nmiddle,0,7.5,2\nsouth,-1,,0\n",
    ] {
        let sandbox = Sandbox::with("a.txt", text);
        assert_eq!(
            (sandbox.json("info a.txt"), sandbox.json("contour a.txt --level 5")),
            (expected.0.clone(), expected.1.clone()),
            "{text}"
        );
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(summary(&utf16), expected);
}

#[test]
fn the_first_row_of_a_table_is_the_top() {
    assert_near(&Sandbox::with("a.csv", "0,0,1\n0,0,0\n").json("contour a.csv --spacing 2")["centroid"], [4, 2]);
}

#[test]
fn coordinates_in_the_margins_survive_a_separator_at_each_line_end() {
    for end in ["\n", ",\n"] {
        let text = ["y/x,10,12,14", "5,0,0,0", "8,0,0,1", ""].join(end);
        assert_near(&Sandbox::with("a.csv", text).json("contour a.csv")["centroid"], [14, 8]);
    }
}

#[test]
fn a_doubtful_table_is_refused_with_its_line() {
    for (text, words) in [
        ("1,2,3\n\n4,5\n6,7,8\n", ["line 3", "2 cells"]),
        ("1,2,3\n4,5,6\n7,8\n", ["line 3", "2 cells"]),
        ("1,2,3\n4,5x,6\n", ["line 2", "5x"]),
        ("l,2,3\n4,5,6\n7,8,9\n", ["line 1", "'l'"]),
        ("1,2\n#DIV/0!,3\n4,5\n", ["line 2", "#DIV/0!"]),
        ("1,2\n,\n3,4\n", ["line 2", "empty"]),
        ("1,234\t5\n6\t7\n", ["line 1", "thousands"]),
        ("1.234;5\n6,5;7\n", ["1.234", "6,5"]),
        ("y/x,5,6\n1,0,0\n3,0,1\nTotal,0,1\n", ["line 4", "coordinate"]),
        ("x,y,z\n0,0,5\n0,1,6\n", ["list of points", "pivot"]),
    ] {
        Sandbox::with("a.csv", text).run("info a.csv").fails(1, &words);
    }
}

#[test]
fn an_esri_grid_is_placed_by_its_lower_left_corner_or_centre() {
    for text in [
        "ncols 3\nnrows 2\nxllcorner 100\nyllcorner 200\ncellsize 10\nNODATA_value -1\n0 0 1\n-1 0 0\n",
        "\u{feff}NROWS 2\r\n\r\nNCOLS\t3\r\nXLLCENTER 105,0\r\nYLLCENTER 2.05D2\r\ndx 10\r\ndy 10\r\n0 0\r\n1 -9999\r\n0 0",
    ] {
        let sandbox = Sandbox::with("a.asc", text);
        assert_near(&sandbox.json("contour a.asc")["centroid"], [125, 215]);
        assert_eq!(sandbox.json("info a.asc")["missing"], 1);
    }
    let header = "ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n";
    for (rows, cause) in [("1 2\n3 4 5 6\n", "line 6"), ("1 2 3\n", "truncated"), ("1 2 3\n4 ? 6\n", "line 7")] {
        Sandbox::with("a.asc", format!("{header}{rows}")).run("info a.asc").fails(1, &[cause]);
    }
}

#[test]
fn an_esri_grid_takes_its_unit_and_code_from_the_prj_beside_it() {
    let sandbox = Sandbox::with("a.asc", "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n0 1\n0 0\n");
    sandbox.write("a.prj", r#"PROJCS["a",GEOGCS["b"],UNIT["foot",0.3048],AUTHORITY["EPSG","2222"]]"#);
    assert_eq!(sandbox.json("contour a.asc -o a.geojson")["units"], "ft");
    assert!(String::from_utf8(sandbox.read("a.geojson")).unwrap().contains("EPSG::2222"));
}
