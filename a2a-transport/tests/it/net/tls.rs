//! Real handshakes, on every binding.

use std::sync::Arc;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, AgentInterface, Binding, CallContext, CancelTaskRequest, Delivery,
    GetTaskRequest, Message, Operation, Part, SendMessageRequest, SendMessageResponse, Task,
    async_trait,
};
use a2a_transport::auth::MutualTls;
use a2a_transport::net::{HttpClient, Identity, ServerTls, TlsError, TlsPolicy};
use a2a_transport::{A2aService, Client, Listener, Serving};
use pkcs8::pkcs5::pbes2;
use pkcs8::{LineEnding, PrivateKeyInfoRef};
use rcgen::{GeneralSubtree, KeyPair, NameConstraints};

use super::pki::{INTERMEDIATE_SERIAL, Pki, authority, expired, key, leaf, revoke, revoke_until};

#[tokio::test]
async fn an_own_ca_is_trusted_and_no_other() {
    let pki = Pki::new();
    let server = Server::with(pki.identity(&leaf(HOST, 10))).await;

    server.accepts(pki.policy()).await;
    server.refuses(Pki::new().policy(), "invalid peer certificate").await;
    server.refuses(TlsPolicy::strict(), "certificate").await;
    server.accepts(TlsPolicy::insecure_any_issuer()).await;
}

#[tokio::test]
async fn a_wrong_host_name_is_refused() {
    let pki = Pki::new();
    let server = Server::with(pki.identity(&leaf("other.invalid", 10))).await;

    server.refuses(pki.policy(), "not valid for name").await;
    server.refuses(TlsPolicy::insecure_any_issuer(), "not valid for name").await;
    server.accepts(TlsPolicy::insecure()).await;
}

#[tokio::test]
async fn the_common_name_counts_only_without_alternative_names() {
    let pki = Pki::new();
    let serve = async |common_name, alternative_names| {
        let mut params = leaf(common_name, 10);
        params.subject_alt_names = alternative_names;
        Server::with(pki.identity(&params)).await
    };

    let server = serve(HOST, Vec::new()).await;
    server.accepts(pki.policy()).await;
    server.refuses(Pki::new().policy(), "invalid peer certificate").await;
    serve("other.invalid", Vec::new()).await.refuses(pki.policy(), "not valid for").await;
    let others = leaf("other.invalid", 10).subject_alt_names;
    serve(HOST, others).await.refuses(pki.policy(), "not valid for").await;
}

#[tokio::test]
async fn the_common_name_is_no_way_around_name_constraints() {
    let only_for = |domain: &str| {
        let mut params = authority("constrained", 3);
        params.name_constraints = Some(NameConstraints {
            permitted_subtrees: vec![GeneralSubtree::DnsName(domain.into())],
            excluded_subtrees: Vec::new(),
        });
        params
    };
    let mut nameless = leaf(HOST, 10);
    nameless.subject_alt_names.clear();
    let mut below_the_root = authority("intermediate", 2);
    below_the_root.subject_alt_names.clear();

    for pki in [
        Pki::of(only_for("other.invalid"), below_the_root),
        Pki::of(authority("root", 1), only_for("other.invalid")),
    ] {
        for identity in [pki.identity(&nameless), pki.version_1_identity(&nameless)] {
            Server::with(identity).await.refuses(pki.policy(), "not valid for").await;
        }
    }
    let pki = Pki::of(authority("root", 1), only_for(HOST));
    Server::with(pki.identity(&leaf(HOST, 10))).await.accepts(pki.policy()).await;
}

#[tokio::test]
async fn an_expired_certificate_is_refused() {
    let pki = Pki::new();
    let server = Server::with(pki.identity(&expired(leaf(HOST, 10)))).await;

    server.refuses(pki.policy(), "expired").await;
}

#[tokio::test]
async fn a_certificate_revoked_anywhere_in_the_chain_is_refused() {
    let pki = Pki::new();
    let server = Server::with(pki.identity(&leaf(HOST, 10))).await;
    let heeding = |lists: String| pki.policy().with_crls(pki.file(lists)).unwrap();
    let of_another = revoke(&pki.intermediate, 11);

    server.accepts(heeding(of_another.clone())).await;
    server.refuses(heeding(of_another + &revoke(&pki.intermediate, 10)), "Revoked").await;
    server.refuses(heeding(revoke(&pki.root, INTERMEDIATE_SERIAL)), "Revoked").await;
}

