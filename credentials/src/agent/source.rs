//! Where the token of one agent's scheme comes from, and the header that carries it.

use std::time::Duration;

use a2a_spec::SecurityScheme;
use a2a_transport::net::HttpClient;
use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderName, HeaderValue, Method, Uri};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::LoginError;
use crate::login::{self, BEARER, FORM, TokenCache, secret_header};

/// One entry of the credentials file.
pub(super) struct Source {
    grant: Grant,
    /// `auth_header` and its prefix.
    header: Option<(HeaderName, String)>,
    pub(super) accept: Option<HeaderValue>,
    cache: TokenCache,
}

pub(super) enum Grant {
    Login(PasswordLogin),
    OAuth(ClientCredentials),
    Token(SecretString),
    ApiKey(SecretString),
}

impl Source {
    pub(super) fn new(
        grant: Grant,
        header: Option<(HeaderName, String)>,
        accept: Option<HeaderValue>,
    ) -> Self {
        Self { grant, header, accept, cache: TokenCache::new() }
    }

    /// The header for `scheme` and the text that goes before the token, or why there is none.
    pub(super) fn placement(
        &self,
        scheme: &SecurityScheme,
    ) -> Result<(HeaderName, String), &'static str> {
        match (&self.header, &self.grant, scheme) {
            (Some(header), ..) => Ok(header.clone()),
            (None, Grant::ApiKey(_) | Grant::Token(_), SecurityScheme::ApiKey(key)) => {
                match key.location.to_ascii_lowercase().as_str() {
                    "header" | "" => match key.name.parse() {
                        Ok(name) => Ok((name, String::new())),
                        Err(_) => Err("has no valid header name in the card"),
                    },
                    "cookie" => Ok((COOKIE, format!("{}=", key.name))),
                    _ => Err("wants the key in the URL, where keys are never put"),
                }
            }
            (None, Grant::Token(_), SecurityScheme::Http(http))
                if !http.scheme.is_empty() && !http.scheme.eq_ignore_ascii_case("bearer") =>
            {
                Ok((AUTHORIZATION, format!("{} ", http.scheme)))
            }
            (None, ..) => Ok((AUTHORIZATION, BEARER.into())),
        }
    }

    /// Where else the token of a login goes. For an API key scheme, upstream's Java engine sends it
    /// as a bearer token and its Python engine in the scheme's header, and agents rely on each.
    pub(super) fn bare_header(&self, scheme: &SecurityScheme) -> Option<HeaderName> {
        match (&self.header, &self.grant, scheme) {
            (None, Grant::Login(_), SecurityScheme::ApiKey(key))
                if key.location.eq_ignore_ascii_case("header") =>
            {
                key.name.parse().ok()
            }
            _ => None,
        }
    }

    /// The header's value, after a login if one is due.
    pub(super) async fn value(
        &self,
        http: &HttpClient,
        prefix: &str,
        scopes: &str,
    ) -> Result<HeaderValue, LoginError> {
        match &self.grant {
            Grant::Token(token) | Grant::ApiKey(token) => header(prefix, token.expose_secret()),
            Grant::Login(grant) => self.cache.get(|| login::lease(grant.run(http, prefix))).await,
            Grant::OAuth(grant) => {
                self.cache.get(|| login::lease(grant.run(http, prefix, scopes))).await
            }
        }
    }

    /// Whether another login may give another token.
    pub(super) fn is_renewable(&self) -> bool {
        matches!(self.grant, Grant::Login(_) | Grant::OAuth(_))
    }

    /// Drops the token, unless another call has replaced it already.
    pub(super) fn forget(&self, rejected: &HeaderValue) {
        self.cache.forget_if(|token| token.as_ref().is_ok_and(|token| token == rejected));
    }
}

/// A login of the server's own design.
pub(super) struct PasswordLogin {
    pub(super) url: Uri,
    pub(super) method: Method,
    pub(super) content_type: HeaderValue,
    pub(super) body: SecretString,
    pub(super) token_field: String,
    pub(super) lifetime: Duration,
}

impl PasswordLogin {
    async fn run(&self, http: &HttpClient, prefix: &str) -> Granted {
        let (method, url) = (self.method.clone(), self.url.clone());
        let request =
            login::request(method, url, self.content_type.clone(), self.body.expose_secret());
        let reply = login::send(http, request, MAX_REPLY_BYTES).await?;
        let configured = self.token_field.split('.').fold(&reply, |value, key| &value[key]);
        let token = text(configured)
            .or_else(|| FALLBACK_TOKEN_FIELDS.iter().find_map(|key| text(&reply[key])))
            .ok_or(LoginError::BadReply("holds no token; check `token_field`"))?;
        Ok((header(prefix, &token)?, self.lifetime.saturating_sub(RENEW_EARLY)))
    }
}

/// The OAuth 2.0 client credentials grant.
pub(super) struct ClientCredentials {
    pub(super) url: Uri,
    pub(super) authorization: Option<HeaderValue>,
    pub(super) form: SecretString,
    /// In place of the scopes that the card asks for.
    pub(super) scope: Option<String>,
    /// For a reply that states none.
    pub(super) lifetime: Duration,
}

impl ClientCredentials {
    async fn run(&self, http: &HttpClient, prefix: &str, scopes: &str) -> Granted {
        let mut form = self.form.expose_secret().to_owned();
        let scope = self.scope.as_deref().unwrap_or(scopes);
        if !scope.is_empty() {
            form.push_str("&scope=");
            form.extend(form_urlencoded::byte_serialize(scope.as_bytes()));
        }
        let mut request = login::post(self.url.clone(), FORM, &form);
        request.headers_mut().extend(self.authorization.clone().map(|it| (AUTHORIZATION, it)));
        let reply = login::send(http, request, MAX_REPLY_BYTES).await?;
        if text(&reply["token_type"]).is_some_and(|kind| !kind.eq_ignore_ascii_case("bearer")) {
            return Err(LoginError::BadReply("holds a token that is not a bearer token"));
        }
        let token = text(&reply["access_token"]).ok_or(LoginError::BadReply("holds no token"))?;
        let seconds = text(&reply["expires_in"]).and_then(|it| it.parse::<f64>().ok());
        let lifetime = seconds.map_or(self.lifetime, |it| Duration::from_secs(it as u64));
        Ok((header(prefix, &token)?, login::usable_part(lifetime)))
    }
}

type Granted = Result<(HeaderValue, Duration), LoginError>;

fn header(prefix: &str, token: &str) -> Result<HeaderValue, LoginError> {
    secret_header(prefix, token).ok_or(LoginError::BadReply("holds a token unfit for a header"))
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.trim().into()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

const FALLBACK_TOKEN_FIELDS: [&str; 4] =
    ["accessSession", "access_session", "access_token", "token"];
const RENEW_EARLY: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 1 << 20;
