//! Shared with the build script.

use std::fs;
use std::path::Path;

/// One fenced block.
pub struct Block {
    /// The name of its file.
    pub page: String,
    /// The line of its opening fence.
    pub line: usize,
    /// What stands between the fences.
    pub code: String,
}

/// The blocks whose fence is followed by exactly `marker`, page by page.
pub fn blocks(marker: &str) -> Vec<Block> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let docs = fs::read_dir(root.join("docs")).expect("the manual is there");
    let mut pages = Vec::from_iter(docs.flatten().map(|file| file.path()));
    pages.retain(|path| path.extension().is_some_and(|end| end == "md"));
    pages.sort();
    let mut found = Vec::new();
    for path in [root.join("README.md")].into_iter().chain(pages) {
        let text = fs::read_to_string(&path).expect("a page is text");
        let mut lines = (1..).zip(text.lines());
        let fence = |text: &str| Some(text.trim().strip_prefix("```")?.to_owned());
        while let Some((line, kind)) = lines.find_map(|(line, text)| Some((line, fence(text)?))) {
            let inside = lines.by_ref().take_while(|(_, text)| fence(text).is_none());
            let code = inside.flat_map(|(_, text)| [text, "\n"]).collect();
            if kind == marker {
                let page = path.file_name().unwrap_or_default().display().to_string();
                found.push(Block { page, line, code });
            }
        }
    }
    found
}
