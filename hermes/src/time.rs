//! Instants and durations, as hermes reads, writes and waits for them.

use std::fmt;
use std::ops::Add;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// An instant, to the microsecond. It is written as RFC 3339, and also read from Unix seconds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

/// Ties the monotonic clock to the calendar. Reading time through it follows tokio's paused clock.
struct Anchor {
    instant: Instant,
    micros: AtomicI64,
}

static ANCHOR: LazyLock<Anchor> =
    LazyLock::new(|| Anchor { instant: Instant::now(), micros: Timestamp::from(SystemTime::now()).0.into() });

/// The start of the year 9999, which RFC 3339 can still write.
const LATEST: i64 = 253_370_764_800_000_000;

impl Timestamp {
    /// The present. Under tokio's paused clock, it moves as that clock does.
    pub fn now() -> Self {
        let (anchor, now) = (&*ANCHOR, tokio::time::Instant::now().into_std());
        let elapsed = match now.checked_duration_since(anchor.instant) {
            Some(elapsed) => micros(elapsed),
            None => -micros(anchor.instant - now) - 1,
        };
        Self(anchor.micros.load(Relaxed) + elapsed)
    }

    /// Catches up with the calendar, which runs on while a machine is suspended.
    pub(crate) fn resynchronize() {
        let anchored = Self::from(SystemTime::now()).0 - micros(ANCHOR.instant.elapsed());
        if anchored.abs_diff(ANCHOR.micros.load(Relaxed)) > 1_000_000 {
            ANCHOR.micros.store(anchored, Relaxed);
        }
    }

    /// The instant this many microseconds after the Unix epoch.
    pub const fn from_micros(micros: i64) -> Self {
        Self(if micros < 0 {
            0
        } else if micros > LATEST {
            LATEST
        } else {
            micros
        })
    }

    /// Microseconds since the Unix epoch.
    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// The time from `earlier` to this, or zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros((self.0 - earlier.0).max(0) as u64)
    }

    /// A timer that ends at this instant.
    pub(crate) fn sleep(self) -> tokio::time::Sleep {
        tokio::time::sleep(self.since(Self::now()))
    }
}

fn micros(duration: Duration) -> i64 {
    duration.as_secs().min(LATEST as u64 / 1_000_000) as i64 * 1_000_000 + i64::from(duration.subsec_micros())
}

/// The earlier of two instants, where `None` is never.
pub(crate) fn earliest(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.into_iter().chain(b).min()
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_micros(self.0 + micros(duration))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::from_micros(micros(time.duration_since(UNIX_EPOCH).unwrap_or_default()))
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + time.since(Timestamp(0))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        jiff::Timestamp::from_microsecond(self.0).map_err(|_| fmt::Error)?.fmt(f)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let micros = match &value {
            Value::String(text) => text.parse().ok().map(jiff::Timestamp::as_microsecond),
            other => other.as_f64().map(|seconds| (seconds * 1e6).round() as i64),
        };
        micros.filter(|micros| (0..=LATEST).contains(micros)).map(Self).ok_or_else(|| {
            D::Error::custom(format!("{value} is not a time: write `2027-01-02T09:30:00Z`, or Unix seconds"))
        })
    }
}

/// Reads and writes a duration for `#[serde(with)]`: seconds as a number, or text such as `500ms`.
pub(crate) mod duration {
    use super::*;

    pub fn parse(text: &str) -> Result<Duration, String> {
        match text.trim().parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        }
        .ok_or_else(|| {
            format!("`{text}` is not a duration: write seconds as a number, or text such as `500ms` or `20m`")
        })
    }

    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(seconds(*duration))
    }

    /// Capped, because the longest `Duration` rounds up to a number that could not be read back.
    pub fn seconds(duration: Duration) -> f64 {
        duration.as_secs_f64().min(LATEST as f64 / 1e6)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => parse(&text),
            other => parse(&other.to_string()),
        }
        .map_err(D::Error::custom)
    }
}

/// As [`duration`], for an optional one.
pub(crate) mod optional_duration {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Written(#[serde(with = "duration")] Duration);

    pub fn serialize<S: Serializer>(duration: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
        duration.map(Written).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
        Ok(Option::<Written>::deserialize(deserializer)?.map(|written| written.0))
    }
}
