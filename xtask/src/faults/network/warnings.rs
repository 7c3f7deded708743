//! The warnings of all runs, as an operator would read them.

use std::io;

use a2a_spec::Task;
use parking_lot::Mutex;
use tracing_subscriber::filter::LevelFilter;

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(super) fn collect() {
    let log = tracing_subscriber::fmt().with_max_level(LevelFilter::WARN).with_ansi(false);
    log.with_writer(|| Lines).init();
}

/// Whether a warning names the task, or the conversation in which to find it.
pub(super) fn tell_of(task: &Task) -> bool {
    let names = [task.id.as_str(), task.context_id.as_str()];
    LINES.lock().iter().any(|line| names.iter().any(|name| line.contains(name)))
}

struct Lines;

impl io::Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(line);
        if text.contains("cannot cancel") {
            LINES.lock().push(text.into_owned());
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