#[test]
fn an_expired_revocation_list_fails_at_start() {
    let pki = Pki::new();
    let lists = pki.file(revoke(&pki.root, 9) + &revoke_until(&pki.intermediate, 9, 2021));
    let server = ServerTls::mutual(pki.identity(&leaf(HOST, 10)), pki.ca_file(), Some(&lists));
    for error in [pki.policy().with_crls(&lists).unwrap_err(), server.unwrap_err()] {
        assert!(error.to_string().contains("expired at 2021-01-01T00:00:00Z"), "{error}");
    }
}

/// With one client throughout, which could resume its session and so escape the check.
#[tokio::test]
async fn each_handshake_heeds_what_the_file_of_lists_holds_by_then() {
    let pki = Pki::new();
    for (at_the_server, serial) in [(false, 10), (true, 20)] {
        let file = pki.file(revoke(&pki.intermediate, 99));
        let lists = at_the_server.then_some(&*file);
        let tls = ServerTls::mutual(pki.identity(&leaf(HOST, 10)), pki.ca_file(), lists);
        let server = Server::start(tls.unwrap()).await;
        let policy = pki.policy().with_identity(pki.identity(&leaf("ann", 20)));
        let policy = if at_the_server { policy } else { policy.with_crls(&file).unwrap() };
        let http = HttpClient::builder().tls(policy).build();
        let url = format!("https://{HOST}:{}/", server.0.local_addr().port());

        for (step, (content, is_accepted)) in [
            (revoke(&pki.intermediate, 99), true),
            (revoke(&pki.intermediate, serial), false),
            ("-----BEGIN X509 CRL-----".into(), false),
            (revoke(&pki.intermediate, 99), true),
            (revoke_until(&pki.intermediate, 99, 2021), false),
            (revoke(&pki.intermediate, 99), true),
        ]
        .into_iter()
        .enumerate()
        {
            // The length tells the versions apart even where the file system's clock is coarse.
            std::fs::write(&file, content + &"\n".repeat(20 * step)).unwrap();
            let request = http::Request::get(&url).header("connection", "close");
            let outcome =
                http.fetch(request.body(Default::default()).unwrap(), 1 << 20, None).await;
            assert_eq!(outcome.is_ok(), is_accepted, "{at_the_server} {step}: {outcome:?}");
        }
    }
}

#[tokio::test]
async fn a_self_signed_certificate_may_be_its_own_ca() {
    let pki = Pki::new();
    let serve = async |params: rcgen::CertificateParams| {
        let key = key();
        let file = pki.file(params.self_signed(&key).unwrap().pem() + &key.serialize_pem());
        let server = Server::with(Identity::from_files(&file, &file, None).unwrap()).await;
        (server, TlsPolicy::trusted_ca(file).unwrap())
    };

    let (server, policy) = serve(authority(HOST, 1)).await;
    server.accepts(policy.clone()).await;
    serve(authority(HOST, 1)).await.0.refuses(policy, "invalid peer certificate").await;
    let (server, policy) = serve(expired(authority(HOST, 1))).await;
    server.refuses(policy, "expired").await;
    let (server, policy) = serve(authority("other.invalid", 1)).await;
    server.refuses(policy, "not valid for name").await;
}

#[tokio::test]
async fn mutual_tls_names_the_caller_and_keeps_others_out() {
    let pki = Pki::new();
    let lists = pki.file(revoke(&pki.intermediate, 98) + &revoke(&pki.intermediate, 99));
    let tls = ServerTls::mutual(pki.identity(&leaf(HOST, 10)), pki.ca_file(), Some(&lists));
    let server = Server::start(tls.unwrap()).await;
    let client = |name, serial| pki.policy().with_identity(pki.identity(&leaf(name, serial)));

    let ann = server.accepts(client("ann", 20)).await;
    assert_eq!(server.accepts(client("ann", 21)).await, ann);
    assert_ne!(server.accepts(client("bo", 22)).await, ann);
    server.accepts(TlsPolicy::insecure().with_identity(pki.identity(&leaf("ann", 23)))).await;

    let stranger = pki.policy().with_identity(Pki::new().identity(&leaf("ann", 20)));
    server.refuses(pki.policy(), "requires a client certificate").await;
    for policy in [client("ann", 99), stranger] {
        server.refuses(policy, HOST).await;
    }
}

