//! The servers of a comparison: those to start, or those that run at the user's URLs.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use loadgen::{ServerCpu, Trust, Url};
use tool_support::{Failure, ProcessTree, printable};

use super::options::{Options, Switch};
use crate::results::listed;
use crate::rig::{Remote, Server, Source, Template};

pub(super) const SIZE: &str = "{size}";

/// One value of `--server`.
#[derive(Clone, Debug)]
pub(super) struct ServerOption {
    name: PathBuf,
    program: Option<PathBuf>,
}

impl FromStr for ServerOption {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let (name, program) = text
            .split_once('=')
            .map_or((text, None), |(a, b)| (a, Some(b)));
        Ok(Self {
            name: name.trim().into(),
            program: program.map(|program| program.trim().into()),
        })
    }
}

impl ServerOption {
    pub(super) fn template(&self) -> Option<&Path> {
        (self.name.to_string_lossy().contains(['.', '/'])).then_some(&self.name)
    }

    pub(super) fn start_paths_at(&mut self, folder: &Path) {
        if self.template().is_some() {
            self.name = folder.join(&self.name);
        }
        if let Some(program) = self
            .program
            .as_mut()
            .filter(|path| path.components().count() > 1)
        {
            *program = folder.join(&*program);
        }
    }

    fn find(&self) -> Result<Server, Failure> {
        let name = self.name.file_stem().unwrap_or_default().to_string_lossy();
        let program = self.program.as_deref();
        if let Some(path) = self.template() {
            let source = Source::Template(Arc::new(Template::read(path, program)?));
            return Ok(Server {
                name: printable(&name),
                source,
            });
        }
        let name = name.to_lowercase();
        let source = match (name.as_str(), program) {
            (Server::BUILTIN, None) => Source::Builtin(None),
            (Server::BUILTIN, Some(program)) => Server::other_build(program)?,
            _ => Source::Template(Arc::new(Template::shipped(&name, program)?)),
        };
        Ok(Server { name, source })
    }
}

