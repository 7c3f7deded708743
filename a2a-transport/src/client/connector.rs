//! From a card to a way of calling its agent.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, AgentInterface, Binding, Connector, Dialect, ErrorKind,
};
use http::Uri;
use http::uri::{Authority, Scheme};

use super::remote::Remote;
use super::{Wire, not_sent};
use crate::MAX_MESSAGE_BYTES;
use crate::features::{feature_of, is_compiled};
use crate::net::HttpClient;

/// Calls agents over every binding that is compiled in.
///
/// Of a card's interfaces it takes the first that it can speak, and A2A 1.0 before 0.3. Clones
/// share their connections.
#[derive(Clone, Debug)]
pub struct Client {
    http: HttpClient,
    preferred: Option<Binding>,
    required: Option<Binding>,
    dialect: Option<Dialect>,
    timeouts: Timeouts,
    max_reply_bytes: usize,
    /// A field because the tests are built with every binding.
    is_compiled: fn(Binding) -> bool,
}

impl Client {
    /// A client that makes its connections through `http`.
    pub fn new(http: HttpClient) -> Self {
        Self {
            http,
            preferred: None,
            required: None,
            dialect: None,
            timeouts: Timeouts::default(),
            max_reply_bytes: MAX_MESSAGE_BYTES,
            is_compiled,
        }
    }

    /// Uses `binding` where a card offers it.
    #[must_use]
    pub fn prefer(self, binding: Binding) -> Self {
        Self { preferred: Some(binding), ..self }
    }

    /// Uses `binding`, and refuses cards that do not offer it.
    #[must_use]
    pub fn require(self, binding: Binding) -> Self {
        Self { required: Some(binding), ..self }
    }

    /// Speaks `dialect`, and refuses cards that do not offer it.
    #[must_use]
    pub fn pin_dialect(self, dialect: Dialect) -> Self {
        Self { dialect: Some(dialect), ..self }
    }

    /// Sets the limits for calls that bring none of their own.
    #[must_use]
    pub fn timeouts(self, timeouts: Timeouts) -> Self {
        Self { timeouts, ..self }
    }

    /// Limits each reply and each event. The default is [`MAX_MESSAGE_BYTES`].
    #[must_use]
    pub fn max_reply_bytes(self, limit: usize) -> Self {
        Self { max_reply_bytes: limit, ..self }
    }

    /// The interface of `card` that [`Connector::connect`] uses.
    pub fn select<'a>(&self, card: &'a AgentCard) -> Result<&'a AgentInterface, A2aError> {
        let interfaces = &card.supported_interfaces;
        let usable = interfaces.iter().filter_map(|it| Some((it, self.protocol_of(it).ok()?)));
        let best = usable.min_by_key(|(_, (binding, dialect))| {
            (Some(*binding) != self.preferred, *dialect != Dialect::V1)
        });
        best.map(|(interface, _)| interface).ok_or_else(|| {
            let obstacles = interfaces.iter().filter_map(|it| self.protocol_of(it).err());
            let why = match Vec::from_iter(obstacles).join("; ") {
                none if none.is_empty() => "it lists none".into(),
                obstacles => crate::failure::shortened(obstacles),
            };
            unusable(format!("the card has no usable interface: {why}"))
        })
    }

    /// Calls the agent at `interface`, for when there is no card.
    pub fn connect_to(&self, interface: &AgentInterface) -> Result<Arc<dyn A2aApi>, A2aError> {
        let (binding, dialect) = self.protocol_of(interface).map_err(unusable)?;
        let (http, url, limit) = (self.http.clone(), &interface.url, self.max_reply_bytes);
        match binding {
            #[cfg(feature = "jsonrpc")]
            Binding::JsonRpc => {
                let wire = crate::jsonrpc::JsonRpcWire::new(http, url, limit, dialect)?;
                Ok(self.remote(wire, interface, binding, dialect))
            }
            #[cfg(feature = "rest")]
            Binding::Rest => {
                let wire = crate::rest::RestWire::new(http, url, limit)?;
                Ok(self.remote(wire, interface, binding, dialect))
            }
            #[cfg(feature = "grpc")]
            Binding::Grpc => {
                let wire = crate::grpc::GrpcWire::new(http, url, limit)?;
                Ok(self.remote(wire, interface, binding, dialect))
            }
            #[cfg(not(all(feature = "jsonrpc", feature = "rest", feature = "grpc")))]
            _ => Err(unusable(missing_feature(binding))),
        }
    }

    fn remote(
        &self,
        wire: impl Wire,
        interface: &AgentInterface,
        binding: Binding,
        dialect: Dialect,
    ) -> Arc<dyn A2aApi> {
        let tenant = interface.tenant.as_ref().map(Into::into);
        Arc::new(Remote { wire, binding, dialect, tenant, timeouts: self.timeouts })
    }

    /// What `interface` speaks, or why this client cannot use it.
    fn protocol_of(&self, interface: &AgentInterface) -> Result<(Binding, Dialect), String> {
        let Some(binding) = interface.binding() else {
            return Err(format!("{:?} is not a known binding", interface.protocol_binding));
        };
        let Some(dialect) = interface.dialect() else {
            let version = &interface.protocol_version;
            return Err(format!("it offers {binding} in the unknown version {version:?}"));
        };
        match (self.required, self.dialect) {
            (Some(required), _) if required != binding => {
                Err(format!("it offers {binding}, and {required} is required"))
            }
            (_, Some(pinned)) if pinned != dialect => Err(format!(
                "it offers {binding} in A2A {}, and {} is required",
                dialect.version(),
                pinned.version()
            )),
            _ if dialect == Dialect::V03 && binding != Binding::JsonRpc => {
                Err(format!("it offers {binding} in A2A 0.3, which is spoken on JSONRPC only"))
            }
            _ if !(self.is_compiled)(binding) => Err(missing_feature(binding)),
            _ => Ok((binding, dialect)),
        }
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new(HttpClient::new())
    }
}

