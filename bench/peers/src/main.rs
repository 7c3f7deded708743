//! The other Rust stacks with their defaults, and the floors under every stack.

mod floor;
mod lf;
mod protocol;

use bench_common::Serve;
use clap::Parser;

#[derive(Debug, Parser)]
enum Contender {
    /// `a2a-server-lf`, the official SDK.
    Lf(Serve),
    /// `a2a-protocol-server`.
    Protocol(Serve),
    /// Bare hyper or tonic.
    Floor(Serve),
    /// `a2a-client-lf`.
    LfClient { url: String },
    /// hyper's pooled client.
    FloorClient { url: String },
}

fn main() -> anyhow::Result<()> {
    let contender = Contender::parse();
    bench_common::run(async move {
        match contender {
            Contender::Lf(serve) => lf::serve(serve).await,
            Contender::Protocol(serve) => protocol::serve(serve).await,
            Contender::Floor(serve) => floor::serve(serve).await,
            Contender::LfClient { url } => lf::call(url).await,
            Contender::FloorClient { url } => floor::call(url).await,
        }
    })
}
