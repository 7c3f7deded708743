//! Callers known by a signed token.

use a2a_spec::{A2aError, Caller, SecurityScheme};
use a2a_transport::auth::Authenticator;
use async_trait::async_trait;
use http::HeaderValue;
use http::request::Parts;
use jsonwebtoken::Validation;
use jsonwebtoken::errors::ErrorKind as JwtError;
use serde::Deserialize;

use super::{JwtKeys, bearer_challenge, bearer_scheme, bearer_token, unauthenticated};

/// Accepts a JSON Web Token as a bearer token, and names the caller `jwt:` and its subject.
///
/// The token needs `sub`, `exp` and our audience. Clocks may differ by 60 s. Cards name its scheme
/// `jwtAuth`.
#[derive(Debug)]
pub struct Jwt {
    keys: JwtKeys,
    validation: Validation,
}

impl Jwt {
    /// Accepts tokens that one of `keys` signed for `audience`. Without an audience, a token meant
    /// for any other service of the same issuer would get in.
    pub fn new(keys: JwtKeys, audience: &str) -> Self {
        let mut validation = Validation { validate_nbf: true, ..Validation::default() };
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["exp", "sub", "aud"]);
        Self { keys, validation }
    }

    /// Also requires this `iss`.
    #[must_use]
    pub fn with_issuer(mut self, issuer: &str) -> Self {
        self.validation.set_issuer(&[issuer]);
        self.validation.required_spec_claims.insert("iss".into());
        self
    }
}

#[async_trait]
impl Authenticator for Jwt {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, A2aError> {
        let token = bearer_token(request)?;
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| unauthenticated("the token is not a signed JWT"))?;
        let keys = self.keys.current(header.kid.as_deref()).await?;
        let mut validation = self.validation.clone();
        validation.algorithms = vec![header.alg];
        for key in keys.iter().filter(|key| key.may_verify(&header)) {
            let complaint = match jsonwebtoken::decode::<Claims>(token, &key.key, &validation) {
                Ok(token) if token.claims.sub.is_empty() => "has no `sub`".into(),
                Ok(token) => return Ok(format!("jwt:{}", token.claims.sub).into()),
                Err(error) => match error.kind() {
                    JwtError::ExpiredSignature => "has expired".into(),
                    JwtError::ImmatureSignature => "is not valid yet".into(),
                    JwtError::InvalidAudience => "is for another audience".into(),
                    JwtError::InvalidIssuer => "is from another issuer".into(),
                    JwtError::MissingRequiredClaim(claim) => format!("has no `{claim}`"),
                    JwtError::InvalidClaimFormat(_) | JwtError::Json(_) => {
                        "has malformed claims".into()
                    }
                    _ => continue,
                },
            };
            return Err(unauthenticated(format!("the JWT {complaint}")));
        }
        Err(unauthenticated("the JWT is not signed by a trusted key"))
    }

    fn challenge(&self) -> Option<HeaderValue> {
        bearer_challenge()
    }

    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        vec![("jwtAuth".into(), bearer_scheme("JWT"))]
    }
}

#[derive(Deserialize)]
struct Claims {
    #[serde(default)]
    sub: String,
}
