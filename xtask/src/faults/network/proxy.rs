//! A TCP proxy on loopback that strikes at chosen bytes.

use std::collections::VecDeque;
use std::future::pending;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use fastrand::Rng;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixStream};
use tokio::sync::RwLock;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::either::Either;
use tokio_util::task::AbortOnDropHandle;

use super::Diary;
use crate::faults::redis::Redis;

pub(super) struct Proxy {
    pub(super) address: SocketAddr,
    shared: Arc<Shared>,
    _accepting: AbortOnDropHandle<io::Result<()>>,
}

impl Proxy {
    pub(super) fn start(upstream: Arc<dyn Upstream>, diary: Diary) -> io::Result<Self> {
        // Keeps the port from other runs while nothing listens on it.
        let reservation = bound(([127, 0, 0, 1], 0).into())?;
        let address = reservation.local_addr()?;
        let listener = bound(address)?.listen(BACKLOG)?;
        let shared =
            Arc::new(Shared { upstream, diary, plan: Mutex::default(), lull: RwLock::default() });
        let accepting = tokio::spawn(Arc::clone(&shared).accept(listener, reservation));
        Ok(Self { address, shared, _accepting: AbortOnDropHandle::new(accepting) })
    }

    pub(super) fn arm(&self, plan: Plan) {
        *self.shared.plan.lock() = plan;
    }

    pub(super) fn may_fall_silent(&self) -> bool {
        self.shared.plan.lock().silences()
    }

    /// Strikes no more, and waits for pauses and outages to end. Silent connections stay silent.
    pub(super) async fn heal(&self) {
        self.arm(Plan::default());
        drop(self.shared.lull.write().await);
    }
}

/// The server behind a proxy.
#[async_trait]
pub(super) trait Upstream: Send + Sync + 'static {
    async fn connect(&self) -> io::Result<Either<TcpStream, UnixStream>>;

    async fn restart(&self) -> io::Result<()>;
}

#[async_trait]
impl Upstream for Redis {
    async fn connect(&self) -> io::Result<Either<TcpStream, UnixStream>> {
        Self::connect(self).await.map(Either::Right)
    }

    async fn restart(&self) -> io::Result<()> {
        Self::restart(self).await
    }
}

/// Faults in their order. Bytes are counted over all connections, from the fault before.
#[derive(Debug, Default)]
pub(super) struct Plan(VecDeque<Strike>);

impl Plan {
    /// Up to `most` faults, up to `reach` bytes apart.
    pub(super) fn draw(rng: &mut Rng, most: usize, reach: usize) -> Self {
        let strikes = (0..rng.usize(..=most)).map(|_| {
            let reach = reach >> rng.u8(..3);
            let fault = match rng.u8(..12) {
                0..3 => Fault::Reset,
                3..5 => Fault::Close,
                5 | 6 => Fault::Pause,
                7 => Fault::Stall,
                8 => Fault::ClientLeftOpen,
                9 => Fault::ServerLeftOpen,
                10 => Fault::Outage,
                _ => Fault::Restart,
            };
            let lasts = Duration::from_millis(rng.u64(..800));
            Strike { to_server: rng.u8(..3) == 0, after: rng.usize(..reach), fault, lasts }
        });
        Self(strikes.collect())
    }

    /// Whether a client may be left waiting for bytes that never come.
    pub(super) fn silences(&self) -> bool {
        self.0.iter().any(|strike| matches!(strike.fault, Fault::Stall | Fault::ClientLeftOpen))
    }

    /// Counts `bytes`, and gives the strike that falls among them.
    fn pass(&mut self, to_server: bool, bytes: usize) -> Option<Strike> {
        let next = self.0.front_mut().filter(|next| next.to_server == to_server)?;
        match next.after.checked_sub(bytes) {
            Some(left @ 1..) => {
                next.after = left;
                None
            }
            _ => self.0.pop_front(),
        }
    }
}

#[derive(Debug)]
struct Strike {
    to_server: bool,
    after: usize,
    fault: Fault,
    lasts: Duration,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Reset,
    /// An orderly end, in the wrong place.
    Close,
    Pause,
    /// Both ends stay open, and nothing more passes.
    Stall,
    ClientLeftOpen,
    ServerLeftOpen,
    /// Every connection ends, and new ones are refused for a while.
    Outage,
    /// An outage in which the server restarts.
    Restart,
}

struct Shared {
    upstream: Arc<dyn Upstream>,
    diary: Diary,
    plan: Mutex<Plan>,
    /// Held for reading by each fault that lasts.
    lull: RwLock<()>,
}

impl Shared {
    async fn accept(
        self: Arc<Self>,
        mut listener: TcpListener,
        reservation: TcpSocket,
    ) -> io::Result<()> {
        let (outages, mut asked) = tokio::sync::mpsc::unbounded_channel();
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                client = listener.accept() => {
                    let (shared, client, outages) = (Arc::clone(&self), client?.0, outages.clone());
                    connections.spawn(async move {
                        if let Ok(Some(outage)) = shared.relay(client).await {
                            drop(outages.send(outage));
                        }
                    });
                }
                Some(outage) = asked.recv() => {
                    let _lasting = self.lull.read().await;
                    drop(listener);
                    connections.shutdown().await;
                    if matches!(outage.fault, Fault::Restart) {
                        self.upstream.restart().await?;
                    }
                    sleep(outage.lasts).await;
                    listener = bound(reservation.local_addr()?)?.listen(BACKLOG)?;
                }
            }
        }
    }

    /// Carries one connection to its end. A strike that concerns all of them is returned.
    async fn relay(&self, mut client: TcpStream) -> io::Result<Option<Strike>> {
        client.set_nodelay(true)?;
        let mut server = self.upstream.connect().await?;
        let (mut asked, mut answered) = (vec![0; 4096], vec![0; 4096]);
        loop {
            let (to_server, bytes) = tokio::select! {
                count = client.read(&mut asked) => (true, &asked[..count?]),
                count = server.read(&mut answered) => (false, &answered[..count?]),
            };
            if bytes.is_empty() {
                return Ok(None);
            }
            let mut to =
                if to_server { Either::Left(&mut server) } else { Either::Right(&mut client) };
            let Some(strike) = self.plan.lock().pass(to_server, bytes.len()) else {
                to.write_all(bytes).await?;
                continue;
            };
            let (before, after) = bytes.split_at(strike.after);
            self.diary.note(format_args!("{:?}", strike.fault));
            to.write_all(before).await?;
            match strike.fault {
                Fault::Pause => {
                    let _lasting = self.lull.read().await;
                    sleep(strike.lasts).await;
                    to.write_all(after).await?;
                }
                Fault::Reset => return client.set_zero_linger().map(|()| None),
                Fault::Close => return Ok(None),
                Fault::Stall => pending().await,
                Fault::ClientLeftOpen => {
                    drop(server);
                    return pending().await;
                }
                Fault::ServerLeftOpen => {
                    drop(client);
                    return pending().await;
                }
                Fault::Outage | Fault::Restart => return Ok(Some(strike)),
            }
        }
    }
}

fn bound(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

const BACKLOG: u32 = 64;
