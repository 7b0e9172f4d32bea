//! Ids and names: short text that is free to copy.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::time::Timestamp;

/// The name of an agent, tool, flow, action or step. It dereferences to `str`.
pub type Name = SmolStr;

/// Identifies a run, a message or a span. It dereferences to `str`.
///
/// Ids from outside are any short text, and come back unchanged.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Id(SmolStr);

/// The most that a `SmolStr` holds without allocating.
const DIGITS: usize = 23;
const RANDOM_BITS: u32 = 70;

thread_local! {
    // Seeded by the operating system: fastrand's own seed can repeat between processes.
    static RANDOM: RefCell<fastrand::Rng> = RefCell::new(fastrand::Rng::with_seed({
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        high ^ low
    }));
}

impl Id {
    /// The longest id that hermes accepts, in bytes.
    pub const MAX_LEN: usize = 256;

    /// A new id. Ids sort by the millisecond in which they were made.
    pub fn generate() -> Self {
        Self::generate_at(Timestamp::now())
    }

    pub(crate) fn generate_at(now: Timestamp) -> Self {
        let random = RANDOM.with_borrow_mut(|random| random.u128(..1 << RANDOM_BITS));
        Self::from_bits(((now.as_micros() / 1000) as u128) << RANDOM_BITS | random)
    }

    /// The id of something beneath this one. Stored runs depend on this function never changing.
    pub(crate) fn derive(&self, label: &str, detail: u128) -> Self {
        Self::from_bits(mix(mix(detail, self.as_bytes()), label.as_bytes()))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn from_bits(bits: u128) -> Self {
        const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
        // In two halves, since shifting all 128 bits is slow.
        let (high, low) = ((bits >> 60) as u64, bits as u64);
        let digits: [u8; DIGITS] = std::array::from_fn(|i| match 5 * (DIGITS - 1 - i) {
            shift @ 60.. => ALPHABET[(high >> (shift - 60)) as usize & 31],
            shift => ALPHABET[(low >> shift) as usize & 31],
        });
        Self(SmolStr::new_inline(str::from_utf8(&digits).expect("the alphabet is ASCII")))
    }
}

/// Folds `bytes` into a running 128-bit hash.
pub(crate) fn mix(state: u128, bytes: &[u8]) -> u128 {
    xxh3_128_with_seed(bytes, state as u64) ^ state.rotate_left(64)
}

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Id {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Id {
    fn borrow(&self) -> &str {
        self
    }
}

impl From<&str> for Id {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Id {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&String> for Id {
    fn from(text: &String) -> Self {
        Self(text.into())
    }
}

impl From<&Id> for Id {
    fn from(id: &Id) -> Self {
        id.clone()
    }
}

impl PartialEq<str> for Id {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Id {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
