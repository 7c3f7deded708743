//! `a2at mock`.

use std::fs::File;
use std::path::{Path, PathBuf};

use a2a_mock::{Mock, Script};
use anyhow::Context;

use crate::exit::{Exit, Failure, Outcome};
use crate::options::listen::ListenOptions;
use crate::signals::{Signals, Stop};
use crate::terminal::{note, one_line, say};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The agents and what they do, in JSON or YAML. Without it, one agent that echoes
    file: Option<PathBuf>,
    /// Append a JSON line to this file for each message and cancel that arrives
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    listen: ListenOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let script = args.file.map_or(Ok(Script::echo()), Script::load).map_err(Failure::bad_input)?;
    let record = args.record.as_deref().map(open_record).transpose().map_err(Failure::bad_input)?;
    let listening = args.listen.bind("127.0.0.1:0").await.map_err(Failure::bad_input)?;
    let mock = Mock::in_process(script);
    mock.record_to(record);
    let service = mock.mount(listening.service()).build().map_err(Failure::bad_input)?;

    let mut signals = Signals::catch()?;
    let serving = listening.listener.spawn(service);
    say!("{}", serving.url())?;
    for (index, card) in mock.cards().iter().enumerate() {
        note!("{} is at {}{}", one_line(&card.name), serving.url(), Mock::path(index));
    }

    let stop = signals.next().await;
    mock.shutdown().await;
    serving.shutdown().await;
    Ok(if stop == Stop::Interrupt { Exit::Interrupted } else { Exit::Success })
}

fn open_record(path: &Path) -> anyhow::Result<File> {
    let mut options = File::options();
    // It holds what callers sent.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let opened = options.create(true).append(true).open(path);
    opened.with_context(|| format!("cannot write the record to {}", path.display()))
}
