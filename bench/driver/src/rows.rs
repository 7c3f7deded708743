//! What is compared, and the ratio that each comparison aims at.

use bench_common::Binding::{self, Grpc, Jsonrpc, Rest};

use crate::call::Shape;
use crate::process::{Invocation, Program};
use crate::trial::{Gauge, Trial};

#[derive(Debug)]
pub struct Row {
    pub name: String,
    pub unit: &'static str,
    pub ours: Contender,
    pub rivals: Vec<Contender>,
    pub floor: Option<Contender>,
    /// The least that the best rival's cost, divided by ours, should be.
    pub target: f64,
    /// Whether the floor's cost is taken off both first.
    pub above_floor: bool,
}

#[derive(Debug)]
pub struct Contender {
    pub name: &'static str,
    pub trial: Trial,
}

pub fn all() -> Vec<Row> {
    servers().into_iter().chain(callers()).collect()
}

fn servers() -> Vec<Row> {
    let send = |binding| Work { binding, pace: "burst", shape: Shape::Text, gauge: Gauge::Cpu(64) };
    let stream =
        |pace, chunks, gauge| Work { pace, shape: Shape::Stream(chunks), gauge, ..send(Jsonrpc) };
    let large = Work { shape: Shape::Data(256), gauge: Gauge::Cpu(4), ..send(Jsonrpc) };
    let retained = Work { gauge: Gauge::RetainedTask, ..send(Jsonrpc) };
    let per_chunk = |chunks| stream("burst", chunks, Gauge::CpuPerChunk(chunks)).ours();
    let service = Invocation(Program::Ours, "service {url}".into());
    let both = |client| Trial::Sum(vec![send(Jsonrpc).ours(), job(Program::Ours, client)]);
    let streaming = Contender { name: "the same, streaming", trial: both("client {url} --stream") };
    vec![
        send(Jsonrpc).row("send, JSON-RPC", 2.0),
        send(Rest).row("send, REST", 2.0),
        Row { above_floor: true, ..send(Grpc).row("send, gRPC", 2.0) },
        large.row("send, 256 KiB of data", 25.0),
        stream("burst", 1000, Gauge::Cpu(1)).row("stream, 1,000 chunks in a burst", 5.0),
        duel("stream, 100,000 chunks in a burst", "CPU µs per chunk", per_chunk(100_000), 0.5)
            .against("a2at, 1,000 chunks", per_chunk(1000)),
        stream("paced", 1000, Gauge::Cpu(1)).row("stream, 1,000 chunks one by one", 1.5),
        stream("idle", 1, Gauge::IdleStream).row("memory, idle stream", 3.0),
        Row { floor: None, ..retained.row("memory, retained task", 2.0) },
        Row {
            floor: Some(streaming),
            ..duel("service, delegated turn", CALL, send(Jsonrpc).on(service, false), 1.0 / 1.5)
                .against("a2at server plus client", both("client {url}"))
        },
    ]
}

fn callers() -> Vec<Row> {
    let ours = |arguments: &str| job(Program::Ours, arguments);
    let python = |arguments| job(Program::Python("engine.py"), arguments);
    let elapsed = |arguments: &str| Trial::Job {
        job: Invocation(Program::Ours, arguments.into()),
        elapsed: true,
    };
    let floor = |name, trial| Some(Contender { name, trial });
    let scale = |graph| {
        let steps = |count| ours(&format!("local {graph} {count}"));
        duel(&format!("engine, {graph} of 100,000 steps"), STEP, steps(100_000), 0.5)
            .against("a2at, 1,000 steps", steps(1000))
    };
    vec![
        Row {
            floor: floor("hyper", job(Program::Peers, "floor-client {url}")),
            ..duel("client, 100 in flight", CALL, ours("client {url}"), 1.5)
                .against("a2a-client-lf", job(Program::Peers, "lf-client {url}"))
        },
        Row {
            floor: floor("a2at client, streaming", ours("client {url} --stream")),
            ..duel("engine, remote tasks", "CPU µs per task", ours("remote {url} 100 1"), 40.0)
                .against(UPSTREAM, python("remote {url} 100"))
        },
        duel("engine, 1,000 local steps", STEP, ours("local chain 1000"), 200.0)
            .against(UPSTREAM, python("local 1000")),
        scale("chain"),
        scale("fan"),
        duel(
            "engine, journal",
            "elapsed µs per task",
            elapsed("remote {url} 10 100 --journal"),
            0.25,
        )
        .against("a2at without a journal", elapsed("remote {url} 10 100")),
    ]
}

/// A load that every server gets.
#[derive(Clone, Copy)]
struct Work {
    binding: Binding,
    pace: &'static str,
    shape: Shape,
    gauge: Gauge,
}

impl Work {
    fn row(self, name: &str, target: f64) -> Row {
        let unit = if matches!(self.gauge, Gauge::Cpu(_)) { CALL } else { "KiB each" };
        let mut row = duel(name, unit, self.ours(), target)
            .against("a2a-server-lf", self.served_by(Program::Peers, "lf"))
            .against("a2a-protocol-server", self.served_by(Program::Peers, "protocol"));
        if self.shape == Shape::Text && self.binding != Grpc && unit == CALL {
            row = row.against("a2a-sdk", self.served_by(Program::Python("server.py"), "server"));
        }
        let name = if self.binding == Grpc { "tonic" } else { "hyper" };
        Row {
            floor: Some(Contender { name, trial: self.served_by(Program::Peers, "floor") }),
            ..row
        }
    }

    fn ours(self) -> Trial {
        self.served_by(Program::Ours, "server")
    }

    fn served_by(self, program: Program, command: &str) -> Trial {
        let binding = format!("{:?}", self.binding).to_lowercase();
        let chunks = if let Shape::Stream(chunks) = self.shape { chunks } else { 1 };
        let arguments = format!("{command} {binding} {} {chunks}", self.pace);
        self.on(Invocation(program, arguments), command == "floor")
    }

    fn on(self, server: Invocation, bare: bool) -> Trial {
        Trial::Server { server, binding: self.binding, shape: self.shape, gauge: self.gauge, bare }
    }
}

impl Row {
    fn against(mut self, name: &'static str, trial: Trial) -> Self {
        self.rivals.push(Contender { name, trial });
        self
    }
}

fn duel(name: &str, unit: &'static str, trial: Trial, target: f64) -> Row {
    let ours = Contender { name: "a2at", trial };
    Row {
        name: name.into(),
        unit,
        ours,
        rivals: Vec::new(),
        floor: None,
        target,
        above_floor: false,
    }
}

fn job(program: Program, arguments: &str) -> Trial {
    Trial::Job { job: Invocation(program, arguments.into()), elapsed: false }
}

const CALL: &str = "CPU µs per call";
const STEP: &str = "CPU µs per step";
const UPSTREAM: &str = "workflow-exec-engine";
