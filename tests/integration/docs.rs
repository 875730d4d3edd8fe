//! The code in the README and the docs is tested. A block that follows a line `<!-- from: FILE -->` must be a part of
//! that file, which a test builds. Any other block that has a main program is built and run, and must print the `text`
//! block that follows it, if one does.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use tempfile::TempDir;
use xtask::{Build, Project, Source, files_under};

use crate::support::{dist_tree, scratch, trial};

pub fn trials(project: &Project) -> Result<Vec<Trial>> {
    let of_page = |page: &Path| {
        let (root, page) = (project.root.clone(), page.to_owned());
        let name = page.strip_prefix(&root)?.display().to_string();
        Ok(trial(&name, None, None, move || check_quotations(&root, &page).and_then(|()| run_programs(&page))))
    };
    let mut files = files_under(&project.root.join("docs"))?;
    files.extend(Some(project.root.join("README.md")).filter(|file| file.exists()));
    files.iter().filter(|file| file.extension().is_some_and(|it| it == "md")).map(|page| of_page(page)).collect()
}

fn check_quotations(root: &Path, page: &Path) -> Result<()> {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    for quotation in fs::read_to_string(page)?.split("<!-- from: ").skip(1) {
        let (file, rest) = quotation.split_once(" -->\n```").context("a `from:` line has no code block")?;
        let block = rest.split_once('\n').and_then(|(_, code)| code.split("```").next()).unwrap_or_default();
        let original = fs::read_to_string(root.join(file)).with_context(|| format!("cannot read {file}"))?;
        ensure!(unindented(&original).contains(&unindented(block)), "this is not in {file}:\n{block}");
    }
    Ok(())
}

fn run_programs(page: &Path) -> Result<()> {
    let (text, folder) = (fs::read_to_string(page)?, TempDir::new_in(scratch())?);
    // Prose and code take turns.
    let parts: Vec<&str> = text.split("```").collect();
    for at in (1..parts.len()).step_by(2).filter(|&at| !parts[at - 1].trim_end().ends_with("-->")) {
        let (language, code) = parts[at].split_once('\n').unwrap_or_default();
        let extension = match language {
            "fortran" if code.lines().any(|line| line.starts_with("program ")) => "f90",
            "c" | "cpp" if code.contains("int main(") => language,
            _ => continue,
        };
        let file = folder.path().join(format!("snippet.{extension}"));
        fs::write(&file, code)?;
        let build = Build::new(Source::read(&file)?, "plugin-O2", dist_tree(None)?, scratch())?;
        let output = build.run(&[]).with_context(|| format!("this program fails:\n{code}"))?;
        if let Some(expected) = parts.get(at + 2).and_then(|block| block.strip_prefix("text\n")) {
            let is_same = output.split_whitespace().eq(expected.split_whitespace());
            ensure!(is_same, "this program prints\n{output}\nand not\n{expected}\n{code}");
        }
    }
    Ok(())
}
