//! URLs as the user gave them, on the command line or in a file, with `{size}` still in them.

use std::fmt::Display;
use std::path::Path;

use tool_support::Failure;

use super::args::RunArgs;
use crate::Url;

const MAX_LIST_BYTES: u64 = 16 << 20;
const MAX_LIST_ENTRIES: usize = 100_000;
const SIZE: &str = "{size}";

pub(super) struct Templates(Vec<Entry>);

/// One item, and where it was written if that was in a file.
pub(crate) struct Entry {
    pub(crate) text: String,
    place: Option<String>,
}

impl Templates {
    /// None if the user named no URL.
    pub(super) fn from_args(args: &RunArgs) -> Result<Option<Self>, Failure> {
        match (&args.url, &args.urls) {
            (Some(url), _) if !url.contains("://") && Path::new(url).is_file() => {
                Err(Failure::usage(format!(
                    "{url} is a file and not a URL; read URLs from it with --urls {url}"
                )))
            }
            (Some(url), _) => Ok(Some(Self::one(url.clone()))),
            (_, Some(path)) => Ok(Some(Self(read_list(path, "URL")?))),
            _ => Ok(None),
        }
    }

    pub(super) fn one(text: String) -> Self {
        Self(vec![Entry { text, place: None }])
    }

    /// The URLs for one value of `--size`.
    pub(super) fn fill(&self, size: Option<u64>) -> Result<Vec<Url>, Failure> {
        let mut size_is_used = false;
        let mut fill = |text: &str| -> Result<Url, crate::Error> {
            let Some(size) = size else {
                if text.contains(SIZE) {
                    return Err(crate::Error::new("the URL has {size} in it; give --size"));
                }
                return text.parse();
            };
            let url: Url = text.replace(SIZE, &size.to_string()).parse()?;
            let bare = url.path_and_query() == "/";
            size_is_used |= bare || text.contains(SIZE);
            if bare {
                url.join(&format!("/bytes/{size}"))
            } else {
                Ok(url)
            }
        };
        let urls = self
            .0
            .iter()
            .map(|entry| fill(&entry.text).map_err(|error| entry.blame(error)));
        let urls = urls.collect::<Result<_, _>>()?;
        if size.is_some() && !size_is_used {
            return Err(Failure::usage(
                "--size has nothing to fill; put {size} in the URL, or give a URL with no path",
            ));
        }
        Ok(urls)
    }
}

impl Entry {
    pub(super) fn blame(&self, error: impl Display) -> Failure {
        match &self.place {
            Some(place) => Failure::usage(format!("{place}: {error}")),
            None => Failure::usage(error),
        }
    }
}

/// Reads a file with one `item` a line. `#` starts a comment, at a line's start or after a space.
pub(super) fn read_list(path: &Path, item: &str) -> Result<Vec<Entry>, Failure> {
    let text = file_io::read_text(path, MAX_LIST_BYTES)?;
    parse_list(&text, path.display(), item)
}

pub(crate) fn parse_list(
    text: &str,
    name: impl Display,
    item: &str,
) -> Result<Vec<Entry>, Failure> {
    let mut entries = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let comment = line
            .match_indices('#')
            .map(|(at, _)| at)
            .find(|&at| at == 0 || line[..at].ends_with(char::is_whitespace));
        // Copying from a page or a spreadsheet leaves quotes and invisible spaces around a cell.
        let padding = |c: char| c.is_whitespace() || matches!(c, '"' | '\u{200b}');
        let content = line[..comment.unwrap_or(line.len())].trim_matches(padding);
        if content.is_empty() {
            continue;
        }
        let entry = Entry {
            text: content.to_owned(),
            place: Some(format!("{name}, line {number}")),
        };
        if content.contains(char::is_whitespace) {
            return Err(entry.blame(format!(
                "expected one {item} and found several words; a space in a URL is written %20"
            )));
        }
        if entries.len() == MAX_LIST_ENTRIES {
            return Err(entry.blame(format!(
                "the limit is {MAX_LIST_ENTRIES} entries; shorten the list"
            )));
        }
        entries.push(entry);
    }
    if entries.is_empty() {
        return Err(Failure::usage(format!(
            "{name} has no {item}; write one a line"
        )));
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(text: &str, size: Option<u64>) -> Option<String> {
        Some(Templates::one(text.into()).fill(size).ok()?[0].to_string())
    }

    #[test]
    fn a_size_is_used_or_refused() {
        assert_eq!(
            filled("https://h:1", Some(7)).unwrap(),
            "https://h:1/bytes/7"
        );
        assert_eq!(
            filled("https://h/f{size}.bin", Some(7)).unwrap(),
            "https://h/f7.bin"
        );
        assert_eq!(filled("https://h/page", Some(7)), None);
        assert_eq!(filled("https://h/{size}", None), None);
    }
}