impl Connector for Client {
    fn connect(&self, card: &AgentCard) -> Result<Arc<dyn A2aApi>, A2aError> {
        let interface = self.select(card)?;
        if !is_bare_beside_https(interface, card) {
            return self.connect_to(interface);
        }
        let url = format!("https://{}", interface.url.trim());
        self.connect_to(&AgentInterface { url, ..interface.clone() })
    }
}

/// gRPC's `host:port` does not say whether to use TLS. If the card has HTTPS on that host, guessing
/// plaintext would give the caller's credentials away.
fn is_bare_beside_https(interface: &AgentInterface, card: &AgentCard) -> bool {
    let Ok(bare) = interface.url.trim().parse::<Authority>() else { return false };
    let mut urls = card.supported_interfaces.iter().filter_map(|it| it.url.parse::<Uri>().ok());
    interface.binding() == Some(Binding::Grpc)
        && urls.any(|url| {
            url.scheme() == Some(&Scheme::HTTPS)
                && url.host().is_some_and(|host| host.eq_ignore_ascii_case(bare.host()))
        })
}

/// How long calls may take. The time to connect is [`HttpClient`]'s setting.
///
/// A call's own `deadline` replaces the first two and also ends its stream; its `idle_timeout`
/// replaces the third. Nothing else limits how long a stream lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// For a call that does not wait for the agent's work. 60 seconds by default.
    pub unary: Duration,
    /// For a send that waits until its task ends or needs the caller. An hour by default.
    pub blocking_send: Duration,
    /// For a stream that brings no bytes, not even keep-alives. 10 minutes by default.
    ///
    /// On gRPC a quiet stream counts as active only every 340 seconds. A shorter limit ends a
    /// healthy quiet stream. Under a longer one, only a ping that is not answered ends it.
    pub stream_idle: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            unary: Duration::from_secs(60),
            blocking_send: Duration::from_hours(1),
            stream_idle: Duration::from_mins(10),
        }
    }
}

fn missing_feature(binding: Binding) -> String {
    format!("{binding} needs the `{}` feature of a2a-transport", feature_of(binding))
}

fn unusable(message: String) -> A2aError {
    not_sent(ErrorKind::UnsupportedOperation, message)
}

#[cfg(test)]
mod tests {
    use a2a_spec::Delivery;

    use super::*;

    fn card(bindings: &[Binding]) -> AgentCard {
        bindings.iter().fold(AgentCard::new("Probe", "An agent"), |card, binding| {
            card.with_interface(AgentInterface::new(*binding, "http://agent.invalid"))
        })
    }

    #[test]
    fn a_missing_feature_is_named() {
        let client = Client { is_compiled: |_| false, ..Client::default() };
        for (binding, feature) in
            [(Binding::JsonRpc, "`jsonrpc`"), (Binding::Rest, "`rest`"), (Binding::Grpc, "`grpc`")]
        {
            let error = client.connect(&card(&[binding])).map(drop).unwrap_err();
            assert_eq!(error.delivery(), Delivery::NotSent);
            assert!(error.message().contains(feature), "{error}");
        }
    }

    #[test]
    fn an_interface_whose_feature_is_missing_is_passed_over() {
        let client = Client { is_compiled: |it| it != Binding::Grpc, ..Client::default() };
        let card = card(&[Binding::Grpc, Binding::Rest]);
        assert_eq!(client.select(&card).unwrap().binding(), Some(Binding::Rest));
    }
}