#[tokio::test]
async fn a_servers_version_1_certificate_gets_every_check() {
    let pki = Pki::new();
    let serve = async |params| Server::with(pki.version_1_identity(&params)).await;

    let server = serve(leaf(HOST, 10)).await;
    server.accepts(pki.policy()).await;
    server.accepts(TlsPolicy::insecure_any_issuer()).await;
    server.refuses(Pki::new().policy(), "invalid peer certificate").await;
    let list = pki.file(revoke(&pki.intermediate, 10));
    server.refuses(pki.policy().with_crls(list).unwrap(), "Revoked").await;
    serve(expired(leaf(HOST, 10))).await.refuses(pki.policy(), "expired").await;
    serve(leaf("other.invalid", 10)).await.refuses(pki.policy(), "not valid for").await;
}

#[tokio::test]
async fn a_clients_version_1_certificate_names_the_same_caller() {
    let pki = Pki::new();
    let list = pki.file(revoke(&pki.intermediate, 99));
    let tls = ServerTls::mutual(pki.identity(&leaf(HOST, 10)), pki.ca_file(), Some(&list));
    let server = Server::start(tls.unwrap()).await;
    let client = |identity| pki.policy().with_identity(identity);

    assert_eq!(
        server.accepts(client(pki.version_1_identity(&leaf("ann", 20)))).await,
        server.accepts(client(pki.identity(&leaf("ann", 21)))).await
    );
    server.refuses(client(pki.version_1_identity(&leaf("ann", 99))), HOST).await;
    server.refuses(client(Pki::new().version_1_identity(&leaf("ann", 20))), HOST).await;
}

#[tokio::test]
async fn shared_trust_keeps_the_ca_and_the_lists_but_no_identity_or_insecurity() {
    let pki = Pki::new();
    let server = Server::with(pki.identity(&leaf(HOST, 10))).await;
    let policy = pki.policy().with_identity(pki.identity(&leaf("ann", 20)));

    assert!(!policy.shared_trust().has_identity());
    server.accepts(policy.shared_trust()).await;
    let revoking = policy.with_crls(pki.file(revoke(&pki.intermediate, 10))).unwrap();
    server.refuses(revoking.shared_trust(), "Revoked").await;
    server.refuses(TlsPolicy::insecure().shared_trust(), "certificate").await;
}

#[test]
fn a_key_with_a_dek_info_header_asks_for_its_password() {
    let pki = Pki::new();
    let mut block = pem::Pem::new("EC PRIVATE KEY", [7; 32]);
    block.headers_mut().add("Proc-Type", "4,ENCRYPTED").unwrap();
    block.headers_mut().add("DEK-Info", "DES-EDE3-CBC,0001020304050607").unwrap();
    let (chain, key) = (pki.chain_file(&leaf(HOST, 10), &key()), pki.file(pem::encode(&block)));
    let refusal = |password| Identity::from_files(&chain, &key, password).unwrap_err().to_string();

    assert!(refusal(None).contains("no password"));
    assert!(refusal(Some(&"other".into())).contains("password does not decrypt"));
}

#[test]
fn keys_load_in_every_form() {
    let pki = Pki::new();
    let password = "pä ss".into();
    for algorithm in [&rcgen::PKCS_RSA_SHA256, &rcgen::PKCS_ECDSA_P384_SHA384, &rcgen::PKCS_ED25519]
    {
        let key = KeyPair::generate_for(algorithm).unwrap();
        let chain = pki.chain_file(&leaf(HOST, 10), &key);
        let load = |key: &[u8], password| Identity::from_files(&chain, pki.file(key), password);
        let cipher = pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(16, &[1; 8], [2; 16]);
        let plain = PrivateKeyInfoRef::try_from(key.serialized_der()).unwrap();
        let encrypted = plain.encrypt_with_params(cipher.unwrap(), "pä ss").unwrap();
        let pem = encrypted.to_pem("ENCRYPTED PRIVATE KEY", LineEnding::CRLF).unwrap();

        load(key.serialized_der(), None).unwrap();
        let windows = format!("\u{feff}{}", key.serialize_pem().replace('\n', "\r\n"));
        load(windows.as_bytes(), None).unwrap();
        load(&Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)), None).unwrap();
        for form in [encrypted.as_bytes(), format!("Bag Attributes\n{}", *pem).as_bytes()] {
            load(form, Some(&password)).unwrap();
            assert!(load(form, None).unwrap_err().to_string().contains("no password"));
            let wrong = Identity::from_files(&chain, pki.file(form), Some(&"other".into()));
            assert!(wrong.unwrap_err().to_string().contains("password does not decrypt"));
        }
    }
}

