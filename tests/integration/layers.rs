//! The modules import each other only in the order of the table in `docs/architecture.md`.

use std::fs;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::{Project, files_under};

use crate::support::trial;

pub fn trials() -> Vec<Trial> {
    vec![trial("layers", None, None, check)]
}

fn check() -> Result<()> {
    let root = Project::locate()?.root;
    let page = fs::read_to_string(root.join("docs/architecture.md"))?;
    let table = page.lines().skip_while(|line| !line.starts_with("| Module")).take_while(|line| !line.is_empty());
    let modules: Vec<&str> = table.skip(2).filter_map(|row| row.split('`').nth(1)).collect();
    for file in files_under(&root.join("src"))? {
        let top = file.strip_prefix(root.join("src"))?.with_extension("");
        let Some(level) = modules.iter().position(|module| top.starts_with(module)) else {
            ensure!(top.starts_with("lib") || top.starts_with("clang"), "{} is not in the table", file.display());
            continue;
        };
        let text = fs::read_to_string(&file)?;
        for above in &modules[..level] {
            ensure!(!text.contains(&format!("crate::{above}")), "{} imports `{above}`", file.display());
        }
    }
    Ok(())
}
