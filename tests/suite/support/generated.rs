//! Keeps parts of the manual equal to what the code gives. With `REGENERATE_DOCS` set, they are rewritten instead.
//!
//! The unit tests of `src/plan/` use this too.

use std::path::Path;
use std::sync::Mutex;

/// Two tests may rewrite one page.
static PAGES: Mutex<()> = Mutex::new(());

/// The page has this text between the first `start` and the next `end`.
#[track_caller]
pub fn assert_page_has(page: &Path, [start, end]: [&str; 2], wanted: &str) {
    let _lock = PAGES.lock();
    let text = std::fs::read_to_string(page).unwrap();
    let (before, rest) = text.split_once(start).expect(start);
    let (found, after) = rest.split_once(end).expect(end);
    if found != wanted && std::env::var_os("REGENERATE_DOCS").is_some() {
        return std::fs::write(page, [before, start, wanted, end, after].concat()).unwrap();
    }
    assert_eq!(found, wanted, "`REGENERATE_DOCS=1 cargo test manual` brings {} up to date", page.display());
}

/// The page in `docs/` has these lines between `<!--name-->` and `<!--/name-->`.
#[track_caller]
pub fn assert_page_lists(page: &str, name: &str, lines: &[String]) {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page);
    assert_page_has(&page, [&format!("<!--{name}-->\n"), &format!("\n<!--/{name}-->")], &lines.join("\n"));
}
