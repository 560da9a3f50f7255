//! Runs the scripts of tests/node, with a Node and packages that it installs itself.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
};

use graphban_local::{install, shared_programs_dir};
use tokio::{process::Command, sync::OnceCell};

use crate::support::Agent;

const NODE: &str = "nodejs=24";
const FILES: [&str; 5] = [".npmrc", "package.json", "package-lock.json", "conformance.js", "sdk-loop.js"];

struct Node {
    programs: PathBuf,
    /// A copy of tests/node under the target directory, with its packages.
    project: PathBuf,
}

impl Node {
    async fn install() -> Self {
        let prefix = shared_programs_dir().unwrap().join("node");
        install(&prefix, &[NODE]).await.unwrap();
        let node = Self { programs: prefix.join("bin"), project: Path::new(env!("CARGO_TARGET_TMPDIR")).join("node") };

        fs::create_dir_all(&node.project).unwrap();
        let one_run_at_a_time = File::create(node.project.join(".lock")).unwrap();
        one_run_at_a_time.lock().unwrap();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/node");
        for name in FILES {
            // Another run may be reading the copy, so it is replaced in one step.
            let incoming = node.project.join(".incoming");
            fs::copy(source.join(name), &incoming).unwrap();
            fs::rename(incoming, node.project.join(name)).unwrap();
        }

        let wanted = fs::read(source.join("package-lock.json")).unwrap();
        let receipt = node.project.join("node_modules/.installed-lock.json");
        if !fs::read(&receipt).is_ok_and(|installed| installed == wanted) {
            output_of(node.command("npm").args(["ci", "--no-audit", "--no-fund"])).await;
            fs::write(receipt, wanted).unwrap();
        }
        node
    }

    fn command(&self, program: &str) -> Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([self.programs.clone()].into_iter().chain(env::split_paths(&inherited))).unwrap();
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(&self.project).env("PATH", path).kill_on_drop(true);
        command
    }
}

/// Runs a script against the caller's MCP endpoint, and returns what it printed. It must succeed.
pub async fn run(script: &str, caller: &Agent, arguments: &[&str]) -> String {
    static INSTALLED: OnceCell<Node> = OnceCell::const_new();
    let mut node = INSTALLED.get_or_init(Node::install).await.command("node");
    node.arg(script).arg(format!("{}/api/mcp", caller.url)).args(arguments);
    output_of(node.env("GRAPHBAN_API_KEY", &caller.secret)).await
}

async fn output_of(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
