//! Works out the headers of a call from the card, the credentials and the provider.

use std::sync::Arc;

use a2a_spec::{
    A2aError, AgentCard, Delivery, ErrorKind, SecurityRequirement, SecurityScheme, redact,
};
use a2a_transport::net::{HttpClient, SentSecrets};
use http::header::{ACCEPT, COOKIE, Entry};
use http::{HeaderMap, HeaderName, HeaderValue};

use super::source::Source;
use super::{AuthProvider, Credentials};
use crate::login::secret_header;

/// How to authenticate to one agent.
pub(super) struct HeaderPlan {
    card: AgentCard,
    /// The card's requirements in order, each as its schemes or as why it cannot be met.
    alternatives: Vec<Result<Vec<Scheme>, Unmet>>,
    provider: Option<Arc<dyn AuthProvider>>,
    http: HttpClient,
}

struct Scheme {
    name: String,
    source: Arc<Source>,
    header: HeaderName,
    prefix: String,
    /// A second header, for the token without its prefix.
    bare_header: Option<HeaderName>,
    scopes: String,
}

#[derive(Clone)]
struct Unmet {
    reason: String,
    cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// A login server was down or busy, so the same call may work later.
    Outage,
    /// The entry in the credentials lacks a field.
    IncompleteEntry,
    Other,
}

/// The credentials that went into a call.
#[derive(Default)]
pub(super) struct Presented {
    pub(super) secrets: SentSecrets,
    /// The tokens from logins.
    pub(super) renewable: Vec<(Arc<Source>, HeaderValue)>,
}

impl HeaderPlan {
    /// `None` if calls to this agent need nothing.
    pub(super) fn new(
        card: &AgentCard,
        credentials: &Credentials,
        http: &HttpClient,
        provider: Option<Arc<dyn AuthProvider>>,
    ) -> Option<Self> {
        let declared =
            card.security_requirements.iter().filter(|_| !card.security_schemes.is_empty());
        let alternatives = Vec::from_iter(declared.map(|it| resolve(it, card, credentials, http)));
        (provider.is_some() || !alternatives.is_empty()).then(|| Self {
            card: card.clone(),
            alternatives,
            provider,
            http: http.clone(),
        })
    }

    /// Fails if the only way in is by an entry that lacks a field.
    pub(super) fn check(&self) -> Result<(), A2aError> {
        if self.provider.is_some() || self.alternatives.iter().any(Result::is_ok) {
            return Ok(());
        }
        let mut unmet = self.alternatives.iter().filter_map(|it| it.as_ref().err());
        match unmet.find(|unmet| unmet.cause == Cause::IncompleteEntry) {
            Some(unmet) => Err(self.refusal(ErrorKind::Unauthenticated, &unmet.reason)),
            None => Ok(()),
        }
    }

    /// Adds this call's credentials to `headers`.
    pub(super) async fn apply(&self, headers: &mut HeaderMap) -> Result<Presented, A2aError> {
        let brings_own = self.provider.is_some() || !SentSecrets::of(headers).is_empty();
        let provided = self.provided().await?;
        let (built_in, mut presented) = match self.first_met().await {
            Ok(met) => met,
            Err(_) if brings_own => Default::default(),
            Err(error) => return Err(error),
        };
        for addition in [provided, built_in] {
            merge(headers, &addition).map_err(|name| {
                let reason = format!("two sources give different values for the header `{name}`");
                self.refusal(ErrorKind::InvalidRequest, &reason)
            })?;
        }
        presented.secrets = SentSecrets::of(headers);
        Ok(presented)
    }

    pub(super) fn refusal(&self, kind: ErrorKind, reason: &str) -> A2aError {
        A2aError::new(kind, format!("cannot authenticate to `{}`: {reason}", self.card.name))
            .with_delivery(Delivery::NotSent)
    }

    async fn provided(&self) -> Result<HeaderMap, A2aError> {
        let mut headers = HeaderMap::new();
        if let Some(provider) = &self.provider {
            provider.headers(&self.card, &mut headers).await.map_err(|error| {
                let reason = format!("the provider failed: {}", redact(&error.to_string()));
                self.refusal(ErrorKind::Unauthenticated, &reason)
            })?;
            headers.values_mut().for_each(|value| value.set_sensitive(true));
        }
        Ok(headers)
    }

