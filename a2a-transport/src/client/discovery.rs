//! Finding an agent's card, and keeping it for as long as its server allows.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use a2a_spec::{A2aError, AgentCard, CallContext, ErrorKind};
use bytes::Bytes;
use http::header::{
    ACCEPT, AGE, CACHE_CONTROL, DATE, ETAG, EXPIRES, IF_MODIFIED_SINCE, IF_NONE_MATCH,
    LAST_MODIFIED,
};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use parking_lot::Mutex;
use url::{Position, Url};

use super::{http_url, invalid_reply, unsendable};
use crate::net::HttpClient;
use crate::{CARD_PATH, MAX_MESSAGE_BYTES, OLD_CARD_PATH, failure};

/// Fetches cards, of A2A 1.0 or 0.3, and caches them by the rules of HTTP.
///
/// Clones share the cache, which holds up to 1,024 cards of up to 256 KiB.
#[derive(Clone, Debug, Default)]
pub struct CardResolver {
    http: HttpClient,
    cache: Arc<Mutex<HashMap<Url, Cached>>>,
}

impl CardResolver {
    /// A resolver with an empty cache.
    pub fn new(http: HttpClient) -> Self {
        Self { http, cache: Arc::default() }
    }

    /// The card at `url`: an origin, an agent's base URL, or the address of the card itself.
    pub async fn resolve(&self, url: &str) -> Result<AgentCard, A2aError> {
        self.resolve_with(url, CallContext::new()).await
    }

    /// The same within the deadline of `call`, 30 seconds by default. With headers, which may
    /// change the answer, the cache is not used.
    pub async fn resolve_with(&self, url: &str, call: CallContext) -> Result<AgentCard, A2aError> {
        let url = http_url(url)?;
        let uses_cache = call.headers.is_empty();
        let cached = if uses_cache { self.cache.lock().get(&url).cloned() } else { None };
        if let Some(cached) = cached.as_ref().filter(|it| Instant::now() < it.fresh_until) {
            return parse(&cached.json);
        }

        let deadline = call.deadline.unwrap_or_else(|| Instant::now() + TIMEOUT);
        let places = places(&url);
        for place in &places {
            let stale = cached.as_ref().filter(|cached| cached.place == *place);
            let (head, body) = self.get(place, &call.headers, stale, deadline).await?.into_parts();
            let (json, mut headers) = match (head.status, stale) {
                (StatusCode::NOT_MODIFIED, Some(stale)) => {
                    (stale.json.clone(), stale.headers.clone())
                }
                (StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED, _) => continue,
                (status, _) if status.is_success() => (body, HeaderMap::new()),
                _ => return Err(failure::from_http(&head, &body)),
            };
            let card = parse(&json)?;
            if uses_cache {
                headers.remove(AGE);
                headers.extend(head.headers);
                self.keep(url, place.clone(), json, headers);
            }
            return Ok(card);
        }
        let tried = Vec::from_iter(places.iter().map(|place| &place[..Position::AfterPath]));
        let message = format!("there is no agent card at {}", tried.join(" or "));
        Err(A2aError::new(ErrorKind::MethodNotFound, message))
    }

    async fn get(
        &self,
        place: &Url,
        headers: &HeaderMap,
        stale: Option<&Cached>,
        deadline: Instant,
    ) -> Result<Response<Bytes>, A2aError> {
        let mut request =
            http::Request::get(place.as_str()).body(Bytes::new()).map_err(unsendable)?;
        request.headers_mut().clone_from(headers);
        request.headers_mut().entry(ACCEPT).or_insert(HeaderValue::from_static("application/json"));
        for (validator, condition) in [(ETAG, IF_NONE_MATCH), (LAST_MODIFIED, IF_MODIFIED_SINCE)] {
            if let Some(value) = stale.and_then(|stale| stale.headers.get(validator)) {
                request.headers_mut().insert(condition, value.clone());
            }
        }
        self.http.fetch(request, MAX_MESSAGE_BYTES, Some(deadline)).await
    }

    fn keep(&self, url: Url, place: Url, json: Bytes, headers: HeaderMap) {
        let mut cache = self.cache.lock();
        cache.remove(&url);
        let Some(fresh_for) = freshness(&headers).filter(|_| json.len() <= MAX_CACHED_BYTES) else {
            return;
        };
        if cache.len() >= MAX_CACHED_CARDS
            && let Some(stalest) = cache.iter().min_by_key(|(_, cached)| cached.fresh_until)
        {
            let stalest = stalest.0.clone();
            cache.remove(&stalest);
        }
        let fresh_until = Instant::now() + fresh_for.min(MAX_FRESHNESS);
        cache.insert(url, Cached { place, json, headers, fresh_until });
    }
}

#[derive(Clone, Debug)]
struct Cached {
    place: Url,
    json: Bytes,
    headers: HeaderMap,
    fresh_until: Instant,
}

/// Where the card may be. The origin's own card is not among them: it could be another agent's.
fn places(url: &Url) -> Vec<Url> {
    let at = |base: &str, path: &str| {
        let mut place = url.clone();
        place.set_path(&format!("{base}{path}"));
        place
    };
    let path = url.path().trim_end_matches('/');
    match path.strip_suffix(CARD_PATH).unwrap_or(path) {
        base if base.len() < path.len() || base.is_empty() => {
            vec![at(base, CARD_PATH), at(base, OLD_CARD_PATH)]
        }
        file if file.ends_with(".json") => vec![at(file, "")],
        base => vec![at(base, CARD_PATH), at(base, OLD_CARD_PATH), url.clone()],
    }
}

fn parse(json: &[u8]) -> Result<AgentCard, A2aError> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let card: AgentCard = serde_json::from_slice(json)
        .map_err(|error| invalid_reply(format_args!("the card cannot be read: {error}")))?;
    if card.name.is_empty() && card.supported_interfaces.is_empty() {
        return Err(invalid_reply("the card has neither a name nor an interface"));
    }
    Ok(card)
}

/// How long a response may be used without asking again (RFC 9111); `None` if it may not be kept.
fn freshness(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name).and_then(|value: &HeaderValue| value.to_str().ok());
    let seconds = |text: &str| text.trim_matches('"').parse().ok().map(Duration::from_secs);
    let date = |name| httpdate::parse_http_date(text(name)?).ok();

    let lists = headers.get_all(CACHE_CONTROL).iter().filter_map(|value| value.to_str().ok());
    let directives = lists.flat_map(|list| list.split(','));
    let directives = Vec::from_iter(directives.map(|it| it.trim().to_ascii_lowercase()));
    if directives.iter().any(|directive| directive == "no-store") {
        return None;
    }
    if directives.iter().any(|directive| directive == "no-cache") {
        return Some(Duration::ZERO);
    }
    let max_age = directives.iter().find_map(|it| seconds(it.strip_prefix("max-age=")?));
    let expiry = || date(EXPIRES)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).ok();
    let age = text(AGE).and_then(seconds).unwrap_or_default();
    Some(max_age.or_else(expiry).unwrap_or_default().saturating_sub(age))
}

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_CACHED_CARDS: usize = 1024;
const MAX_CACHED_BYTES: usize = 256 << 10;
const MAX_FRESHNESS: Duration = Duration::from_hours(24);
