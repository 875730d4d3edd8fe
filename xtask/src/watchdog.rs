//! Notices a compiler or a program that hangs or crashes.

use std::process::{Command, Output};

/// `command` under coreutils' `timeout`, which also stops the processes that a compiler driver starts.
pub fn with_timeout(command: &Command) -> Command {
    let mut timeout = Command::new("timeout");
    timeout.args(["--verbose", "120"]).arg(command.get_program()).args(command.get_args());
    if let Some(folder) = command.get_current_dir() {
        timeout.current_dir(folder);
    }
    timeout
}

/// Whether a compiler that failed did so by a crash, a hang or a bug of the plugin, and not by an ordinary error.
pub fn has_crashed(output: &Output) -> bool {
    const SIGNS: [&str; 6] =
        ["PLEASE submit a bug report", "Stack dump", "due to signal", "LLVM ERROR", "panicked", "internal error"];
    let diagnostics = String::from_utf8_lossy(&output.stderr);
    output.status.code() != Some(1) || SIGNS.iter().any(|sign| diagnostics.contains(sign))
}
