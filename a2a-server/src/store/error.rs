//! How a store fails.

use std::error::Error;
use std::sync::Arc;

use a2a_spec::{A2aError, ErrorKind};

/// Why a store could not do what it was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The store cannot be opened as it is configured.
    #[error("{0}")]
    Open(String),
    /// The store does not answer just now. A write may or may not have happened.
    #[error("the task store is unavailable: {0}")]
    Unavailable(Arc<dyn Error + Send + Sync>),
    /// The store holds something that cannot be read.
    #[error("the task store holds unreadable data: {0}")]
    Corrupt(Arc<dyn Error + Send + Sync>),
    /// The store is at one of its bounds.
    #[error("the task store is full: {0}")]
    Full(&'static str),
}

impl StoreError {
    /// An [`Unavailable`](Self::Unavailable) error.
    pub fn unavailable(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Unavailable(cause.into().into())
    }

    /// A [`Corrupt`](Self::Corrupt) error.
    pub fn corrupt(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Corrupt(cause.into().into())
    }
}

/// Keeps paths and addresses from the caller.
impl From<StoreError> for A2aError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Open(_) | StoreError::Unavailable(_) => {
                Self::new(ErrorKind::Unavailable, "the task store is unavailable")
                    .with_source(error)
            }
            StoreError::Corrupt(_) => Self::internal(error),
            StoreError::Full(_) => Self::new(ErrorKind::ResourceExhausted, error.to_string()),
        }
    }
}
