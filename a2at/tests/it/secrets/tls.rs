//! The TLS options, on real handshakes.

use std::fs;

use a2a_transport::net::{Identity, ServerTls};
use a2a_transport::{Listener, Serving};
use axum::Router;
use credentials::SecretKey;
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, DnType,
    IsCa, KeyIdMethod, KeyPair, RevokedCertParams, date_time_ymd,
};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use crate::support::{Finished, Running, a2at};

#[tokio::test]
async fn an_agent_is_verified_and_verifies_as_the_options_say() {
    let pki = Pki::new();
    let mock = "mock --listen 0 --tls-cert server.pem --tls-key server.pem \
        --tls-client-ca ca.pem --tls-client-crl revoked.crl";
    let mut agent = Running::start(&mut pki.a2at(mock));
    let send = format!("send {} Hello", agent.line().await);
    let client = "--cert client.pem --key client.pem";

    for protocol in ["jsonrpc", "rest", "grpc"] {
        let options = format!("--ca ca.pem --crl revoked.crl --protocol {protocol}");
        pki.run(&format!("{send} {client} {options}")).await.exits(0);
    }
    let warned = pki.run(&format!("{send} {client} --insecure-tls")).await.exits(0);
    assert!(warned.stderr.contains("INSECURE_TLS"), "{}", warned.stderr);
    for (options, reason) in [
        (client, "UnknownIssuer"),
        (&format!("{client} --ca ca.pem --crl server.crl"), "Revoked"),
        (&format!("{client} --insecure-tls --crl revoked.crl"), "cannot be used with"),
        ("--ca ca.pem", "client certificate"),
        ("--ca ca.pem --cert revoked.pem --key revoked.pem", "client certificate"),
        ("--ca ca.pem --cert client.pem --key server.pem", "it is not the key of"),
    ] {
        pki.refuses(&format!("{send} {options}"), reason).await;
    }
}

#[tokio::test]
async fn the_centers_trust_the_agents_ca_and_the_systems_unless_they_have_their_own() {
    let pki = Pki::new();
    let mut agent = Running::start(&mut pki.a2at("mock --listen 0"));
    let card = pki.run(&format!("card {} --json", agent.line().await)).await.exits(0).json_lines();
    let private = pki.serve("server.pem", false, centers(card.clone())).await;
    let public = pki.serve("public.pem", false, centers(card)).await;
    let run = |at: &Serving, options: &str| {
        format!("run w --no-journal --center {0} --registry {0} {options}", at.url())
    };

    for (at, options) in [
        (&private, "--ca ca.pem"),
        (&public, "--ca ca.pem"),
        (&private, "--center-ca ca.pem --registry-ca ca.pem"),
        (&private, "--center-insecure-tls --registry-insecure-tls"),
    ] {
        pki.run(&run(at, options)).await.exits(0);
    }
    for (at, options, reason) in [
        (&private, "", "cannot load the workflow"),
        (&private, "--insecure-tls", "UnknownIssuer"),
        (&private, "--center-ca ca.pem", "cannot read the registry"),
        (&private, "--ca ca.pem --center-ca system.pem", "cannot load the workflow"),
        (&private, "--ca ca.pem --crl server.crl", "Revoked"),
        (&private, "--ca ca.pem --registry-crl server.crl", "Revoked"),
        (&public, "--center-ca ca.pem", "cannot load the workflow"),
    ] {
        pki.refuses(&run(at, options), reason).await;
    }
}

#[tokio::test]
async fn a_client_certificate_goes_only_to_its_own_peer() {
    let pki = Pki::new();
    fs::write(pki.0.path().join("mock.yaml"), "agents: [{name: Echo}]").unwrap();
    let centers = pki.serve("server.pem", true, centers(Vec::new())).await;
    let run = format!(
        "run w --no-journal --mock mock.yaml --ca ca.pem --center {0} --registry {0}",
        centers.url()
    );
    let [agents, center, registry] = ["", "center-", "registry-"]
        .map(|peer| format!("--{peer}cert client.pem --{peer}key client.pem"));

    pki.run(&format!("{run} {center} {registry}")).await.exits(0);
    pki.refuses(&format!("{run} {agents} {registry}"), "cannot load the workflow").await;
    pki.refuses(&format!("{run} {agents} {center}"), "cannot read the registry").await;
}

