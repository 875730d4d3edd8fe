//! Running commands, with errors that show the command and what it printed.

use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

pub trait CommandExt {
    /// Runs the command on this terminal; it must succeed.
    fn run(&mut self) -> Result<()>;
    /// Runs the command for its standard output, trimmed; it must succeed.
    fn read(&mut self) -> Result<String>;
    /// Runs the command for all its output, whether or not it succeeds.
    fn capture(&mut self) -> Result<Output>;
}

impl CommandExt for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start {self:?}"))?;
        ensure!(status.success(), "{self:?}\n{status}");
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.capture()?;
        ensure!(output.status.success(), describe(self, &output));
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn capture(&mut self) -> Result<Output> {
        self.output().with_context(|| format!("cannot start {self:?}"))
    }
}

/// A finished command, its exit status and its output, for an error message.
pub fn describe(command: &Command, output: &Output) -> String {
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    format!("{command:?}\n{}\n{stdout}{stderr}", output.status)
}
