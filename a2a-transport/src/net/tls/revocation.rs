//! Revocation lists, kept in step with their files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fmt, fs};

use parking_lot::Mutex;
use pkcs8::der::DateTime;
use pkcs8::der::asn1::{GeneralizedTime, UtcTime};
use rustls::client::VerifierBuilderError;
use rustls::pki_types::CertificateRevocationListDer;
use rustls::{CertificateError, Error, OtherError};

use super::files::File;
use super::{TlsError, elements};

/// One verifier for each list, since a verifier heeds only the first list of an issuer.
///
/// A list expires and a server does not, so they are made again when a file has changed.
pub(super) struct PerList<V: ?Sized> {
    make: Box<Make<V>>,
    made: Mutex<(Vec<ListFile>, Verifiers<V>)>,
}

type Make<V> = dyn Fn(Option<List>) -> Result<Arc<V>, VerifierBuilderError> + Send + Sync;
type Verifiers<V> = Arc<[Arc<V>]>;
type List = CertificateRevocationListDer<'static>;

impl<V: ?Sized> PerList<V> {
    pub(super) fn new(
        files: Vec<ListFile>,
        make: impl Fn(Option<List>) -> Result<Arc<V>, VerifierBuilderError> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let verifiers = verifiers(&files, &make)?;
        Ok(Self { make: Box::new(make), made: Mutex::new((files, verifiers)) })
    }

    /// Succeeds if `verify` does with every verifier. There is always one.
    pub(super) fn all(&self, verify: impl Fn(&V) -> Result<(), Error>) -> Result<(), Error> {
        let verdict = self.current().iter().try_for_each(|verifier| verify(verifier));
        if let Err(Error::InvalidCertificate(
            CertificateError::ExpiredRevocationList
            | CertificateError::ExpiredRevocationListContext { .. },
        )) = verdict
        {
            // A client is told only that its CA is unknown.
            tracing::warn!(files = ?self, "a peer is refused: its issuer's revocation list expired");
        }
        verdict
    }

    fn current(&self) -> Verifiers<V> {
        let (files, made) = &mut *self.made.lock();
        if files.iter_mut().map(ListFile::refresh).filter(|&changed| changed).count() > 0 {
            match verifiers(files, &*self.make) {
                Ok(fresh) => *made = fresh,
                Err(error) => tracing::warn!(%error, "the earlier revocation lists stay in force"),
            }
        }
        Arc::clone(made)
    }
}

impl<V: ?Sized> fmt::Debug for PerList<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.made.lock().0.iter().map(|file| &file.path)).finish()
    }
}

fn verifiers<V: ?Sized>(files: &[ListFile], make: &Make<V>) -> Result<Verifiers<V>, Error> {
    let lists = files.iter().flat_map(|file| file.lists.iter().cloned().map(Some));
    let made: Result<_, _> = lists.chain(files.is_empty().then_some(None)).map(make).collect();
    made.map_err(|error| Error::Other(OtherError(Arc::new(error))))
}

/// The lists that a file held when it was last read.
#[derive(Clone)]
pub(super) struct ListFile {
    path: PathBuf,
    stamp: Option<(SystemTime, u64)>,
    lists: Arc<[List]>,
}

impl ListFile {
    pub(super) fn read(path: &Path) -> Result<Self, TlsError> {
        let (stamp, lists) = (stamp(path), lists(path)?);
        let due = lists.iter().filter_map(next_update).min();
        if let Some(due) = due.filter(|due| due.to_system_time() <= SystemTime::now()) {
            return Err(file(path).error(format!("it expired at {due}; get its issuer's latest")));
        }
        Ok(Self { path: path.into(), stamp, lists })
    }

    /// Whether it now has other lists. Those in force outlast a file that is gone or half written.
    fn refresh(&mut self) -> bool {
        let stamp = stamp(&self.path);
        if std::mem::replace(&mut self.stamp, stamp) == stamp {
            return false;
        }
        let read = lists(&self.path).map(|lists| self.lists = lists);
        read.inspect_err(|error| tracing::warn!("{error}; its earlier lists stay in force")).is_ok()
    }
}

/// A pipe has none, and so is read once.
fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((metadata.modified().ok()?, metadata.len()))
}

fn lists(path: &Path) -> Result<Arc<[List]>, TlsError> {
    let lists: Vec<List> = file(path).objects()?;
    for list in &lists {
        webpki::BorrowedCertRevocationList::from_der(list).map_err(|error| {
            file(path).error(format!(
                "it is not a version 2 X.509 CRL ({error}); `openssl ca` makes one if `crlnumber` \
                 is set"
            ))
        })?;
    }
    Ok(lists.into())
}

fn file(path: &Path) -> File<'_> {
    File { path, role: "a revocation list" }
}

/// webpki keeps this to itself. It follows the version, algorithm, issuer and date of issue.
fn next_update(list: &List) -> Option<DateTime> {
    let signed = elements(elements(list).next()?.value()).next()?;
    let time = elements(signed.value()).nth(4)?;
    let short = time.decode_as::<UtcTime>().map(|time| time.to_date_time());
    short.or_else(|_| time.decode_as::<GeneralizedTime>().map(|time| time.to_date_time())).ok()
}