#[tokio::test]
async fn a_callback_host_gets_the_agents_ca_but_not_their_certificate_or_insecurity() {
    let pki = Pki::new();
    let write = |name, text| fs::write(pki.0.path().join(name), text).unwrap();
    write("mock.yaml", "agents: [{name: Echo}]");
    write("w.yaml", "{name: w, steps: [{name: a, subtasks: [{agent: Echo, description: Hi}]}]}");
    let host = Router::new().fallback(async |headers: http::HeaderMap| {
        assert_eq!(headers["authorization"], "Bearer planted");
        axum::Json(json!({"id": 1, "result": {"parts": [{"text": "Hi"}]}}))
    });
    let open = pki.serve("server.pem", false, host.clone()).await;
    let mutual = pki.serve("server.pem", true, host).await;
    let key = SecretKey::generate().unwrap();
    let (token, key) = (key.encrypt("planted").unwrap(), key.to_hex());
    let own = "--callbacks-cert client.pem --callbacks-key client.pem";

    for (at, options, refusal) in [
        (&open, "--ca ca.pem", None),
        (&open, "--callbacks-ca ca.pem", None),
        (&open, "--callbacks-insecure-tls", None),
        (&open, "--insecure-tls", Some("UnknownIssuer")),
        (&open, "--ca ca.pem --callbacks-crl server.crl", Some("Revoked")),
        (&mutual, &format!("--ca ca.pem {own}"), None),
        (&mutual, "--ca ca.pem --cert client.pem --key client.pem", Some("client certificate")),
    ] {
        let run = format!("run w.yaml --no-journal --mock mock.yaml --callbacks {}", at.url());
        let mut run = pki.a2at(&format!("{run} {options}"));
        run.envs([("A2AT_CRED_KEY", key.expose_secret()), ("A2AT_CALLBACKS_TOKEN", &token)]);
        let stderr = Finished::of(&mut run).await.exits(refusal.is_some().into()).stderr;
        assert!(stderr.contains(refusal.unwrap_or_default()), "{options}: {stderr}");
    }
}

/// Both centers, with one workflow for the agent `Echo`.
fn centers(cards: Vec<Value>) -> Router {
    let steps = json!([{"name": "a", "subtasks": [{"agent": "Echo", "description": "Hello"}]}]);
    let reply = json!({"agentCards": cards, "data": {"name": "w", "steps": steps}});
    Router::new().fallback(async move || axum::Json(reply))
}

/// A folder in which `ca.pem` issued `server`, `client` and `revoked`, and `system.pem`, which
/// stands for the system's roots, issued `public`. Each has its key in its `.pem`, and a `.crl`
/// that revokes it.
pub(super) struct Pki(pub(super) TempDir);

impl Pki {
    pub(super) fn new() -> Self {
        let folder = TempDir::new().expect("a folder");
        let write = |name: &str, kind, text: String| {
            fs::write(folder.path().join(name).with_extension(kind), text).expect("a file");
        };
        let named = |name: &str| {
            let mut params = CertificateParams::new(["127.0.0.1".into()]).expect("an address");
            params.distinguished_name.push(DnType::CommonName, name);
            params.serial_number = Some(name.as_bytes().to_vec().into());
            (params, KeyPair::generate().expect("a key"))
        };
        let issued = [("ca", &["server", "client", "revoked"][..]), ("system", &["public"])];
        for (authority, holders) in issued {
            let (mut params, key) = named(authority);
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            let issuer = CertifiedIssuer::self_signed(params, key).expect("a CA");
            write(authority, "pem", issuer.pem());
            for holder in holders {
                let (params, key) = named(holder);
                let certificate = params.signed_by(&key, &issuer).expect("a certificate");
                write(holder, "pem", certificate.pem() + &key.serialize_pem());
                let list = revoking(holder).signed_by(&issuer).and_then(|list| list.pem());
                write(holder, "crl", list.expect("a list"));
            }
        }
        Self(folder)
    }

    /// With `mutual`, only to clients that `ca.pem` issued.
    pub(super) async fn serve(&self, identity: &str, mutual: bool, router: Router) -> Serving {
        let (file, ca) = (self.0.path().join(identity), self.0.path().join("ca.pem"));
        let identity = Identity::from_files(&file, &file, None).expect("an identity");
        let tls =
            if mutual { ServerTls::mutual(identity, ca, None) } else { ServerTls::new(identity) };
        let listener = Listener::builder().tls(tls.expect("TLS settings"));
        listener.bind(([127, 0, 0, 1], 0).into()).await.expect("a port").spawn(router)
    }

    pub(super) async fn run(&self, line: &str) -> Finished {
        Finished::of(&mut self.a2at(line)).await
    }

    async fn refuses(&self, line: &str, reason: &str) {
        let Finished { code, stderr, .. } = self.run(line).await;
        assert!(code != Some(0) && stderr.contains(reason), "{line}: {code:?} {stderr}");
    }

    fn a2at(&self, line: &str) -> Command {
        let mut command = a2at(self.0.path(), &Vec::from_iter(line.split_whitespace()));
        command.env("SSL_CERT_FILE", "system.pem").env_remove("SSL_CERT_DIR");
        command
    }
}

fn revoking(holder: &str) -> CertificateRevocationListParams {
    let revoked = RevokedCertParams {
        serial_number: holder.as_bytes().to_vec().into(),
        revocation_time: date_time_ymd(2020, 1, 1),
        reason_code: None,
        invalidity_date: None,
    };
    CertificateRevocationListParams {
        this_update: date_time_ymd(2020, 1, 1),
        next_update: date_time_ymd(2100, 1, 1),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: vec![revoked],
        key_identifier_method: KeyIdMethod::Sha256,
    }
}