#[test]
fn a_key_encrypted_with_3des_as_by_openssl_req_loads() {
    let (pki, key) = (Pki::new(), key());
    let mut cipher =
        pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(16, &[1; 8], [2; 16]).unwrap();
    cipher.encryption = pbes2::EncryptionScheme::DesEde3Cbc { iv: [2; 8] };
    let plain = PrivateKeyInfoRef::try_from(key.serialized_der()).unwrap();
    let encrypted = pki.file(plain.encrypt_with_params(cipher, "pw").unwrap().as_bytes());

    Identity::from_files(pki.chain_file(&leaf(HOST, 10), &key), encrypted, Some(&"pw".into()))
        .unwrap();
}

#[test]
fn settings_that_cannot_be_honoured_fail_at_once_and_name_the_file() {
    let pki = Pki::new();
    let chain = pki.chain_file(&leaf(HOST, 10), &key());
    let garbage = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n\
        -----BEGIN X509 CRL-----\nAAAA\n-----END X509 CRL-----\n";
    let other_key = pki.file(key().serialize_pem());
    for bad in [pki.file(""), pki.file(garbage), chain.with_extension("missing"), other_key] {
        for error in [
            TlsPolicy::trusted_ca(&bad).unwrap_err(),
            pki.policy().with_crls(&bad).unwrap_err(),
            Identity::from_files(&chain, &bad, None).unwrap_err(),
        ] {
            assert!(error.to_string().contains(bad.to_str().unwrap()), "{error}");
        }
    }
    let unverified = TlsPolicy::insecure().with_crls(pki.file(revoke(&pki.root, 9)));
    assert!(matches!(unverified, Err(TlsError::RevocationWithoutVerification)));
}

struct Server(Serving);

impl Server {
    async fn with(identity: Identity) -> Self {
        Self::start(ServerTls::new(identity).expect("TLS settings")).await
    }

    async fn start(tls: ServerTls) -> Self {
        let mut service = A2aService::builder().agent(AgentCard::new("A", "a"), Arc::new(WhoAmI));
        if tls.requires_client_certificate() {
            service = service.authenticator(Arc::new(MutualTls));
        }
        let listener = Listener::builder().tls(tls).bind(([127, 0, 0, 1], 0).into()).await;
        Self(listener.expect("a port").spawn(service.build().expect("a service")))
    }

    /// Returns the caller's name, which is the same on every binding.
    async fn accepts(&self, policy: TlsPolicy) -> Vec<Part> {
        let mut names = Vec::new();
        for (binding, outcome) in self.call(policy).await {
            match outcome {
                Ok(SendMessageResponse::Message(reply)) => names.push(reply.parts),
                other => panic!("{binding}: {other:?}"),
            }
        }
        names.dedup();
        assert_eq!(names.len(), 1);
        names.remove(0)
    }

    async fn refuses(&self, policy: TlsPolicy, reason: &str) {
        for (binding, outcome) in self.call(policy).await {
            let error = outcome.expect_err(binding.name());
            assert!(error.message().contains(reason), "{binding}: {error:?}");
            assert_ne!(error.delivery(), Delivery::Unknown, "{binding}: {error}");
        }
    }

    async fn call(
        &self,
        policy: TlsPolicy,
    ) -> Vec<(Binding, Result<SendMessageResponse, A2aError>)> {
        let client = Client::new(HttpClient::builder().tls(policy).build());
        let url = format!("https://{HOST}:{}", self.0.local_addr().port());
        let mut outcomes = Vec::new();
        for binding in Binding::ALL {
            if binding != Binding::Grpc || cfg!(feature = "grpc") {
                let agent = client.connect_to(&AgentInterface::new(binding, &url)).expect("a URL");
                let request = SendMessageRequest::new(Message::user([Part::text("Who am I?")]));
                outcomes.push((binding, agent.send_message(CallContext::new(), request).await));
            }
        }
        outcomes
    }
}

struct WhoAmI;

#[async_trait]
impl A2aApi for WhoAmI {
    async fn send_message(
        &self,
        call: CallContext,
        _: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        Ok(SendMessageResponse::Message(Message::agent([Part::text(format!("{:?}", call.caller))])))
    }

    async fn get_task(&self, _: CallContext, _: GetTaskRequest) -> Result<Task, A2aError> {
        Err(Operation::GetTask.unsupported())
    }

    async fn cancel_task(&self, _: CallContext, _: CancelTaskRequest) -> Result<Task, A2aError> {
        Err(Operation::CancelTask.unsupported())
    }
}

const HOST: &str = "localhost";
