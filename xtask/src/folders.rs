//! Checks that the folders of a crate's `src` import each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The folders of `tls-lab` that others may import. The rest are commands.
const LAB_LAYERS: [&str; 4] = ["render", "results", "rig", "traffic"];

/// For each folder, those that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

pub(crate) fn faults(package: &str, sources: &Path) -> io::Result<Vec<String>> {
    let imports = imports(sources)?;
    let mut faults = Vec::new();
    for (folder, used) in &imports {
        for other in used {
            if reaches(&imports, other, folder, &mut BTreeSet::new()) {
                faults.push(format!(
                    "{package}: {folder} imports {other}, which leads back to it"
                ));
            } else if package == "tls-lab" && !LAB_LAYERS.contains(&other.as_str()) {
                faults.push(format!("{package}: {folder} imports the command {other}"));
            }
        }
    }
    Ok(faults)
}

/// Every Rust file under `path`.
fn rust_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        return Ok(Vec::from_iter(is_rust.then(|| path.to_owned())));
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(rust_files(&entry?.path())?);
    }
    Ok(files)
}

fn imports(sources: &Path) -> io::Result<Imports> {
    let homes = reexports(&fs::read_to_string(sources.join("lib.rs"))?);
    let mut imports = Imports::new();
    for file in rust_files(sources)? {
        let relative = file
            .strip_prefix(sources)
            .unwrap_or(&file)
            .with_extension("");
        let module: Vec<String> = relative
            .iter()
            .map(|part| part.display().to_string())
            .collect();
        if !sources.join(&module[0]).is_dir() || relative.ends_with("tests") {
            continue;
        }
        let depth = module.len() - usize::from(relative.ends_with("mod"));
        let used = names_at_root(&fs::read_to_string(&file)?, depth).into_iter();
        let used = used.map(|name| homes.get(&name).cloned().unwrap_or(name));
        let folders = used.filter(|name| *name != module[0] && sources.join(name).is_dir());
        imports
            .entry(module[0].clone())
            .or_default()
            .extend(folders);
    }
    Ok(imports)
}

fn reaches<'a>(
    imports: &'a Imports,
    from: &'a str,
    to: &str,
    seen: &mut BTreeSet<&'a str>,
) -> bool {
    let mut next = imports.get(from).into_iter().flatten();
    from == to || seen.insert(from) && next.any(|folder| reaches(imports, folder, to, seen))
}

/// For each name that the crate's root imports, the module that it comes from.
fn reexports(root: &str) -> BTreeMap<String, String> {
    let mut homes = BTreeMap::new();
    for statement in tokens(root).split(|&token| token == ";") {
        let path = statement
            .iter()
            .skip_while(|&&token| token != "use")
            .skip(1);
        let mut names = path.filter(|&&token| !["crate", "self", ":"].contains(&token));
        if let Some(home) = names.next() {
            let items = names.filter(|name| name.starts_with(char::is_uppercase));
            homes.extend(items.map(|name| (name.to_string(), home.to_string())));
        }
    }
    homes
}

/// The first name of each path that starts at the crate's root, in a module `depth` below it.
fn names_at_root(source: &str, depth: usize) -> Vec<String> {
    let tokens = tokens(
        source
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap_or(source),
    );
    let upwards = ["super", ":", ":"].repeat(depth);
    let mut names = Vec::new();
    for start in 0..tokens.len() {
        let rest = &tokens[start..];
        let Some(path) =
            (rest.strip_prefix(&["crate", ":", ":"])).or(rest.strip_prefix(&upwards[..]))
        else {
            continue;
        };
        let mut nesting: usize = 0;
        for (index, &token) in path.iter().enumerate() {
            match token {
                "{" => nesting += 1,
                "}" => nesting = nesting.saturating_sub(1),
                _ if index == 0 || nesting == 1 && ["{", ","].contains(&path[index - 1]) => {
                    names.push(token.to_owned());
                }
                _ => {}
            }
            if nesting == 0 {
                break;
            }
        }
    }
    names
}

/// The words and the punctuation marks outside comments.
fn tokens(source: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let lines = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let pieces = lines.flat_map(|line| line.split_inclusive(move |c| !is_word(c)));
    let split = pieces.flat_map(|piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        [word, mark.trim()]
    });
    split.filter(|token| !token.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_from_the_root_are_found_in_every_spelling() {
        let source = "// crate::no\nuse crate::{a::{x, y}, b};\nuse super::no;\n\
                      fn f() { super::super::c::g(crate::D); }";
        assert_eq!(names_at_root(source, 2), ["a", "b", "c", "D"]);
        assert_eq!(reexports("mod a;\npub use a::{B, C};")["C"], "a");
    }

    #[test]
    fn a_cycle_is_found_through_other_folders() {
        let edges = [("a", "b"), ("b", "c"), ("c", "b")];
        let imports = edges
            .map(|(from, to)| (from.into(), [to.into()].into()))
            .into();
        assert!(reaches(&imports, "a", "c", &mut BTreeSet::new()));
        assert!(!reaches(&imports, "b", "a", &mut BTreeSet::new()));
    }
}
