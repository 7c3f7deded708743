//! Time as the state machines see it.

use std::time::{Duration, SystemTime};

use a2a_spec::Timestamp;
use serde::{Deserialize, Serialize};

/// Microseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(pub u64);

impl Moment {
    /// The system's time.
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// The moment `wait` later.
    #[must_use]
    pub fn after(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(wait.as_micros().try_into().unwrap_or(u64::MAX)))
    }

    /// The time since `earlier`, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    /// The same instant as a date and time.
    pub fn timestamp(self) -> Timestamp {
        let since_epoch = Duration::from_micros(self.0);
        let seconds = since_epoch.as_secs().min(LATEST_SECOND);
        Timestamp::from_unix(seconds.cast_signed(), since_epoch.subsec_nanos().cast_signed())
            .expect("the years 1970 to 9999 are in range")
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        Self(0).after(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    }
}

/// The start of the year 9999.
const LATEST_SECOND: u64 = 253_370_764_800;
