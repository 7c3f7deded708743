//! The fields of one scheme in the credentials file.

use std::str::FromStr;
use std::time::Duration;

use a2a_files::{Problems, near_miss, same_word};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderName, HeaderValue, Method, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::SecretString;
use url::Url;

use super::schema::FIELDS;
use super::source::{ClientCredentials, Grant, PasswordLogin, Source};
use crate::login::{self, FORM, JSON, secret_header};
use crate::tree::Tree;

/// Reads an entry. An empty one configures nothing.
pub(super) fn read(fields: &Tree<'_>) -> Result<Option<Source>, Problems> {
    if fields.members()?.is_empty() {
        return Ok(None);
    }
    refuse_misspelt_keys(fields, &FIELDS.map(|(name, _)| name))?;
    let entry = Entry(fields);
    let kinds = ["login_url", "token_url", "token", "api_key"];
    let grant = match Vec::from_iter(kinds.into_iter().filter(|key| entry.has(key)))[..] {
        ["login_url"] => Grant::Login(entry.password_login()?),
        ["token_url"] => Grant::OAuth(entry.client_credentials()?),
        ["token"] => Grant::Token(entry.fixed("token")?),
        ["api_key"] => Grant::ApiKey(entry.fixed("api_key")?),
        ref given => {
            let complaint = "needs exactly one of `login_url`, `token_url`, `token` and `api_key`";
            let code = if given.is_empty() { INCOMPLETE } else { "conflicting_keys" };
            return Err(fields.problem(code, complaint));
        }
    };
    let header: Option<HeaderName> = entry.parse("auth_header", "a header name")?;
    let prefix = entry.text("auth_header_prefix")?.unwrap_or_default();
    entry.parse::<HeaderValue>("auth_header_prefix", "text that a header can hold")?;
    let accept = entry.parse("accept_header", "text that a header can hold")?;
    Ok(Some(Source::new(grant, header.map(|name| (name, prefix.into())), accept)))
}