/// Never empty. Each has its own name.
pub(super) fn servers(options: &Options) -> Result<Vec<Server>, Failure> {
    let mut servers = if options.url.is_empty() {
        to_start(options)?
    } else {
        running(options)?
    };
    for place in 1..servers.len() {
        let name = servers[place].name.clone();
        let names = [name.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{name} #{number}")));
        let mut free =
            names.filter(|name| servers[..place].iter().all(|other| other.name != *name));
        servers[place].name = free.next().unwrap_or_default();
    }
    Ok(servers)
}

fn to_start(options: &Options) -> Result<Vec<Server>, Failure> {
    let has_files = options.cacert.is_some() || options.cert.is_some() || options.key.is_some();
    let has_cpu = !options.server_pid.is_empty() || !options.server_metrics.is_empty();
    if has_files || has_cpu || options.insecure {
        return Err(Failure::usage(
            "--cacert, --insecure, --cert, --key, --server-pid and --server-metrics are about a server that is running; give its URL",
        ));
    }
    match options.server.is_empty() {
        true => Ok(vec![Server::default()]),
        false => options.server.iter().map(ServerOption::find).collect(),
    }
}

fn running(options: &Options) -> Result<Vec<Server>, Failure> {
    if !options.server.is_empty() || !options.chain.is_empty() {
        return Err(Failure::usage(
            "--server and --chain are about servers that the lab starts; leave out them or the URLs",
        ));
    }
    let urls = options.url.iter().map(|text| named_url(text, options));
    let (names, urls): (Vec<String>, Vec<String>) = urls.collect::<Result<_, _>>()?;
    let (trust, identity) = (trust(options)?, identity(options)?);
    let sources = cpu_sources(options, &names)?;
    let server = |((name, url), cpu)| {
        let (trust, identity) = (trust.clone(), identity.clone());
        let remote = Remote {
            url,
            trust,
            identity,
            cpu,
            legacy: options.legacy,
        };
        Server {
            name,
            source: Source::Remote(Arc::new(remote)),
        }
    };
    Ok(names
        .into_iter()
        .zip(urls)
        .zip(sources)
        .map(server)
        .collect())
}

/// Splits `NAME=VALUE`. An `=` within a URL is the URL's.
fn named(text: &str) -> (Option<&str>, &str) {
    match text.split_once('=') {
        Some((name, value)) if !name.contains(['/', '?']) => (Some(name.trim()), value.trim()),
        _ => (None, text.trim()),
    }
}

fn named_url(text: &str, options: &Options) -> Result<(String, String), Failure> {
    let (name, text) = named(text);
    let url = text.replace(SIZE, "0").parse::<Url>()?.to_string();
    let rest = url.strip_prefix("https://");
    let rest = rest.ok_or_else(|| {
        Failure::usage(format!(
            "{text} has no TLS to compare; give an https:// URL"
        ))
    })?;
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let url = match path.is_empty() && !options.size.is_empty() {
        true => format!("{}/bytes/{SIZE}", text.trim_end_matches('/')),
        false => text.into(),
    };
    Ok((
        printable(name.filter(|name| !name.is_empty()).unwrap_or(host)),
        url,
    ))
}

/// A source goes to the server that it names. Those without names go to the servers in order, or
/// one goes to all.
fn cpu_sources(options: &Options, names: &[String]) -> Result<Vec<Option<ServerCpu>>, Failure> {
    let mut sources = vec![None; names.len()];
    let mut give = |texts: &[String], read: fn(&str) -> Result<ServerCpu, Failure>| {
        for (order, text) in texts.iter().enumerate() {
            let (name, value) = named(text);
            let is_meant = |place: &usize| match name {
                Some(name) => names[*place].eq_ignore_ascii_case(name),
                None => texts.len() == 1 || *place == order,
            };
            let places: Vec<usize> = (0..names.len()).filter(is_meant).collect();
            if places.is_empty() {
                return Err(Failure::usage(format!(
                    "{text} belongs to no server; they are {}",
                    listed(names)
                )));
            }
            for place in places {
                if sources[place].replace(read(value)?).is_some() {
                    return Err(Failure::usage(format!(
                        "give {} one --server-pid or one --server-metrics, not both",
                        names[place]
                    )));
                }
            }
        }
        Ok(())
    };
    give(&options.server_pid, process)?;
    give(&options.server_metrics, |url| {
        Ok(ServerCpu::Prometheus(url.parse()?))
    })?;
    match sources.iter().position(Option::is_none) {
        Some(place) if sources.iter().any(Option::is_some) => Err(Failure::usage(format!(
            "CPU time can be compared only if every server has a source; add --server-pid {0}=PID or --server-metrics {0}=URL",
            names[place]
        ))),
        _ => Ok(sources),
    }
}

fn process(text: &str) -> Result<ServerCpu, Failure> {
    let pid = text
        .parse()
        .map_err(|_| Failure::usage(format!("--server-pid {text} is not a process id")))?;
    match ProcessTree::new(pid) {
        Ok(_) => Ok(ServerCpu::Pid(pid)),
        Err(error) => Err(Failure::usage(format!(
            "cannot read the CPU time of --server-pid: {error}"
        ))),
    }
}

fn trust(options: &Options) -> Result<Trust, Failure> {
    match (&options.cacert, options.insecure) {
        (Some(_), true) => Err(Failure::usage("give --cacert or --insecure, not both")),
        (Some(path), false) => {
            let roots = pki::load_certificates(path).map_err(Failure::usage)?;
            Ok(Trust::Roots(
                roots.iter().map(|root| root.der().clone()).collect(),
            ))
        }
        (None, true) => Ok(Trust::Any),
        (None, false) => Ok(Trust::System),
    }
}

fn identity(options: &Options) -> Result<Option<Arc<pki::Identity>>, Failure> {
    match &options.cert {
        Some(cert) => {
            let identity =
                pki::Identity::load(cert, options.key.as_deref(), None).map_err(Failure::usage)?;
            Ok(Some(Arc::new(identity)))
        }
        None if options.key.is_some() || options.client_cert.contains(&Switch::On) => {
            Err(Failure::usage(
                "a client certificate for your server has to come from its CA; give --cert",
            ))
        }
        None => Ok(None),
    }
}
