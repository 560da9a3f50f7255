//! Sets `GRAPHBAN_COMMIT`, which `/health` reports. A build without git can set it itself.

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}

fn main() {
    println!("cargo::rerun-if-env-changed=GRAPHBAN_COMMIT");
    let commit = std::env::var("GRAPHBAN_COMMIT").ok().or_else(|| {
        println!("cargo::rerun-if-changed={}", git(&["rev-parse", "--git-path", "logs/HEAD"])?);
        git(&["rev-parse", "--short=12", "HEAD"])
    });
    println!("cargo::rustc-env=GRAPHBAN_COMMIT={}", commit.as_deref().unwrap_or("unknown"));
}
