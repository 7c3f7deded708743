//! How a command ends.

use std::process::ExitCode;

use console::style;

use crate::terminal::{note, plain};

pub(crate) type Outcome = Result<Exit, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Failed = 1,
    BadInput = 2,
    Parked = 3,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// An error that ends the command. `?` makes one that exits with 1.
#[derive(Debug)]
pub(crate) struct Failure {
    exit: Exit,
    error: anyhow::Error,
}

impl Failure {
    /// For what the user gave us, while nothing has been sent.
    pub(crate) fn bad_input(error: impl Into<anyhow::Error>) -> Self {
        Self { exit: Exit::BadInput, error: error.into() }
    }

    pub(crate) fn into_error(self) -> anyhow::Error {
        self.error
    }

    pub(crate) fn report(self) -> Exit {
        if let Some(problems) = self.error.downcast_ref::<a2a_files::Problems>() {
            note!("{}", plain(&problems.to_string()));
            return self.exit;
        }
        // A reader such as `head` has seen enough.
        let kind = self.error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        if kind == Some(std::io::ErrorKind::BrokenPipe) {
            return self.exit;
        }
        let cause = format!("{:#}", self.error);
        note!("{} {}", style("error:").for_stderr().red().bold(), plain(&cause));
        self.exit
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { exit: Exit::Failed, error: error.into() }
    }
}

pub(crate) const HELP: &str = "\
Exit codes: 0 success, 1 the run or call failed, 2 bad input and nothing was sent, \
3 the run waits for a person, 130 interrupted.
RUST_LOG sets what is logged to stderr.";
