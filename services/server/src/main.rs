//! The `graphban` binary: settings and wiring.

mod admin;
mod config;
mod connections;
mod instance;
#[cfg(feature = "private-services")]
mod private;
mod proxies;
mod secret_file;
mod serve;

use std::{
    io::{IsTerminal, Write},
    process::ExitCode,
};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use graphban_kernel::Registry;
use tracing_subscriber::EnvFilter;

/// rmcp logs an error whenever a client hangs up during a call, which is normal.
const LOG: &str = "error,graphban=info,rmcp::service=off";

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// One tracker for people and fleets of coding agents. With no command, it serves.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    config: config::Config,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// What only the server's operator can do.
    #[command(subcommand)]
    Admin(admin::Command),
    /// Print the reference of the MCP tools, in markdown.
    Reference,
    /// Install the private Postgres and Redis. The first start does this by itself.
    #[cfg(feature = "private-services")]
    Install,
}

/// Every operation and job, in the order that tool lists show them.
fn registry() -> Registry {
    let mut registry = Registry::default();
    graphban_fleet::register(&mut registry);
    graphban_work::register(&mut registry);
    graphban_accounts::register(&mut registry);
    registry
}

#[tokio::main]
async fn main() -> ExitCode {
    let matches = Cli::command().mut_args(config::ignore_empty_variable).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| LOG.into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    log.with_ansi(std::io::stderr().is_terminal()).init();

    let outcome = match cli.command {
        None => serve::serve(&cli.config).await,
        Some(Command::Admin(command)) => admin::run(&cli.config, command).await,
        #[cfg(feature = "private-services")]
        Some(Command::Install) => private::install(&cli.config).await,
        Some(Command::Reference) => {
            std::io::stdout().write_all(graphban_api::tool_reference(&registry()).as_bytes()).map_err(Into::into)
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("graphban: {error:#}");
            ExitCode::FAILURE
        }
    }
}
