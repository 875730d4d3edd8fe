//! Finds the command's tree: the one that it holds, or else the one that it is in.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use ferrozyme_tree::{Tree, replace};

const BUNDLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tree.tar"));

pub fn tree() -> Result<Tree> {
    if !BUNDLE.is_empty() {
        return unpacked();
    }
    let command = env::current_exe()?;
    command.ancestors().nth(2).and_then(Tree::open).with_context(|| {
        format!(
            "the plugin is not in ../lib from {}. Leave the command in its folder and make a link to it, \
             or install it with `cargo install`, without --debug",
            command.display()
        )
    })
}

/// Not in a cache, which may be emptied while a build folder still refers to it.
fn unpacked() -> Result<Tree> {
    const REMEDY: &str = "the plugin has nowhere to be unpacked. Set XDG_DATA_HOME to a folder that you can write to";
    let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let data = data.or_else(|| Some(env::home_dir()?.join(".local/share"))).context(REMEDY)?;
    let root = data.join("ferrozyme").join(concat!(env!("CARGO_PKG_VERSION"), "-", env!("BUNDLE_HASH")));
    if let Some(tree) = Tree::open(&root) {
        return Ok(tree);
    }
    // In a parallel build, another process may get there first.
    let outcome = replace(&root, |new| tar::Archive::new(BUNDLE).unpack(new));
    Tree::open(&root).ok_or_else(|| match outcome {
        Err(error) if !root.exists() => error.context(REMEDY),
        _ => anyhow::anyhow!("{} is damaged. Delete it, and it will be made again", root.display()),
    })
}