/// Unknown keys are ignored, unless one looks like a known key that is absent.
pub(super) fn refuse_misspelt_keys(object: &Tree<'_>, known: &[&str]) -> Result<(), Problems> {
    for (name, value) in object.members()?.into_iter().filter(|(name, _)| !known.contains(name)) {
        let absent = known.iter().copied().filter(|key| object.get(key).is_none());
        if let Some(meant) = near_miss(name, absent) {
            return Err(value.problem("misspelt_key", &format!("is not a key; write `{meant}`")));
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Entry<'t, 'a>(&'t Tree<'a>);

impl<'t> Entry<'t, '_> {
    fn password_login(self) -> Result<PasswordLogin, Problems> {
        let method = self.text("method")?.unwrap_or("POST").trim().to_ascii_uppercase();
        let content_type = self.parse("content_type", "a media type")?;
        let content_type = content_type.unwrap_or(HeaderValue::from_static(JSON));
        let media_type = content_type.to_str().unwrap_or_default().split(';').next();
        let as_form = media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case(FORM));
        Ok(PasswordLogin {
            url: self.url("login_url")?,
            method: Method::from_str(&method).map_err(|_| self.invalid("method", "a method"))?,
            body: self.login_body(as_form)?,
            content_type,
            token_field: self.text("token_field")?.unwrap_or("accessSession").into(),
            lifetime: self.lifetime()?,
        })
    }

    fn login_body(self, as_form: bool) -> Result<SecretString, Problems> {
        let mut fields = self.0.get("request_fields").map_or(Ok(Vec::new()), Tree::members)?;
        if fields.is_empty() {
            for (key, name) in [("username", "username_field"), ("password", "password_field")] {
                self.required(key)?;
                let name = self.text(name)?.unwrap_or(key);
                fields.extend(self.0.get(key).map(|value| (name, value)));
            }
            if !as_form {
                // YAML reads `password: 123456` as a number; it is still text.
                let quoted = fields.iter().map(|(name, value)| {
                    (*name, serde_json::Value::from(value.text().unwrap_or_default()).to_string())
                });
                return Ok(login::json_object(quoted));
            }
        }
        if !as_form {
            return Ok(login::json_object(
                fields.iter().map(|(name, value)| (*name, value.json())),
            ));
        }
        let mut form = form_urlencoded::Serializer::new(String::new());
        for (name, value) in fields {
            form.append_pair(name, &value.text().map_or_else(|_| value.json(), str::to_owned));
        }
        Ok(form.finish().into())
    }

    fn client_credentials(self) -> Result<ClientCredentials, Problems> {
        let (id, secret) = (self.required("client_id")?, self.required("client_secret")?);
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        if let Some(audience) = self.text("audience")? {
            form.append_pair("audience", audience);
        }
        let authorization = match self.text("client_auth")?.unwrap_or("basic") {
            word if same_word(word, "basic") => {
                let [id, secret] = [id, secret].map(|text| utf8_percent_encode(text, IN_BASIC));
                secret_header("Basic ", &BASE64_STANDARD.encode(format!("{id}:{secret}")))
            }
            word if same_word(word, "body") => {
                form.append_pair("client_id", id).append_pair("client_secret", secret);
                None
            }
            _ => return Err(self.invalid("client_auth", "`basic` or `body`")),
        };
        Ok(ClientCredentials {
            url: self.url("token_url")?,
            authorization,
            form: form.finish().into(),
            scope: self.text("scope")?.map(Into::into),
            lifetime: self.lifetime()?,
        })
    }

    fn fixed(self, key: &str) -> Result<SecretString, Problems> {
        self.parse::<HeaderValue>(key, "text that a header can hold")?;
        Ok(self.required(key)?.trim().into())
    }

    fn url(self, key: &str) -> Result<Uri, Problems> {
        let url = Url::parse(self.required(key)?).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https") && !url.authority().contains('@')
        });
        url.and_then(|url| url.as_str().parse().ok())
            .ok_or_else(|| self.invalid(key, "an http(s) URL without a user name"))
    }

    fn lifetime(self) -> Result<Duration, Problems> {
        const EXPECTED: &str = "a number of seconds";
        let Some(seconds) = self.parse::<f64>("token_ttl", EXPECTED)? else {
            return Ok(DEFAULT_LIFETIME);
        };
        Duration::try_from_secs_f64(seconds.clamp(0.0, u32::MAX.into()))
            .map_err(|_| self.invalid("token_ttl", EXPECTED))
    }

    fn parse<T: FromStr>(self, key: &str, expected: &str) -> Result<Option<T>, Problems> {
        let parse = |text: &str| text.trim().parse().map_err(|_| self.invalid(key, expected));
        self.text(key)?.map(parse).transpose()
    }

    fn required(self, key: &str) -> Result<&'t str, Problems> {
        self.text(key)?.ok_or_else(|| self.0.problem(INCOMPLETE, &format!("needs `{key}`")))
    }

    fn has(self, key: &str) -> bool {
        !matches!(self.text(key), Ok(None))
    }

    /// The field's text, unless it is absent, null or blank.
    fn text(self, key: &str) -> Result<Option<&'t str>, Problems> {
        Ok(self.0.get(key).map(Tree::text).transpose()?.filter(|text| !text.trim().is_empty()))
    }

    fn invalid(self, key: &str, expected: &str) -> Problems {
        self.0.get(key).unwrap_or(self.0).problem("bad_value", &format!("must be {expected}"))
    }
}

/// RFC 6749 has both form-encoded first. Some servers then take `+` for itself and some decode
/// nothing, so a space is `%20` and no more is escaped than must be.
const IN_BASIC: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'*');

/// The code of the problem with an entry that lacks a field.
pub(super) const INCOMPLETE: &str = "missing_key";
const DEFAULT_LIFETIME: Duration = Duration::from_hours(1);
