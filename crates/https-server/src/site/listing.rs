//! The page that lists a folder. This blocks.

use std::fmt::Write;
use std::io;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{AtFlags, Dir, FileType, statat};
use tool_support::{escape_html, printable};

use super::root::Root;
use super::secrets::Secrets;
use super::{pages, path};
use crate::clock;

/// The page says so when a folder has more.
const MAX_ENTRIES: usize = 20_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    /// First, so that folders sort ahead.
    is_file: bool,
    name: Vec<u8>,
    len: u64,
    modified: i64,
}

pub(super) fn render(root: &Root, folder_path: &[u8], secrets: &Secrets) -> io::Result<String> {
    let mut entries = read(root, folder_path, secrets)?;
    let is_cut = entries.len() > MAX_ENTRIES;
    entries.truncate(MAX_ENTRIES);
    entries.sort_unstable();

    let mut body = String::from(
        "<table>\n<tr><th>Name<th class=figure>Bytes<th class=figure>Modified (UTC)\n",
    );
    if folder_path != b"/" {
        body.push_str("<tr><td><a href=\"../\">../</a><td><td>\n");
    }
    for entry in &entries {
        let (slash, len) = match entry.is_file {
            true => ("", entry.len.to_string()),
            false => ("/", String::new()),
        };
        let _ = writeln!(
            body,
            "<tr><td><a href=\"{}{slash}\">{}{slash}</a><td class=figure>{len}<td class=figure>{}",
            path::encode(&entry.name),
            escape_html(&readable(&entry.name)),
            clock::spell(entry.modified, clock::MINUTE),
        );
    }
    body.push_str("</table>\n");
    if is_cut {
        let _ = writeln!(body, "<p>Only {MAX_ENTRIES} entries are shown.</p>");
    }
    let title = format!("Index of {}", readable(folder_path));
    Ok(pages::document(&title, &body))
}

/// The entries that would be served, and one more than the limit at most.
fn read(root: &Root, folder_path: &[u8], secrets: &Secrets) -> io::Result<Vec<Entry>> {
    let folder = root.open_entry(folder_path)?.file;
    let secret_inodes = secrets.inodes();
    let describe = |name: &[u8]| {
        let stat = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let (is_file, len, modified, inode) = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => (
                true,
                stat.st_size as u64,
                stat.st_mtime,
                (stat.st_dev as _, stat.st_ino),
            ),
            FileType::Directory => (false, 0, stat.st_mtime, (stat.st_dev as _, stat.st_ino)),
            FileType::Symlink => {
                let target = root
                    .open_entry(&[folder_path, name].concat())
                    .ok()?
                    .metadata;
                (
                    target.is_file(),
                    target.len(),
                    target.mtime(),
                    (target.dev(), target.ino()),
                )
            }
            _ => return None,
        };
        (!secret_inodes.contains(&inode)).then(|| Entry {
            is_file,
            name: name.to_vec(),
            len,
            modified,
        })
    };
    let mut entries = Vec::new();
    for found in Dir::read_from(&folder)? {
        let found = found?;
        let name = found.file_name().to_bytes();
        if !path::is_hidden(name) {
            entries.extend(describe(name));
        }
        if entries.len() > MAX_ENTRIES {
            break;
        }
    }
    Ok(entries)
}

fn readable(name: &[u8]) -> String {
    printable(&String::from_utf8_lossy(name))
}
