//! The `A2AT_*` variables.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use secrecy::SecretString;

use super::Model;
use crate::{Code, Error, Gate, Language, Templates};

/// What a `.env` file says about A2A-T. Unknown variables are ignored, and blank ones are unset.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// `A2AT_LANGUAGE`, if it is set.
    pub language: Option<Language>,
    /// `A2AT_PROMPT_RESOURCE_LOCAL_ROOT_DIR`, if `A2AT_PROMPT_SOURCE_TYPE` is `local_file`.
    pub template_root: Option<PathBuf>,
    /// `A2AT_INPUT_TEXT_MAX_CHARS`.
    pub gate: Gate,
    /// The `A2AT_LLM_*` variables.
    pub llm: LlmSettings,
}

impl Settings {
    /// Reads a `.env` file. It does not change the environment of the process.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let variables = a2a_files::Variables::read(path).map_err(|problems| {
            Error::because(Code::InfraConfigInvalid, problems.to_string().trim_end())
        })?;
        Variables(variables).settings(path.parent().unwrap_or(Path::new("")))
    }

    /// The templates that the settings choose, with their length limit.
    pub fn templates(&self) -> Result<Templates, Error> {
        let loaded = self.template_root.as_ref().map(Templates::load).transpose()?;
        Ok(loaded.unwrap_or_default().with_gate(self.gate))
    }
}

/// How to reach a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LlmSettings {
    /// `A2AT_LLM_PROVIDER`.
    pub provider: Option<String>,
    /// `A2AT_LLM_MODEL`.
    pub model: Option<String>,
    /// `A2AT_LLM_API_KEY`.
    pub api_key: Option<SecretString>,
    /// `A2AT_LLM_BASE_URL`.
    pub base_url: Option<String>,
    /// `A2AT_LLM_MAX_ATTEMPTS`.
    pub max_attempts: u32,
    /// `A2AT_LLM_TIMEOUT_SECONDS`, for each call. Ten minutes if unset.
    pub timeout: Duration,
    /// `A2AT_LLM_TEMPERATURE`.
    pub temperature: Option<f64>,
    /// `A2AT_LLM_MAX_TOKENS`.
    pub max_tokens: Option<u32>,
    /// `A2AT_LLM_REASONING_EFFORT`.
    pub reasoning_effort: Option<String>,
    /// Whether `A2AT_LLM_RESPONSE_FORMAT` is `json_schema` rather than `json_object`. Some
    /// servers then hold the model to the schema, which small models need.
    pub enforce_schema: bool,
    /// `A2AT_LLM_SSL_VERIFY`. It is for the host to apply, as the host builds the HTTP client.
    pub ssl_verify: bool,
    /// `A2AT_LLM_DETAIL_LOG_ENABLED`: whether to log questions and answers.
    pub detail_log: bool,
}

impl Default for LlmSettings {
    fn default() -> Self {
        Self {
            provider: None,
            model: None,
            api_key: None,
            base_url: None,
            max_attempts: Model::DEFAULT_MAX_ATTEMPTS,
            timeout: Duration::from_mins(10),
            temperature: None,
            max_tokens: None,
            reasoning_effort: None,
            enforce_schema: false,
            ssl_verify: true,
            detail_log: false,
        }
    }
}

struct Variables(a2a_files::Variables);

impl Variables {
    fn settings(&self, folder: &Path) -> Result<Settings, Error> {
        const ROOT: &str = "A2AT_PROMPT_RESOURCE_LOCAL_ROOT_DIR";
        let source =
            self.choice("A2AT_PROMPT_SOURCE_TYPE", &["packaged", "classpath", "local_file"])?;
        let template_root = match (source, self.text(ROOT)?) {
            (Some("local_file"), Some(root)) => Some(folder.join(root)),
            (Some("local_file"), None) => {
                return Err(self.invalid(ROOT, "is needed for local_file"));
            }
            _ => None,
        };
        // Upstream takes an unusable value for the default, and one file must serve both.
        let max_chars =
            self.parsed("A2AT_INPUT_TEXT_MAX_CHARS", "a whole number above 0", |&it| it > 0);
        let max_chars = max_chars.unwrap_or_else(|error| {
            tracing::warn!("{}; the default is used", error.message());
            None
        });
        Ok(Settings {
            language: self.parsed("A2AT_LANGUAGE", "en-US or zh-CN", |_| true)?,
            template_root,
            gate: Gate { max_chars: max_chars.unwrap_or(Gate::DEFAULT_MAX_CHARS) },
            llm: self.llm()?,
        })
    }

