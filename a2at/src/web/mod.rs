//! The web console: its page, and its API behind a listener's authentication.

mod stored;

use anyhow::Context;
use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use http::header::CONTENT_TYPE;
use workflow_host::console::Console;

pub(crate) use self::stored::{StoredAgents, StoredHosts};
use crate::options::listen::Listening;

/// Everything under `/console`.
pub(crate) fn router(mut console: Console, listening: &Listening) -> anyhow::Result<Router> {
    if let Some(authenticator) = &listening.authenticator {
        console = console.authenticator(authenticator.clone());
    }
    if let Some(url) = &listening.public_url {
        console = console.public_url(url.parse().context("--public-url")?);
    }
    // The address is relative so that it holds behind a proxy's prefix.
    let page = Router::new().route("/console", get(Redirect::temporary("console/")));
    let page = FILES.iter().fold(page, |page, &(name, text)| {
        let path = format!("/console/{}", name.trim_end_matches("index.html"));
        page.route(&path, get(([(CONTENT_TYPE, media_type(name))], text)))
    });
    Ok(console.router(page))
}

fn media_type(file: &str) -> &'static str {
    match file.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}

macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../console/page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "agents.js",
    "api.js",
    "base.css",
    "content.js",
    "controls.css",
    "dom.js",
    "events.js",
    "graph.css",
    "graph.js",
    "icon.svg",
    "inbox.js",
    "index.html",
    "main.js",
    "question.js",
    "run.css",
    "run.js",
    "runs.js",
    "sign-in.js",
    "states.js",
    "step.js",
    "time.js",
    "timeline.js",
    "views.css",
];
