//! The flags of every command that may fetch something.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;
use etcetera::BaseStrategy;
use forelook_source::{Cache, Mirror, Settings, Sources, flux};

const HEADING: &str = "Sources";

#[derive(clap::Args)]
pub struct SourceOptions {
    #[command(flatten)]
    cache_dir: CacheDir,

    /// Neither read nor write the cache
    #[arg(long, env = "FORELOOK_NO_CACHE", value_parser = BoolishValueParser::new(), help_heading = HEADING)]
    no_cache: bool,

    /// Make no network request: take every source from the cache, however old
    #[arg(long, env = "FORELOOK_OFFLINE", value_parser = BoolishValueParser::new(), help_heading = HEADING)]
    pub offline: bool,

    /// Registry logins to use in place of Docker's and Helm's, in the format of Docker's config.json
    #[arg(long, env = "FORELOOK_REGISTRY_CONFIG", value_name = "FILE", help_heading = HEADING)]
    registry_config: Option<PathBuf>,

    /// How many commits of a Git source to fetch; 0 is all, for a server that cannot make a shallow copy
    #[arg(long, env = "FORELOOK_GIT_DEPTH", value_name = "COUNT", default_value_t = 1, help_heading = HEADING)]
    git_depth: u32,

    /// Refuse loopback, private and link-local addresses: use it to render other people's pull requests
    #[arg(long, env = "FORELOOK_RESTRICT_EGRESS", value_parser = BoolishValueParser::new(), help_heading = HEADING)]
    restrict_egress: bool,

    /// Fetch what lies under FROM from under TO, as in ghcr.io=registry.example.com/ghcr; may be repeated
    #[arg(long = "mirror", env = "FORELOOK_MIRROR", hide_env_values = true, value_name = "FROM=TO", help_heading = HEADING)]
    #[arg(value_delimiter = ',')]
    mirrors: Vec<String>,

    /// Allow asking the cloud's metadata service for a bucket's credentials
    #[arg(long, env = "FORELOOK_CLOUD_METADATA", value_parser = BoolishValueParser::new(), help_heading = HEADING)]
    cloud_metadata: bool,

    /// How long a host may stay silent
    #[arg(long, env = "FORELOOK_FETCH_TIMEOUT", value_name = "DURATION", default_value = "30s", help_heading = HEADING)]
    #[arg(value_parser = parse_duration)]
    fetch_timeout: Duration,
}

#[derive(clap::Args)]
pub struct CacheDir {
    /// Where downloads and finished renders are kept [default: forelook in the user's cache folder]
    #[arg(long, env = "FORELOOK_CACHE_DIR", value_name = "DIR", help_heading = HEADING)]
    cache_dir: Option<PathBuf>,
}

impl CacheDir {
    /// `None` if nothing names one and the user has no home folder.
    pub fn path(&self) -> Option<PathBuf> {
        let users = || match etcetera::choose_base_strategy() {
            Ok(folders) => Some(folders.cache_dir()),
            Err(_) => std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute()),
        };
        self.cache_dir.clone().or_else(|| Some(users()?.join("forelook")))
    }
}

impl SourceOptions {
    /// Starts nothing until something is fetched.
    pub fn sources(&self) -> anyhow::Result<Sources> {
        Ok(Sources::new(self.settings()?))
    }

    /// For a command that has settings of its own to add, such as more mirrors.
    pub fn settings(&self) -> anyhow::Result<Settings> {
        if let Some(file) = &self.registry_config {
            fs_err::metadata(file).context("invalid --registry-config")?;
        }
        if !(Duration::from_millis(1)..=Duration::from_secs(86400)).contains(&self.fetch_timeout) {
            bail!("--fetch-timeout must be between 1ms and 24h");
        }
        // A write over the limit on a file's size is to fail as on a full disk, and not to kill the process.
        #[cfg(unix)]
        signal_hook::flag::register(
            signal_hook::consts::SIGXFSZ,
            std::sync::Arc::new(std::sync::atomic::AtomicBool::default()),
        )?;
        // clap would quote the value, and a mirror's URL may hold a password.
        let mirrors = self.mirrors.iter().filter(|text| !text.is_empty()).map(|text| text.parse::<Mirror>());
        Ok(Settings {
            cache: self.cache_dir.path().filter(|_| !self.no_cache).map(Cache::at).unwrap_or_default(),
            offline: self.offline,
            restrict_egress: self.restrict_egress,
            allowed_hosts: Vec::new(),
            cloud_metadata: self.cloud_metadata,
            mirrors: mirrors.collect::<Result<_, _>>().map_err(anyhow::Error::msg).context("invalid --mirror")?,
            registry_config: self.registry_config.clone(),
            git_depth: self.git_depth,
            timeout: self.fetch_timeout,
            environment: std::env::vars_os().collect(),
        })
    }
}

/// A duration as Flux writes it, which may start with whole days.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = match text.split_once('d') {
        Some((days, rest)) => {
            days.parse().ok().and_then(|days: u32| flux::parse_duration(&format!("{}h{rest}", u64::from(days) * 24)))
        }
        None => flux::parse_duration(text),
    };
    parsed.ok_or("expected a duration such as 90s, 1h30m or 7d")
}
