//! Makes a function of each Rust example, named after its page and line.

#![allow(unreachable_pub, reason = "the library exports the module's items")]

#[path = "src/blocks.rs"]
mod blocks;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=../../README.md\ncargo::rerun-if-changed=../../docs");
    let (mut functions, mut names) = (String::new(), String::new());
    for blocks::Block { page, line, code } in blocks::blocks("rust") {
        let name = format!(
            "{}_line_{line}",
            page.to_lowercase().replace(['.', '-'], "_")
        );
        functions += &format!("fn {name}() -> Outcome {{\n{code}Ok(())\n}}\n");
        names += &format!("{name}, ");
    }
    let folder = std::env::var("OUT_DIR").map_err(std::io::Error::other)?;
    let list = format!("pub(super) const ALL: &[fn() -> Outcome] = &[{names}];\n");
    std::fs::write(format!("{folder}/examples.rs"), functions + &list)
}
