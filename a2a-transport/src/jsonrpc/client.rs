//! Calls over JSON-RPC.

use std::sync::atomic::{AtomicU64, Ordering};

use a2a_spec::{A2aError, Dialect, ErrorKind, v03};
use http::{Method, Uri};
use jsonrpsee_types::TwoPointZero;
use serde::Serialize;

use crate::client::json::{Exchange, Reading};
use crate::client::{Outgoing, Wire, http_url, not_sent, unsendable};
use crate::net::HttpClient;
use crate::operation::{Reply, Request};

pub(crate) struct JsonRpcWire {
    http: HttpClient,
    uri: Uri,
    max_reply_bytes: usize,
    dialect: Dialect,
    next_id: AtomicU64,
}

impl JsonRpcWire {
    pub(crate) fn new(
        http: HttpClient,
        url: &str,
        max_reply_bytes: usize,
        dialect: Dialect,
    ) -> Result<Self, A2aError> {
        let uri = http_url(url)?.as_str().parse().map_err(unsendable)?;
        Ok(Self { http, uri, max_reply_bytes, dialect, next_id: AtomicU64::new(1) })
    }

    fn exchange(&self, request: Request) -> Result<Exchange, A2aError> {
        let operation = request.operation();
        let method = match self.dialect {
            Dialect::V1 => operation.name(),
            Dialect::V03 => v03::method(operation).ok_or_else(|| {
                let message = format!("A2A 0.3 has no {}", operation.name());
                not_sent(ErrorKind::UnsupportedOperation, message)
            })?,
        };
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let params = request.params(self.dialect);
        let envelope = Envelope { jsonrpc: TwoPointZero, id, method, params };
        let mut body = Vec::with_capacity(TYPICAL_REQUEST_BYTES);
        serde_json::to_writer(&mut body, &envelope).map_err(unsendable)?;
        Ok(Exchange {
            operation,
            method: Method::POST,
            uri: self.uri.clone(),
            body: body.into(),
            reading: Reading { dialect: self.dialect, request_id: Some(id) },
            max_reply_bytes: self.max_reply_bytes,
        })
    }
}

impl Wire for JsonRpcWire {
    fn call(
        &self,
        head: Outgoing,
        request: Request,
    ) -> impl Future<Output = Result<Reply, A2aError>> {
        let exchange = self.exchange(request);
        async { exchange?.run(&self.http, head).await }
    }
}

/// jsonrpsee's `Request` takes its parameters as text, which would be checked and copied again.
#[derive(Serialize)]
struct Envelope<P> {
    jsonrpc: TwoPointZero,
    id: u64,
    method: &'static str,
    params: P,
}

const TYPICAL_REQUEST_BYTES: usize = 1024;
