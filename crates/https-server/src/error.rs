//! Why a server did not start, or did not take new settings.

use std::fmt;

use tool_support::Failure;

/// A failure to read settings, to start a server or to reach a child. Its text names the cause and
/// the remedy.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    setting: Option<&'static str>,
    site: Option<usize>,
}

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is malformed, unsafe, or at odds with another.
    Settings,
    /// A running server cannot change this setting.
    Restart,
    /// A file or folder that the settings name cannot be used.
    File,
    /// A port cannot be opened, for this reason.
    Listen(std::io::ErrorKind),
    /// The system refused a thread, a signal handler or a choice of cores.
    System,
    /// A child process did not start, or has stopped answering.
    Child,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The flag at fault, without its dashes, if it is one flag.
    pub fn setting(&self) -> Option<&str> {
        self.setting
    }

    /// The position in [`Settings::sites`](crate::Settings::sites) of the site at fault.
    pub fn site(&self) -> Option<usize> {
        self.site
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            setting: None,
            site: None,
        }
    }

    pub(crate) fn settings(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Settings, message)
    }

    pub(crate) fn file(setting: &'static str, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::File, message).at(setting)
    }

    pub(crate) fn system(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::System, message)
    }

    pub(crate) fn at(self, setting: &'static str) -> Self {
        let setting = Some(setting);
        Self { setting, ..self }
    }

    pub(crate) fn in_site(self, site: Option<usize>) -> Self {
        Self { site, ..self }
    }

    pub(crate) fn reworded(self, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { message, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::usage(error)
    }
}
