//! Text and JSON made from Jinja templates.

use std::sync::LazyLock;

use a2a_files::{Problem, Problems};
use a2a_spec::{Json, Metadata, Text};
use indexmap::IndexMap;
use minijinja::value::ValueKind;
use minijinja::{Environment, UndefinedBehavior, Value};
use workflow_engine::CallbackError;

use super::expression::{unknown_variable, with_stack};
use super::template_value::{from_json, to_json};
use super::variables::{Facts, Scope};

/// A template for text. What it inserts is never itself read as a template.
#[derive(Debug)]
pub(super) struct Template {
    environment: Box<Environment<'static>>,
    variables: Vec<&'static str>,
}

impl Template {
    pub(super) fn compile(source: &str, scope: Scope) -> Result<Self, Problems> {
        let bad = |message| Problem::new("bad_template", message);
        if source.len() > MAX_BYTES {
            return Err(bad(format!("the template is longer than {MAX_BYTES} bytes")).into());
        }
        let stack = (2 << 20) + source.len() * STACK_PER_BYTE;
        with_stack(stack, || Self::parse(source, scope)).map_err(bad)?
    }

    fn parse(source: &str, scope: Scope) -> Result<Self, Problems> {
        let bad =
            |error| Problem::new("bad_template", format!("invalid template: {}", cause(&error)));
        let mut environment = Box::new(ENVIRONMENT.clone());
        environment.add_template_owned(NAME, source.to_owned()).map_err(bad)?;
        let template = environment.get_template(NAME).map_err(bad)?;
        let mut named = Vec::from_iter(template.undeclared_variables(false));
        named.retain(|name| environment.globals().all(|(global, _)| global != name));
        named.sort_unstable();
        let variables: Vec<_> =
            scope.variables().filter(|name| named.iter().any(|n| n == name)).collect();
        let unknown = named.iter().filter(|name| !variables.contains(&name.as_str()));
        let problems: Problems = unknown.map(|name| unknown_variable(name, scope)).collect();
        problems.or(Self { environment, variables })
    }

    pub(super) fn render(&self, facts: Facts<'_>) -> Result<String, CallbackError> {
        let value = |&name| facts.get(name).map(|json| (name, from_json(&json)));
        let values: Result<Vec<_>, _> = self.variables.iter().map(value).collect();
        let context = Value::from_pairs(values.map_err(failed)?);
        let rendered = self.environment.get_template(NAME).and_then(|it| it.render(context));
        rendered.map_err(|error| failed(cause(&error)))
    }
}

/// JSON in which every string is a template. A string that is one `{{ expression }}` and nothing
/// else becomes that expression's value, whatever its type.
#[derive(Debug)]
pub(super) enum JsonTemplate {
    Fixed(Json),
    Text(Template),
    /// Renders JSON text.
    Value(Template),
    List(Vec<Self>),
    Object(IndexMap<Text, Self>),
}

impl JsonTemplate {
    pub(super) fn compile(json: &Json, scope: Scope) -> Result<Self, Problems> {
        if !["{{", "{%", "{#"].iter().any(|opening| json.get().contains(opening)) {
            return Ok(Self::Fixed(json.clone()));
        }
        if let Some(source) = json.as_string() {
            let text = Template::compile(&source, scope)?;
            let Some(expression) = lone_expression(&source) else { return Ok(Self::Text(text)) };
            let as_json = format!("{{{{ ({expression}) | tojson }}}}");
            return Template::compile(&as_json, scope).map(Self::Value);
        }
        let mut problems = Problems::new();
        let mut inner =
            |json: &Json| Self::compile(json, scope).map_err(|found| problems.append(found)).ok();
        let compiled = match json.decode::<Vec<Json>>() {
            Ok(items) => Self::List(items.iter().filter_map(inner).collect()),
            Err(_) => {
                let members: Metadata = json.decode().unwrap_or_default();
                let members =
                    members.iter().filter_map(|(key, value)| Some((key.clone(), inner(value)?)));
                Self::Object(members.collect())
            }
        };
        problems.or(compiled)
    }

    pub(super) fn render(&self, facts: Facts<'_>) -> Result<Json, CallbackError> {
        match self {
            Self::Fixed(json) => Ok(json.clone()),
            Self::Text(template) => Ok(Json::string(&template.render(facts)?)),
            Self::Value(template) => Json::from_text(&template.render(facts)?).map_err(failed),
            Self::List(items) => {
                let items = items.iter().map(|item| item.render(facts));
                Json::encode(&items.collect::<Result<Vec<_>, _>>()?).map_err(failed)
            }
            Self::Object(members) => {
                let members = members.iter().map(|(key, value)| Ok((key, value.render(facts)?)));
                Json::encode(&members.collect::<Result<Metadata, CallbackError>>()?).map_err(failed)
            }
        }
    }
}

fn lone_expression(source: &str) -> Option<&str> {
    let inner = source.trim().strip_prefix("{{")?.strip_suffix("}}")?;
    let inner = inner.strip_prefix('-').unwrap_or(inner);
    let inner = inner.strip_suffix('-').unwrap_or(inner);
    (!inner.contains("{{")).then_some(inner)
}

fn cause(error: &minijinja::Error) -> String {
    let line = error.template_source().zip(error.line());
    let line = line.and_then(|(source, line)| source.lines().nth(line.checked_sub(1)?));
    let place = line.map(|line| format!(", in `{}`", line.trim())).unwrap_or_default();
    let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    format!("{}{detail}{place}", error.kind())
}

fn failed(cause: impl std::fmt::Display) -> CallbackError {
    CallbackError::business("policy.template_failed", format!("a template failed: {cause}"))
}

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    // A missing value may be tested for, but a message is never sent with a hole in it.
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_debug(true);
    environment.set_fuel(Some(FUEL));
    // The built-in one escapes for HTML and loses key order and number spelling.
    environment.add_filter("tojson", |value: &Value| to_json(value, 0));
    environment.set_formatter(|output, state, value| match value.kind() {
        ValueKind::String | ValueKind::Number => minijinja::escape_formatter(output, state, value),
        _ => minijinja::escape_formatter(output, state, &Value::from(to_json(value, 0)?)),
    });
    environment
});

const NAME: &str = "template";
/// MiniJinja counts columns in 16 bits, and overflows on an error at the last.
const MAX_BYTES: usize = 65_000;
/// MiniJinja bounds nested brackets, but recurses freely on chains such as `1+1+1` or `---1`.
const STACK_PER_BYTE: usize = 8 << 10;
/// About as many instructions, or 64 bytes of memory for each.
const FUEL: u64 = 2_000_000;
