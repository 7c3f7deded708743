//! The environment variables of openJiuwen's service.

use std::fmt::Display;
use std::num::NonZeroU32;
use std::str::FromStr;

use a2a_files::{Problem, Problems};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{HttpUrl, OtlpConfig, RateLimit, Seconds, ServiceConfig};

impl ServiceConfig {
    /// Lets the variables that `lookup` knows replace these settings. An empty one is unset.
    pub fn apply_env(&mut self, lookup: &dyn Fn(&str) -> Option<String>) -> Result<(), Problems> {
        let mut env = Env { lookup, problems: Problems::new() };
        env.set("APP_NAME", &mut self.name);
        env.set("REDIS_SESSION_TTL", &mut self.retention_seconds);
        env.set("HEARTBEAT_INTERVAL_SECONDS", &mut self.heartbeat.interval_seconds);
        env.set("HEARTBEAT_TIMEOUT_SECONDS", &mut self.heartbeat.timeout_seconds);

        let limits = &mut self.limits;
        env.set("MAX_CALL_DEPTH", &mut limits.max_call_depth);
        env.set("MAX_CONCURRENT_SUB_AGENTS", &mut limits.max_concurrent_sub_agents);
        env.set("MAX_PARALLEL_WORKFLOWS_PER_AGENT", &mut limits.max_parallel_workflows);
        env.set("SUB_AGENT_TIMEOUT_SECONDS", &mut limits.sub_agent_timeout_seconds);
        env.set("WORKFLOW_TIMEOUT_SECONDS", &mut limits.workflow_timeout_seconds);
        env.set("VERSATILE_ADAPTER_TIMEOUT", &mut limits.reconnect_timeout_seconds);
        if let Some(url) = env.get("VERSATILE_ADAPTER_URL") {
            self.remotes.insert("versatile_adapter".into(), url);
        }

        self.agent_id = env.get("DPA_AGENT_ID").or(self.agent_id.take());
        self.listen = env.listen().or(self.listen.take());
        self.store = env.store().map(Into::into).or(self.store.take());
        let rates = &mut self.rate_limit;
        rates.conversation = env.rate_limit("RATE_LIMIT", 1).or(rates.conversation);
        rates.agent = env.rate_limit("GLOBAL_RATE_LIMIT", 10).or(rates.agent);
        if cfg!(feature = "otlp") {
            self.otlp = env.otlp(self.otlp.take());
        }
        env.problems.or(())
    }
}

struct Env<'a> {
    lookup: &'a dyn Fn(&str) -> Option<String>,
    problems: Problems,
}

impl Env<'_> {
    fn listen(&mut self) -> Option<String> {
        let (host, port) = (self.text("FASTAPI_HOST"), self.get::<u16>("FASTAPI_PORT"));
        (host.is_some() || port.is_some())
            .then(|| authority(host.as_deref().unwrap_or("127.0.0.1"), port.unwrap_or(8090)))
    }

    /// With a runtime database, Redis was only its cache.
    fn store(&mut self) -> Option<String> {
        if !self.is_on("RUNTIME_DB_ENABLED") {
            return self.redis();
        }
        match self.text("RUNTIME_DB_TYPE") {
            Some(other) if !other.eq_ignore_ascii_case("sqlite") => {
                let message = format!("{other:?} is not supported: use sqlite, or Redis alone");
                self.refuse("RUNTIME_DB_TYPE", message);
                None
            }
            _ => self.text("RUNTIME_DB_SQLITE_PATH"),
        }
    }

    fn redis(&mut self) -> Option<String> {
        let (host, password) = (self.text("REDIS_HOST"), self.text("REDIS_PASSWORD"));
        let (port, db) = (self.get::<u16>("REDIS_PORT"), self.get::<u32>("REDIS_DB"));
        if host.is_none() && password.is_none() && port.is_none() && db.is_none() {
            return None;
        }
        let login = password.map_or_else(String::new, |password| {
            let key = self.text("AES_MASTER_KEY");
            let password = key.and_then(|key| decrypt(&key, &password)).unwrap_or(password);
            format!(":{}@", utf8_percent_encode(&password, NON_ALPHANUMERIC))
        });
        let address = authority(host.as_deref().unwrap_or("localhost"), port.unwrap_or(6379));
        Some(format!("redis://{login}{address}/{}", db.unwrap_or(0)))
    }

    /// Either variable turns the limit on. A missing or non-positive one takes its default.
    fn rate_limit(&mut self, prefix: &str, default_max: u32) -> Option<RateLimit> {
        let max = self.get::<i32>(&format!("{prefix}_MAX_REQUESTS"));
        let window = self.get::<f64>(&format!("{prefix}_WINDOW_SECONDS"));
        if max.is_none() && window.is_none() {
            return None;
        }
        let max = max.and_then(|max| NonZeroU32::new(max.try_into().ok()?));
        let window = window.and_then(|seconds| seconds.to_string().parse().ok());
        Some(RateLimit {
            max_requests: max.or(NonZeroU32::new(default_max))?,
            window_seconds: window.unwrap_or(Seconds::whole(10)),
        })
    }

    fn otlp(&mut self, configured: Option<OtlpConfig>) -> Option<OtlpConfig> {
        let mut otlp = match (self.get::<HttpUrl>("OTEL_EXPORTER_OTLP_ENDPOINT"), configured) {
            (Some(endpoint), Some(otlp)) => OtlpConfig { endpoint, ..otlp },
            (Some(endpoint), None) => OtlpConfig::new(endpoint),
            (None, configured) => configured?,
        };
        otlp.service_name = self.text("OTEL_SERVICE_NAME").or(otlp.service_name);
        let headers = self.text("OTEL_EXPORTER_OTLP_HEADERS").unwrap_or_default();
        for (name, value) in headers.split(',').filter_map(|pair| pair.split_once('=')) {
            let value = percent_encoding::percent_decode_str(value.trim()).decode_utf8_lossy();
            otlp.headers.insert(name.trim().into(), value.into_owned().into());
        }
        Some(otlp)
    }

    fn is_on(&mut self, name: &str) -> bool {
        match self.text(name).unwrap_or_default().to_ascii_lowercase().as_str() {
            "1" | "true" | "t" | "yes" | "y" | "on" => true,
            "" | "0" | "false" | "f" | "no" | "n" | "off" => false,
            _ => {
                self.refuse(name, "expected true or false");
                false
            }
        }
    }

    fn set<T: FromStr<Err: Display>>(&mut self, name: &str, setting: &mut T) {
        if let Some(value) = self.get(name) {
            *setting = value;
        }
    }

    fn get<T: FromStr<Err: Display>>(&mut self, name: &str) -> Option<T> {
        self.text(name)?.trim().parse().map_err(|error| self.refuse(name, error)).ok()
    }

    fn text(&self, name: &str) -> Option<String> {
        (self.lookup)(name).filter(|value| !value.trim().is_empty())
    }

    fn refuse(&mut self, name: &str, why: impl Display) {
        self.problems.push(Problem::new("bad_variable", format!("{name}: {why}")));
    }
}

