//! Where a card's gRPC interface is.

use a2a_spec::{A2aError, ErrorKind, Operation};
use http::Uri;

use crate::client::not_sent;
use crate::net::TlsPolicy;

/// The URI of each operation, in the order of [`Operation::ALL`].
///
/// Cards give `host:port` or a URL, whose path gRPC has no place for. A bare address is plaintext,
/// as in the official SDKs, unless its port is 443 or left out, or TLS has been configured.
pub(super) fn method_uris(address: &str, tls: &TlsPolicy) -> Result<Vec<Uri>, A2aError> {
    let (scheme, rest) = address.trim().split_once("://").unwrap_or(("", address.trim()));
    // `dns:///host:port` is gRPC's own spelling of a bare address.
    let authority = rest.trim_start_matches('/').split(['/', '?', '#']).next().unwrap_or_default();
    let authority: http::uri::Authority =
        authority.parse().map_err(|_| unusable("it must be `host:port` or an http(s) URL"))?;
    let secure = match scheme.to_ascii_lowercase().as_str() {
        "https" | "grpcs" => true,
        "http" | "grpc" => false,
        "" | "dns" => tls.is_customized() || authority.port_u16().is_none_or(|port| port == 443),
        _ => return Err(unusable("its scheme must be http or https")),
    };
    if !secure && tls.forbids_plaintext() {
        return Err(unusable(
            "it is plaintext, where a client certificate or revocation list cannot be honoured",
        ));
    }
    let uri = |operation: Operation| {
        Uri::builder()
            .scheme(if secure { "https" } else { "http" })
            .authority(authority.clone())
            .path_and_query(format!("/lf.a2a.v1.A2AService/{}", operation.name()))
            .build()
            .map_err(|error| unusable(&error.to_string()))
    };
    Operation::ALL.into_iter().map(uri).collect()
}

/// The address itself is left out, since it may hold a secret.
fn unusable(why: &str) -> A2aError {
    not_sent(ErrorKind::InvalidRequest, format!("the gRPC address cannot be used: {why}"))
}

#[cfg(test)]
mod tests {
    use a2a_spec::Delivery;

    use super::*;

    #[test]
    fn every_form_of_address_leads_to_the_service() {
        for (address, origin) in [
            ("127.0.0.1:5000", "http://127.0.0.1:5000"),
            ("[::1]:5000", "http://[::1]:5000"),
            ("http://127.0.0.1:5000/", "http://127.0.0.1:5000"),
            ("HTTPS://agent.example/a2a/grpc?key=1", "https://agent.example"),
            ("agent.example:443", "https://agent.example:443"),
            ("agent.example", "https://agent.example"),
            ("dns:///agent.example:50051", "http://agent.example:50051"),
        ] {
            let uris = method_uris(address, &TlsPolicy::strict()).unwrap();
            for operation in Operation::ALL {
                let expected = format!("{origin}/lf.a2a.v1.A2AService/{}", operation.name());
                assert_eq!(uris[operation as usize].to_string(), expected);
            }
        }
    }

    #[test]
    fn an_unusable_address_is_refused_before_anything_is_sent() {
        for address in ["", "unix:///run/agent.sock", "two words:1"] {
            let error = method_uris(address, &TlsPolicy::strict()).unwrap_err();
            assert_eq!(error.delivery(), Delivery::NotSent, "{address}");
        }
    }
}
