//! Conditions in the Common Expression Language.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::thread;

use a2a_files::{Problem, Problems};
use cel::{Context, Env, RuntimeOptions, Value};
use workflow_engine::CallbackError;

use super::variables::{Facts, Scope};

/// A CEL expression that is true or false.
#[derive(Debug)]
pub(super) struct Expression {
    source: String,
    parsed: cel::parser::Expression,
    variables: Vec<&'static str>,
}

impl Expression {
    pub(super) fn compile(source: &str, scope: Scope) -> Result<Self, Problems> {
        let bad = |message: String| Problem::new("bad_expression", message);
        if source.len() > MAX_BYTES {
            let problem = bad(format!("the expression is longer than {MAX_BYTES} bytes"));
            return Err(problem.with_fix("split it over several rules with `when`").into());
        }
        let parsed = parse(source).map_err(|cause| {
            bad(cause).with_fix("write it as in `data.fault == true && text.contains('down')`")
        })?;

        let references = parsed.references();
        let (mut named, mut called) = (references.variables(), references.functions());
        named.sort_unstable();
        called.sort_unstable();
        let variables: Vec<_> = scope.variables().filter(|name| named.contains(name)).collect();
        let unknown =
            named.iter().filter(|name| !variables.contains(name) && !TYPES.contains(name));
        let mut problems: Problems = unknown.map(|name| unknown_variable(name, scope)).collect();
        let is_known = |name: &str| {
            !name.starts_with(char::is_alphabetic) || ENVIRONMENT.function(name).is_some()
        };
        for name in called.into_iter().filter(|name| !is_known(name)) {
            problems.push(bad(format!("there is no function `{name}`")).suggesting(name, COMMON));
        }
        problems.or(Self { source: source.trim().into(), parsed, variables })
    }

    /// An expression that cannot be worked out is a failure, never false.
    pub(super) fn holds(&self, facts: Facts<'_>) -> Result<bool, CallbackError> {
        let failed = |cause: &dyn std::fmt::Display| {
            let cause: String = cause.to_string().chars().take(MAX_CAUSE).collect();
            CallbackError::business(
                "policy.expression_failed",
                format!("`{}`: {cause}", self.source),
            )
        };
        let mut context = Context::with_env(Arc::clone(&ENVIRONMENT));
        for &name in &self.variables {
            let value = facts.get(name).and_then(|json| serde_json::from_str(json.get()));
            context.add_variable_from_value(name, to_cel(value.map_err(|error| failed(&error))?));
        }
        match context.resolve(&self.parsed).map_err(|error| failed(&error))? {
            Value::Bool(holds) => Ok(holds),
            other => {
                Err(failed(&format_args!("its value is a {}, not true or false", other.type_of())))
            }
        }
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }
}

/// The generated parser takes so much stack for each level that it needs a thread of its own.
fn parse(source: &str) -> Result<cel::parser::Expression, String> {
    let parse = || {
        ENVIRONMENT.parser().max_recursion_depth(MAX_NESTING).parse(source).map_err(|errors| {
            let first = errors.errors.first().map(|error| (error.pos.1, error.msg.as_str()));
            let (column, cause) = first.unwrap_or_default();
            format!("invalid CEL at column {column}: {cause}")
        })
    };
    with_stack(PARSER_STACK, parse)?
}

/// Runs a parser on a thread with a stack of `bytes`.
pub(super) fn with_stack<T: Send>(
    bytes: usize,
    parse: impl FnOnce() -> T + Send,
) -> Result<T, String> {
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(bytes).spawn_scoped(scope, parse);
        let parser = parser.map_err(|error| format!("cannot start the parser: {error}"))?;
        parser.join().map_err(|_| "the parser cannot read it".into())
    })
}

pub(super) fn unknown_variable(name: &str, scope: Scope) -> Problem {
    Problem::new("unknown_variable", format!("there is no variable `{name}` here"))
        .suggesting(name, scope.variables())
}

/// CEL's own conversion makes positive numbers unsigned, which cannot be added to a plain `1`.
fn to_cel(json: serde_json::Value) -> Value {
    match json {
        serde_json::Value::Null => Value::Null,
        serde_json::Value::Bool(truth) => truth.into(),
        serde_json::Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => whole.into(),
            (_, Some(large)) => large.into(),
            _ => number.as_f64().unwrap_or(f64::NAN).into(),
        },
        serde_json::Value::String(text) => text.into(),
        serde_json::Value::Array(items) => Vec::from_iter(items.into_iter().map(to_cel)).into(),
        serde_json::Value::Object(members) => {
            let members = members.into_iter().map(|(key, value)| (key, to_cel(value)));
            members.collect::<HashMap<_, _>>().into()
        }
    }
}

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    environment.add_extension(cel::extensions::strings).expect("it extends the standard library");
    environment.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    Arc::new(environment)
});

/// Names that CEL itself gives a meaning, as in `type(x) == string`.
const TYPES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];
const COMMON: [&str; 10] = [
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "size",
    "has",
    "exists",
    "all",
    "lowerAscii",
    "trim",
];
const MAX_BYTES: usize = 4096;
const MAX_NESTING: u16 = 24;
const PARSER_STACK: usize = 32 << 20;
const MAX_ITERATIONS: u64 = 1_000_000;
/// CEL's errors quote whole values.
const MAX_CAUSE: usize = 300;
