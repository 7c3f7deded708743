//! The status that reports an error.

use std::collections::HashMap;

use a2a_spec::A2aError;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::failure::{DOMAIN, info_metadata};

/// A status travels in headers, and clients drop a response with more than 8 KiB of those. So the
/// texts are cut short.
pub(in crate::grpc) fn status_of(error: &A2aError) -> Status {
    let metadata = info_metadata(error).map(|(key, value)| (key.to_owned(), value.to_owned()));
    let metadata: HashMap<_, _> = metadata.into_iter().collect();
    let mut details = ErrorDetails::with_error_info(error.kind().reason(), DOMAIN, metadata);
    for violation in error.violations().iter().take(MAX_VIOLATIONS) {
        details.add_bad_request_violation(
            shortened(&violation.field, MAX_VIOLATION_BYTES),
            shortened(&violation.description, MAX_VIOLATION_BYTES),
        );
    }
    if error.retry_after().is_some() {
        details.set_retry_info(error.retry_after());
    }
    let message = shortened(error.message(), MAX_MESSAGE_BYTES);
    Status::with_error_details(Code::from(error.kind().grpc_code()), message, details)
}

fn shortened(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    if kept.len() == text.len() { text.to_owned() } else { format!("{kept}...") }
}

const MAX_MESSAGE_BYTES: usize = 1000;
const MAX_VIOLATIONS: usize = 5;
const MAX_VIOLATION_BYTES: usize = 200;
