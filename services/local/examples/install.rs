//! Installs conda-forge packages among the shared programs, and prints their `bin` directory.
//!
//! `install linters biome shellcheck`

use anyhow::Context;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (name, specs) = arguments.split_first().context("usage: install NAME PACKAGE...")?;
    let prefix = graphban_local::shared_programs_dir()?.join(name);
    graphban_local::install(&prefix, &specs.iter().map(String::as_str).collect::<Vec<_>>()).await?;
    println!("{}", prefix.join("bin").display());
    Ok(())
}
