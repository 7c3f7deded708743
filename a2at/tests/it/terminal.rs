//! `a2at run` with a person at a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::project::{AGENTS, Project, REPAIR, RUN};
use crate::support::PATIENCE;

#[tokio::test]
async fn a_person_fills_in_a_proposal_and_decides_the_edges() {
    let project = Project::new(REPAIR, AGENTS).await;
    project.a2at("init example").await.exits(0);
    let run = project.command("run example/workflow.yaml --mock example/agents.yaml --run-id r");
    let mut terminal = Terminal::run(run);
    terminal.reply("Answer: ", "perhaps").await;
    terminal.reply("Answer: ", "accept").await;
    terminal.reply("Access port: ", "W-7").await;
    for _ in 0..2 {
        let question = terminal.read_until("Answer: ").await;
        let answer = if question.contains("merge -> repair") { "allow" } else { "deny" };
        writeln!(terminal.keys, "{answer}").unwrap();
    }
    terminal.read_until("Switching paths").await;
    terminal.read_until("The line is up on its protection path").await;
    assert_eq!(terminal.exit_code().await, Some(0));
    assert!(project.a2at("show r").await.stdout.contains("W-7"));
}

#[tokio::test]
async fn an_empty_line_is_no_consent_and_later_parks() {
    let project = Project::new(REPAIR, AGENTS).await;
    let mut terminal = Terminal::run(project.command(RUN));
    terminal.reply("Answer: ", "").await;
    terminal.reply("Answer: ", "later").await;
    assert_eq!(terminal.exit_code().await, Some(3));
    assert_eq!(project.received("Fixer"), 0);
}

#[tokio::test]
async fn an_answer_from_elsewhere_ends_the_prompt() {
    let project = Project::new(REPAIR, AGENTS).await;
    let mut terminal = Terminal::run(project.command(RUN));
    terminal.read_until("Answer: ").await;
    project.a2at("answer r --allow").await.exits(0);
    terminal.read_until("no longer open").await;
    assert_eq!(terminal.exit_code().await, Some(0));
    assert_eq!(project.received("Fixer"), 1);
}

struct Terminal {
    process: Child,
    keys: File,
    screen: mpsc::UnboundedReceiver<u8>,
}

impl Terminal {
    fn run(mut command: Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let ours = openpt(flags).expect("a terminal");
        grantpt(&ours).and_then(|()| unlockpt(&ours)).expect("a terminal");
        let name = ptsname(&ours, Vec::new()).expect("a name");
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs =
            || -> OwnedFd { rustix::fs::open(&name, flags, Mode::empty()).expect("its other end") };
        command.env("TERM", "xterm").stdin(theirs()).stdout(theirs()).stderr(theirs());
        let process = command.spawn().expect("a start");

        let keys = File::from(ours);
        let output = std::io::BufReader::new(keys.try_clone().expect("a descriptor"));
        let (shown, screen) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            output.bytes().map_while(Result::ok).try_for_each(|byte| shown.send(byte))
        });
        Self { process, keys, screen }
    }

    async fn read_until(&mut self, text: &str) -> String {
        let mut seen = Vec::new();
        while !seen.ends_with(text.as_bytes()) {
            match timeout(PATIENCE, self.screen.recv()).await {
                Ok(Some(byte)) => seen.push(byte),
                _ => panic!("no {text:?} in {:?}", String::from_utf8_lossy(&seen)),
            }
        }
        String::from_utf8_lossy(&seen).into_owned()
    }

    async fn reply(&mut self, prompt: &str, line: &str) {
        self.read_until(prompt).await;
        writeln!(self.keys, "{line}").expect("an open terminal");
    }

    async fn exit_code(mut self) -> Option<i32> {
        timeout(PATIENCE, self.process.wait()).await.expect("an end").expect("a status").code()
    }
}