fn authority(host: &str, port: u16) -> String {
    match host.trim() {
        ipv6 if ipv6.parse::<std::net::Ipv6Addr>().is_ok() => format!("[{ipv6}]:{port}"),
        host => format!("{host}:{port}"),
    }
}

/// Opens base64 of salt, nonce, AES-256-GCM ciphertext and tag, under a key derived with HKDF.
fn decrypt(master_key: &str, sealed: &str) -> Option<String> {
    use aws_lc_rs::{aead, hkdf};
    use base64::prelude::{BASE64_STANDARD, Engine};

    let master_key = BASE64_STANDARD.decode(master_key.trim()).ok()?;
    let mut sealed = BASE64_STANDARD.decode(sealed.trim()).ok()?;
    let (salt, rest) = sealed.split_first_chunk_mut::<16>()?;
    let (nonce, ciphertext) = rest.split_first_chunk_mut::<12>()?;
    let secret = hkdf::Salt::new(hkdf::HKDF_SHA256, salt).extract(&master_key);
    let key = secret.expand(&[b"database-url-salt"], &aead::AES_256_GCM).ok()?;
    let nonce = aead::Nonce::assume_unique_for_key(*nonce);
    let key = aead::LessSafeKey::new(key.into());
    let plain = key.open_in_place(nonce, aead::Aad::empty(), ciphertext).ok()?;
    String::from_utf8(plain.to_vec()).ok()
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn config(variables: &[(&str, &str)]) -> Result<ServiceConfig, Problems> {
        let mut config = ServiceConfig::default();
        let find = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        config.apply_env(&find).map(|()| config)
    }

    fn store(variables: &[(&str, &str)]) -> Option<String> {
        config(variables).unwrap().store.map(|store| store.expose_secret().to_owned())
    }

    #[test]
    fn redis_variables_select_redis() {
        assert_eq!(store(&[("REDIS_HOST", ""), ("REDIS_SESSION_TTL", "180")]), None);
        assert_eq!(store(&[("REDIS_PORT", "7000")]).unwrap(), "redis://localhost:7000/0");
        let all = [("REDIS_HOST", "::1"), ("REDIS_DB", "2"), ("REDIS_PASSWORD", "a@b/c")];
        assert_eq!(store(&all).unwrap(), "redis://:a%40b%2Fc@[::1]:6379/2");
    }

    #[test]
    fn a_sealed_password_is_opened_and_any_other_is_used_as_it_is() {
        let key = ("AES_MASTER_KEY", "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=");
        let sealed = (
            "REDIS_PASSWORD",
            "c3Nzc3Nzc3Nzc3Nzc3Nzc25ubm5ubm5ubm5ubpFMkCRu3mFh7tHUxSYON3DBnIRNzI5X",
        );
        assert_eq!(store(&[key, sealed]).unwrap(), "redis://:hunter2@localhost:6379/0");
        let plain = ("REDIS_PASSWORD", "plain");
        assert_eq!(store(&[key, plain]).unwrap(), "redis://:plain@localhost:6379/0");
    }

    #[test]
    fn only_sqlite_is_a_runtime_database() {
        let on = ("RUNTIME_DB_ENABLED", "True");
        let sqlite = [on, ("RUNTIME_DB_SQLITE_PATH", "state.db"), ("REDIS_HOST", "cache")];
        assert_eq!(store(&sqlite).unwrap(), "state.db");
        let refusal = config(&[on, ("RUNTIME_DB_TYPE", "gaussdb")]).unwrap_err().to_string();
        assert!(refusal.contains(r#"RUNTIME_DB_TYPE: "gaussdb" is not supported"#), "{refusal}");
    }

    #[test]
    fn rate_limits_are_off_until_a_variable_is_set() {
        let rates = config(&[("RATE_LIMIT_MAX_REQUESTS", "-1")]).unwrap().rate_limit;
        let default =
            RateLimit { max_requests: NonZeroU32::MIN, window_seconds: Seconds::whole(10) };
        assert_eq!((rates.conversation, rates.agent), (Some(default), None));
    }

    #[test]
    fn every_wrong_variable_is_named() {
        let wrong = [("FASTAPI_PORT", "http"), ("VERSATILE_ADAPTER_URL", "localhost:8091")];
        let problems = config(&wrong).unwrap_err().to_string();
        assert!(wrong.iter().all(|(name, _)| problems.contains(name)), "{problems}");
    }
}
