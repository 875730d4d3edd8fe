//! What users are told, word for word. The programs of `tests/errors` are compiled with `-g`, and those of `tests/stops`
//! are run too. `UPDATE_EXPECT=1` rewrites their snapshots in `tests/messages`. The manual must list every message.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::{Build, CommandExt, Guest, Host, Project, Source, Tool, describe, files_under, with_timeout};

use crate::support::{dist_tree, scratch, trial};

pub fn trials(project: &Project) -> Result<Vec<Trial>> {
    let mut trials = vec![trial("messages/another_llvm", Some(Guest::Llvm19), None, another_llvm)];
    for (folder, is_run) in [("tests/errors", false), ("tests/stops", true)] {
        for file in files_under(&project.root.join(folder))? {
            let mut source = Source::read(&file)?;
            source.flags.push("-g".into());
            let first = source.header_values("routes").flat_map(str::split_whitespace).next();
            let route = first.unwrap_or("plugin-O0").to_owned();
            // The other routes are there for the words of the front end or of a guest.
            if !route.starts_with("plugin") {
                continue;
            }
            let name = file.file_name().unwrap_or_default().display().to_string();
            trials.push(trial(&format!("messages/{name}"), None, None, move || check(&name, source, &route, is_run)));
        }
    }
    Ok(trials)
}

fn another_llvm() -> Result<()> {
    let trees = [dist_tree(None)?, dist_tree(Some(Guest::Llvm19))?];
    for (host, plugin) in [(trees[0], trees[1]), (trees[1], trees[0])] {
        for (tool, role, args) in [(Tool::Opt, Host::Opt, "-passes=enzyme"), (Tool::Clang, Host::Clang, "-xc")] {
            let mut command = host.toolchain.command(tool);
            command.arg(plugin.load_flag(role)).args([args, "-S", "-o", "-", "-"]);
            let (built, loaded) = (plugin.toolchain.major, host.toolchain.major);
            let said = messages(&command, &host.project.root)?;
            ensure!(said.contains(&format!("built for LLVM {built}, but is loaded into LLVM {loaded}")), "{said}");
        }
    }
    Ok(())
}

fn check(name: &str, source: Source, route: &str, is_run: bool) -> Result<()> {
    let tree = dist_tree(None)?;
    let (build, root) = (Build::new(source, route, tree, scratch())?, &tree.project.root);
    let (mut command, product) = build.differentiation()?;
    if is_run {
        with_timeout(&command).read()?;
        command = Command::new(build.executable_from(product)?);
    }
    let said = messages(&command, root)?;
    expect_test::expect_file![root.join(format!("tests/messages/{name}.txt"))].assert_eq(&said);
    Ok(())
}

/// Our part of what a failing command prints, without the host's decorations and the folders of the files.
fn messages(command: &Command, root: &Path) -> Result<String> {
    let output = with_timeout(command).capture()?;
    ensure!(output.status.code() == Some(1), "it did not exit with 1: {}", describe(command, &output));
    let mut said = String::new();
    for line in String::from_utf8_lossy(&output.stderr).lines() {
        let is_continuation = line.starts_with("  at ") || line.starts_with("  in ");
        for word in
            line.find("ferrozyme: ").or(is_continuation.then_some(0)).iter().flat_map(|&at| line[at..].split(' '))
        {
            said.extend([
                word.rsplit_once("/").filter(|_| word.contains("tests/")).map_or(word, |(_, file)| file),
                " ",
            ]);
        }
        if said.ends_with(' ') {
            said.pop();
            said.push('\n');
        }
    }
    let manual = fs::read_to_string(root.join("docs/errors.md"))?;
    ensure!(!said.is_empty(), "there is no message: {}", describe(command, &output));
    let unlisted: String = said.split("ferrozyme: ").skip(1).filter(|it| !is_listed(it, &manual)).collect();
    ensure!(unlisted.is_empty(), "docs/errors.md does not list these:\n{unlisted}");
    Ok(said)
}

/// The first cell of a row has messages between semicolons. Code and `...` in them stand for any text.
fn is_listed(message: &str, manual: &str) -> bool {
    let cells = manual.lines().filter_map(|row| row.strip_prefix("| ")?.split(" | ").next());
    cells.flat_map(|cell| cell.split("; ")).any(|pattern| {
        let mut phrases = pattern.split('`').step_by(2).flat_map(|text| text.split("...")).map(str::trim);
        phrases.try_fold(message, |rest, phrase| Some(rest.split_once(phrase)?.1)).is_some()
    })
}
