//! An account at the orchestration center.

use std::fmt;
use std::time::Duration;

use a2a_transport::net::HttpClient;
use async_trait::async_trait;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, Uri};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::{BaseUrl, CenterAuth, InvalidSetting, bearer};
use crate::login::{self, JSON, TokenCache};
use crate::{BoxError, LoginError};

/// Logs in to the orchestration center on first use, and again when the token is about to expire
/// or is refused. The token goes to that center's workflow API and nowhere else.
///
/// The password is sent as it is, so it [needs TLS](a2a_transport::net::PlainHosts). Make one for
/// each center and share it.
pub struct AccountAuth {
    base: BaseUrl,
    login_url: Uri,
    body: SecretString,
    http: HttpClient,
    token: TokenCache,
}

impl AccountAuth {
    /// `http` should be the client that calls the center, so that both have one TLS policy.
    pub fn new(
        base: &BaseUrl,
        username: &str,
        password: &SecretString,
        http: HttpClient,
    ) -> Result<Self, InvalidSetting> {
        let password = password.expose_secret();
        if !(1..=64).contains(&username.chars().count()) {
            return Err(InvalidSetting("the center's user name must have 1 to 64 characters"));
        }
        if !(1..=256).contains(&password.chars().count()) {
            return Err(InvalidSetting("the center's password must have 1 to 256 characters"));
        }
        Ok(Self {
            base: base.clone(),
            login_url: base.join("/api/v1/auth/token")?,
            body: json!({"username": username, "password": password}).to_string().into(),
            http,
            token: TokenCache::new(),
        })
    }

    async fn log_in(&self) -> Result<(HeaderValue, Duration), LoginError> {
        let request = login::post(self.login_url.clone(), JSON, self.body.expose_secret());
        let reply = login::send(&self.http, request, MAX_REPLY_BYTES).await?;
        if !reply["token_type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("bearer")) {
            return Err(LoginError::BadReply("has a `token_type` other than Bearer"));
        }
        let token = reply["access_token"].as_str().and_then(|token| bearer(token).ok());
        let token = token.ok_or(LoginError::BadReply("has no well-formed `access_token`"))?;
        let seconds = reply["expires_in"].as_u64().filter(|seconds| *seconds > 0);
        let seconds = seconds.ok_or(LoginError::BadReply("has no positive whole `expires_in`"))?;
        Ok((token, login::usable_part(Duration::from_secs(seconds))))
    }
}

#[async_trait]
impl CenterAuth for AccountAuth {
    async fn headers(&self, url: &Uri) -> Result<HeaderMap, BoxError> {
        if !self.base.covers(WORKFLOW_API, url) {
            return Err(format!("the account is only for {}{WORKFLOW_API}", self.base).into());
        }
        let token = self.token.get(|| login::lease(self.log_in())).await.map_err(explain)?;
        Ok(HeaderMap::from_iter([(AUTHORIZATION, token)]))
    }

    async fn on_unauthorized(&self, url: &Uri, rejected: &HeaderMap) -> bool {
        let rejected = rejected.get(AUTHORIZATION);
        self.token.forget_if(|token| token.is_ok() && token.as_ref().ok() == rejected);
        self.base.covers(WORKFLOW_API, url)
    }
}

impl fmt::Debug for AccountAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AccountAuth").field("base", &self.base).finish_non_exhaustive()
    }
}

fn explain(error: LoginError) -> BoxError {
    let hint = match &error {
        LoginError::Status(status) if status.as_u16() == 401 => "wrong user name or password",
        LoginError::Status(status) if status.as_u16() == 403 => {
            "the account must first change its password in the web UI, or its role is not allowed"
        }
        _ => return error.into(),
    };
    format!("{error}: {hint}").into()
}

const WORKFLOW_API: &str = "/api/v1/orchestrate/";
const MAX_REPLY_BYTES: usize = 64 << 10;