    fn llm(&self) -> Result<LlmSettings, Error> {
        let default = LlmSettings::default();
        let format = self.choice("A2AT_LLM_RESPONSE_FORMAT", &["json_object", "json_schema"])?;
        let efforts = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
        let attempts = self.parsed::<i64>("A2AT_LLM_MAX_ATTEMPTS", "a whole number", |_| true)?;
        let timeout = self
            .parsed("A2AT_LLM_TIMEOUT_SECONDS", "a number above 0", |&it| it > 0.0 && it < 1e9)?;
        Ok(LlmSettings {
            provider: self.text("A2AT_LLM_PROVIDER")?.map(str::to_owned),
            model: self.text("A2AT_LLM_MODEL")?.map(str::to_owned),
            api_key: self.text("A2AT_LLM_API_KEY")?.map(SecretString::from),
            base_url: self.text("A2AT_LLM_BASE_URL")?.map(str::to_owned),
            max_attempts: attempts
                .map_or(default.max_attempts, |attempts| attempts.clamp(1, 10) as u32),
            timeout: timeout.map_or(default.timeout, Duration::from_secs_f64),
            temperature: self.parsed("A2AT_LLM_TEMPERATURE", "a number from 0 to 2", |it| {
                (0.0..=2.0).contains(it)
            })?,
            max_tokens: self
                .parsed("A2AT_LLM_MAX_TOKENS", "a whole number above 0", |&it| it > 0)?,
            reasoning_effort: self
                .choice("A2AT_LLM_REASONING_EFFORT", &efforts)?
                .map(str::to_owned),
            enforce_schema: format == Some("json_schema"),
            ssl_verify: self.flag("A2AT_LLM_SSL_VERIFY")?.unwrap_or(default.ssl_verify),
            detail_log: self.flag("A2AT_LLM_DETAIL_LOG_ENABLED")?.unwrap_or(default.detail_log),
        })
    }

    fn text(&self, key: &str) -> Result<Option<&str>, Error> {
        let value = self.0.get(key).map_err(|problem| {
            Error::because(Code::InfraConfigInvalid, problem.to_string()).with_fact("key", key)
        })?;
        Ok(value.map(str::trim).filter(|value| !value.is_empty()))
    }

    fn parsed<T: FromStr>(
        &self,
        key: &str,
        wanted: &str,
        fits: fn(&T) -> bool,
    ) -> Result<Option<T>, Error> {
        let parse = |text: &str| {
            text.parse()
                .ok()
                .filter(fits)
                .ok_or_else(|| self.invalid(key, &format!("must be {wanted}")))
        };
        self.text(key)?.map(parse).transpose()
    }

    fn choice<'a>(&self, key: &str, options: &[&'a str]) -> Result<Option<&'a str>, Error> {
        let choose = |text| {
            let chosen = options.iter().copied().find(|option| a2a_files::same_word(option, text));
            chosen
                .ok_or_else(|| self.invalid(key, &format!("must be one of {}", options.join(", "))))
        };
        self.text(key)?.map(choose).transpose()
    }

    fn flag(&self, key: &str) -> Result<Option<bool>, Error> {
        let word = self.choice(key, &["true", "false", "yes", "no", "on", "off", "1", "0"])?;
        Ok(word.map(|word| matches!(word, "true" | "yes" | "on" | "1")))
    }

    fn invalid(&self, key: &str, reason: &str) -> Error {
        Error::new(Code::InfraConfigInvalid, self.0.problem(key, reason).to_string())
            .with_fact("key", key)
            .with_fact("reason", reason)
    }
}

pub(super) fn invalid(key: &str, reason: &str) -> Error {
    Error::new(Code::InfraConfigInvalid, format!("{key} {reason}"))
        .with_fact("key", key)
        .with_fact("reason", reason)
}