    async fn first_met(&self) -> Result<(HeaderMap, Presented), A2aError> {
        let mut failures = Vec::new();
        for alternative in &self.alternatives {
            match alternative {
                Ok(schemes) => match self.meet(schemes).await {
                    Ok(met) => return Ok(met),
                    Err(unmet) => failures.push(unmet),
                },
                Err(unmet) => failures.push(unmet.clone()),
            }
        }
        if failures.is_empty() {
            return Ok(Default::default());
        }
        let transient = failures.iter().any(|unmet| unmet.cause == Cause::Outage);
        let kind = if transient { ErrorKind::Unavailable } else { ErrorKind::Unauthenticated };
        let reasons = Vec::from_iter(failures.into_iter().map(|unmet| unmet.reason));
        Err(self.refusal(kind, &reasons.join("; ")))
    }

    async fn meet(&self, schemes: &[Scheme]) -> Result<(HeaderMap, Presented), Unmet> {
        let (mut headers, mut presented) = (HeaderMap::new(), Presented::default());
        for Scheme { name, source, header, prefix, bare_header, scopes } in schemes {
            let value = source.value(&self.http, prefix, scopes).await.map_err(|error| Unmet {
                reason: format!("scheme `{name}`: {error}"),
                cause: if error.is_transient() { Cause::Outage } else { Cause::Other },
            })?;
            if source.is_renewable() {
                presented.renewable.push((Arc::clone(source), value.clone()));
            }
            let accept = source.accept.clone().map(|accept| (ACCEPT, accept));
            let bare = bare_header.clone().and_then(|header| {
                let token = str::from_utf8(value.as_bytes()).ok()?.strip_prefix(prefix)?;
                Some((header, secret_header("", token)?))
            });
            let own = [(header.clone(), value)].into_iter().chain(bare).chain(accept);
            let own = HeaderMap::from_iter(own);
            merge(&mut headers, &own).map_err(|header| {
                Unmet::lasting(name, &format!("clashes with another over the header `{header}`"))
            })?;
        }
        Ok((headers, presented))
    }
}

impl Presented {
    /// Makes the next call log in again.
    pub(super) fn forget(&self) {
        self.renewable.iter().for_each(|(source, token)| source.forget(token));
    }
}

impl Unmet {
    fn lasting(scheme: &str, complaint: &str) -> Self {
        Self { reason: format!("scheme `{scheme}` {complaint}"), cause: Cause::Other }
    }
}

fn resolve(
    requirement: &SecurityRequirement,
    card: &AgentCard,
    credentials: &Credentials,
    http: &HttpClient,
) -> Result<Vec<Scheme>, Unmet> {
    let mut schemes = Vec::new();
    for (name, scopes) in &requirement.schemes {
        let unmet = |complaint| Unmet::lasting(name, complaint);
        match (card.security_schemes.get(name), credentials.source(&card.name, name)) {
            (None, _) => return Err(unmet("is required but not declared by the card")),
            (Some(SecurityScheme::MutualTls(_)), _) if http.tls().has_identity() => {}
            (Some(SecurityScheme::MutualTls(_)), _) => {
                return Err(unmet("needs a client certificate"));
            }
            (Some(_), None) => return Err(unmet("has no entry in the credentials")),
            (Some(_), Some(Err(problems))) => {
                let reason = problems.to_string().trim_end().into();
                return Err(Unmet { reason, cause: Cause::IncompleteEntry });
            }
            (Some(scheme), Some(Ok(source))) => {
                let (header, prefix) = source.placement(scheme).map_err(unmet)?;
                let bare_header = source.bare_header(scheme).filter(|bare| *bare != header);
                let (name, source, scopes) = (name.clone(), source.clone(), scopes.list.join(" "));
                schemes.push(Scheme { name, source, header, prefix, bare_header, scopes });
            }
        }
    }
    Ok(schemes)
}

/// Adds `addition` to `headers`, or names a header to which they give different values.
fn merge(headers: &mut HeaderMap, addition: &HeaderMap) -> Result<(), HeaderName> {
    for name in addition.keys() {
        let values = addition.get_all(name);
        let adds = match headers.entry(name) {
            Entry::Occupied(present) if present.iter().eq(&values) => false,
            // Cookies add up; they do not compete.
            Entry::Occupied(_) if name != COOKIE => return Err(name.clone()),
            Entry::Occupied(_) | Entry::Vacant(_) => true,
        };
        for value in values.iter().filter(|_| adds) {
            headers.append(name, value.clone());
        }
    }
    Ok(())
}
