use anyhow::anyhow;
use clap::Subcommand;

use crate::{
    config::Config,
    instance::{Instance, Purpose},
};

#[derive(Subcommand)]
pub enum Command {
    /// Make a person an operator of this server.
    Grant { email: String },
    /// Print a link with which a person sets a new password.
    ResetPassword { email: String },
}

pub async fn run(config: &Config, command: Command) -> anyhow::Result<()> {
    let instance = Instance::open(config, config.settings(config.listen)?, Purpose::Command).await?;
    let kernel = &instance.kernel;
    let outcome = match &command {
        Command::Grant { email } => {
            graphban_accounts::grant_operator(kernel, email).await.map(|()| format!("{email} is now an operator."))
        }
        Command::ResetPassword { email } => graphban_accounts::reset_password_link(kernel, email).await,
    };
    instance.close().await?;
    let refusal = |error: graphban_kernel::Error| {
        let error = error.report("admin");
        anyhow!("{}; {}", error.message, error.hint)
    };
    println!("{}", outcome.map_err(refusal)?);
    Ok(())
}
