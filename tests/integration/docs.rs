//! A code block in the docs that follows a line `<!-- from: FILE -->` must be a part of that file, which a test builds.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use xtask::{Project, files_under};

use crate::support::trial;

pub fn trials(project: &Project) -> Result<Vec<Trial>> {
    let of_page = |page: &Path| {
        let (root, page) = (project.root.clone(), page.to_owned());
        let name = page.strip_prefix(&root)?.display().to_string();
        Ok(trial(&name, None, None, move || check(&root, &page)))
    };
    let files = files_under(&project.root.join("docs"))?;
    files.iter().filter(|file| file.extension().is_some_and(|it| it == "md")).map(|page| of_page(page)).collect()
}

fn check(root: &Path, page: &Path) -> Result<()> {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    for quotation in fs::read_to_string(page)?.split("<!-- from: ").skip(1) {
        let (file, rest) = quotation.split_once(" -->\n```").context("a `from:` line has no code block")?;
        let block = rest.split_once('\n').and_then(|(_, code)| code.split("```").next()).unwrap_or_default();
        let original = fs::read_to_string(root.join(file)).with_context(|| format!("cannot read {file}"))?;
        ensure!(unindented(&original).contains(&unindented(block)), "this is not in {file}:\n{block}");
    }
    Ok(())
}
