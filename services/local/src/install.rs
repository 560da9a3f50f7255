//! Installs packages from conda-forge into a directory of their own.

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rattler::install::{IndicatifReporter, Installer};
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};
use reqwest::Client;
use tokio::task::spawn_blocking;

use crate::directories::ensure_dir;

/// Serialises installers, and marks the directory as one that they may empty.
const LOCK: &str = ".graphban-lock";
/// Says what is installed. It is written last, so an interrupted install has none.
const RECEIPT: &str = ".graphban-receipt";
const DOWNLOADS: &str = ".graphban-downloads";
const NETWORK_ADVICE: &str = "check the network connection (HTTPS_PROXY is honoured) and try again";

/// Installs `specs` from conda-forge into `prefix`, unless exactly that set is already complete there.
///
/// Callers may race, and an interrupted install starts over. `prefix` must be new, empty or filled by an earlier
/// call, whose packages are then replaced. Progress goes to stderr.
pub async fn install(prefix: &Path, specs: &[&str]) -> Result<()> {
    let prefix = ensure_dir(prefix)?;
    let mut specs = specs.to_vec();
    specs.sort_unstable();
    specs.dedup();
    let names = specs.join(", ");
    // Installed files embed their path, so a prefix that was moved has to be installed again.
    let receipt = format!("{}\n{names}\n", prefix.display());
    let is_complete = || fs::read_to_string(prefix.join(RECEIPT)).is_ok_and(|found| found == receipt);
    if is_complete() {
        return Ok(());
    }

    let steps = async {
        let _lock = lock(&prefix).await?;
        if !is_complete() {
            eprintln!("Installing {names} from conda-forge into {}", prefix.display());
            replace_packages(&prefix, &specs).await?;
            fs::write(prefix.join(RECEIPT), &receipt)?;
            eprintln!("Installed {names}");
        }
        anyhow::Ok(())
    };
    steps.await.with_context(|| format!("could not install {names} into {}", prefix.display()))
}

async fn lock(prefix: &Path) -> Result<File> {
    let is_empty = fs::read_dir(prefix)?.next().is_none();
    ensure!(is_empty || prefix.join(LOCK).exists(), "it holds other files; choose a new or empty directory");
    let lock = File::options().create(true).append(true).mode(0o600).open(prefix.join(LOCK))?;
    let mut announced = false;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if announced => tokio::time::sleep(Duration::from_millis(100)).await,
            Err(TryLockError::WouldBlock) => {
                eprintln!("Waiting for another install into {}", prefix.display());
                announced = true;
            }
        }
    }
}

async fn replace_packages(prefix: &Path, specs: &[&str]) -> Result<()> {
    let patience = Duration::from_secs(60);
    let client = Client::builder().no_gzip().connect_timeout(patience).read_timeout(patience).build()?;
    let downloads = prefix.join(DOWNLOADS);

    // Solve first, so that a bad spec or a missing network leaves the packages that are there.
    let packages = solve(specs, &client, &downloads).await?;
    let target = prefix.to_owned();
    spawn_blocking(move || clear(&target)).await??;

    let download_bytes: u64 = packages.iter().filter_map(|package| package.package_record.size).sum();
    eprintln!("Downloading {} packages ({} MB)", packages.len(), download_bytes.div_ceil(1_000_000));
    Installer::new()
        .with_download_client(client)
        .with_package_cache(PackageCache::new(&downloads))
        .with_reporter(IndicatifReporter::builder().clear_when_done(true).finish())
        .install(prefix, packages)
        .await
        .with_context(|| format!("a package could not be fetched or unpacked; free some space, or {NETWORK_ADVICE}"))?;

    let target = prefix.to_owned();
    Ok(spawn_blocking(move || fs::remove_dir_all(downloads).and_then(|()| make_read_only_for_others(&target)))
        .await??)
}

async fn solve(specs: &[&str], client: &Client, cache: &Path) -> Result<Vec<RepoDataRecord>> {
    let specs = specs
        .iter()
        .map(|spec| MatchSpec::from_str(spec, ParseStrictness::Lenient).with_context(|| format!("bad spec `{spec}`")))
        .collect::<Result<Vec<_>>>()?;
    let platform = Subdir::current().context("conda-forge has no packages for this platform")?;
    let channel = Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(cache.to_owned()))?;
    let gateway = Gateway::builder().with_client(client.clone()).with_cache_dir(cache).finish();
    let available = gateway
        .query([channel], [platform, Subdir::NoArch], specs.clone())
        .recursive(true)
        .execute()
        .await
        .with_context(|| format!("conda-forge's index could not be read; {NETWORK_ADVICE}"))?;

    spawn_blocking(move || {
        let host = VirtualPackages::detect(&VirtualPackageOverrides::from_env(), None)?;
        let virtual_packages = host.into_generic_virtual_packages().collect();
        let task = SolverTask { specs, virtual_packages, ..available.iter().map(|source| source.iter()).collect() };
        let solution = resolvo::Solver.solve(task);
        Ok(solution.with_context(|| format!("conda-forge has no such packages for {platform}"))?.records)
    })
    .await?
}

/// Removes everything but the lock, which other callers may be waiting on.
fn clear(prefix: &Path) -> io::Result<()> {
    // Voided first, so that being killed below leaves nothing that looks complete.
    fs::write(prefix.join(RECEIPT), "")?;
    for entry in fs::read_dir(prefix)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else if entry.file_name() != LOCK {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Whatever the umask and the archives say, root's unprivileged account must run these files and never change them.
fn make_read_only_for_others(path: &Path) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    if found.is_symlink() || path.ends_with(LOCK) {
        return Ok(());
    }
    if found.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| make_read_only_for_others(&entry?.path()))?;
    }
    let is_executable = found.permissions().mode() & 0o100 != 0;
    fs::set_permissions(path, Permissions::from_mode(if is_executable { 0o755 } else { 0o644 }))
}
