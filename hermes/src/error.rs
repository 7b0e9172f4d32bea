//! The one error type. Its kind decides whether the Router tries again.

use std::any::Any;
use std::error::Error as StdError;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io, iter};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::id::{Id, Name};

/// A result whose error is an [`Error`] unless it says otherwise.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error, boxed. Text converts to it too.
pub type BoxError = Box<dyn StdError + Send + Sync>;

/// What went wrong, as far as a caller would act differently on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Nothing took effect, and trying again may work.
    Transient,
    /// Trying again will not help.
    Permanent,
    /// The agent wants another attempt, with fresh results from its idempotent calls.
    StartOver,
    /// Content had the wrong shape.
    BadInput,
    /// No connection was made, so nothing took effect.
    Unreachable,
    /// A connection broke, perhaps after the request took effect.
    ConnectionLost,
    /// The recipient is being asked too often. Nothing took effect.
    RateLimited,
    /// The conversation does not fit the model's window.
    ContextLength,
    /// The call would cost more than a budget has left.
    Budget,
    /// A service refused a tool's credential, as with a 401. Its secrets are fetched afresh for one more attempt.
    Unauthorized,
    /// A person did not approve the call.
    Rejected,
    /// A timeout or a deadline passed.
    Timeout,
    /// The call or its run was cancelled.
    Cancelled,
    /// A handler panicked.
    Panic,
    /// Nothing is registered under that name.
    UnknownRecipient,
    /// A card or a hook does not allow the call. It reached no recipient.
    Refused,
    /// Something was larger or deeper than a stated limit.
    Limit,
    /// The run waits for an answer, and now belongs to the runtime.
    Waiting,
    /// The store failed.
    Store,
    /// The runtime, or something registered in it, is set up wrongly.
    Config,
    /// No run or wait has that id.
    NotFound,
    /// The id is taken, or the run is in a state that does not allow this.
    Conflict,
    /// The runtime has shut down.
    Shutdown,
    /// A handler failed without saying whether to try again. Agents are retried, and tools are not.
    #[default]
    #[serde(other)]
    Failed,
}

/// An error from hermes or from a handler. It is cheap to clone.
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Details {
    kind: ErrorKind,
    message: String,
    retryable: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    in_doubt: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    recipient: Option<Name>,
    #[serde(skip)]
    request_id: Option<Id>,
    #[serde(skip)]
    retry_after: Option<Duration>,
    #[serde(skip)]
    origin: Option<Origin>,
    #[serde(skip)]
    source: Option<Arc<dyn StdError + Send + Sync>>,
}

/// The failed call that an error came out of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub call: u32,
    /// A handler wrapped the error in one of its own, and so chose afresh whether to try again.
    pub wrapped: bool,
}

impl Error {
    /// An error of the given kind, from text or from another error, which becomes its source.
    pub fn new(kind: ErrorKind, cause: impl Into<BoxError>) -> Self {
        Self::from_boxed(cause.into()).wrapped_as(kind)
    }

    /// A failure that took no effect and is worth another attempt.
    pub fn transient(cause: impl Into<BoxError>) -> Self {
        Self::new(ErrorKind::Transient, cause)
    }

    /// A failure that is never retried.
    pub fn permanent(cause: impl Into<BoxError>) -> Self {
        Self::new(ErrorKind::Permanent, cause)
    }

    /// Asks for another attempt that forgets the records of idempotent calls. Effects are not repeated.
    pub fn start_over(cause: impl Into<BoxError>) -> Self {
        Self::new(ErrorKind::StartOver, cause)
    }

    /// Converts any error that a handler may return. A hermes error inside it keeps its kind.
    pub fn from_any<E: Into<BoxError> + 'static>(error: E) -> Self {
        let mut error = Some(error);
        // Boxing would hide the head of anyhow's chain from `downcast_ref`.
        match (&mut error as &mut dyn Any).downcast_mut::<Option<anyhow::Error>>().and_then(Option::take) {
            Some(error) => error.into(),
            None => Self::from_boxed(error.expect("not taken above").into()),
        }
    }

    /// Sets the least time to wait before the next attempt.
    pub fn with_retry_after(self, delay: Duration) -> Self {
        self.edit(|details| details.retry_after = Some(delay))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The description, with its causes, and without the recipient's name.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The run that this came from.
    pub fn request_id(&self) -> Option<&Id> {
        self.0.request_id.as_ref()
    }

    /// The agent, tool or flow that failed first.
    pub fn recipient(&self) -> Option<&str> {
        self.0.recipient.as_deref()
    }

    /// Whether a call that is not idempotent was cut off, and so may have taken effect.
    pub fn is_in_doubt(&self) -> bool {
        self.0.in_doubt
    }

    /// Whether the request surely took no effect, and sending it again may work.
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// The least time to wait before the next attempt, if the recipient named one.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// Whether a request from another process that ended so has failed for good, so that a repeat gets this again.
    pub(crate) fn is_final(&self) -> bool {
        use ErrorKind::*;

        !matches!(self.kind(), Cancelled | Timeout | Transient | Unreachable | RateLimited)
    }

    pub(crate) fn origin(&self) -> Option<Origin> {
        self.0.origin
    }

    pub(crate) fn of_run(self, request_id: &Id) -> Self {
        self.edit(|details| details.request_id = Some(request_id.clone()))
    }

    /// Marks this as the outcome of a call, which has had its retries.
    pub(crate) fn out_of(self, call: u32) -> Self {
        self.edit(|details| {
            details.origin = Some(Origin { call, wrapped: false });
            details.retryable = false;
        })
    }

    /// Names the recipient that failed, unless one beneath it failed first.
    pub(crate) fn raised_by(self, recipient: &Name) -> Self {
        self.edit(|details| _ = details.recipient.get_or_insert_with(|| recipient.clone()))
    }

    pub(crate) fn doubted(self) -> Self {
        self.edit(|details| details.in_doubt = true)
    }

    /// Puts `context` before the message, and changes nothing else.
    pub(crate) fn context(self, context: impl fmt::Display) -> Self {
        self.edit(|details| details.message = format!("{context}: {}", details.message))
    }

    /// Replaces the message, and drops the source, which would still say what the message did.
    pub(crate) fn reworded(self, message: String) -> Self {
        self.edit(|details| (details.message, details.source) = (message, None))
    }

    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        Self::new(ErrorKind::Panic, format!("panicked: {}", text.unwrap_or("no message")))
    }

    fn edit(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    fn wrapped_as(self, kind: ErrorKind) -> Self {
        self.edit(|details| {
            details.kind = kind;
            details.retryable = matches!(kind, ErrorKind::Transient | ErrorKind::Unreachable | ErrorKind::RateLimited);
            details.origin = details.origin.map(|origin| Origin { wrapped: true, ..origin });
        })
    }

    fn from_boxed(error: BoxError) -> Self {
        match error.downcast::<Self>() {
            Ok(ours) => *ours,
            Err(other) => Self::describe(&*other).edit(|details| details.source = Some(other.into())),
        }
    }

    /// Reads a chain of causes. The message holds them all, since a journal keeps only text.
    fn describe(error: &(dyn StdError + 'static)) -> Self {
        let mut message = String::new();
        let mut kind = None;
        for cause in iter::successors(Some(error), |&cause| next_cause(cause)) {
            let ours = cause.downcast_ref::<Self>();
            let text = ours.map_or_else(|| cause.to_string(), |ours| ours.message().into());
            let text = shorten(text);
            if !message.contains(&text) {
                message = if message.is_empty() { text } else { format!("{message}: {text}") };
            }
            if let Some(ours) = ours {
                return ours.clone().edit(|details| details.message = message);
            }
            kind = kind.or_else(|| classify(cause));
        }
        Self(Arc::new(Details { message, ..Details::default() })).wrapped_as(kind.unwrap_or_default())
    }
}

/// A message may quote a whole input, and is copied to each call that passes it up.
fn shorten(text: String) -> String {
    const KEPT_AT_EACH_END: usize = 8192;

    if text.len() <= 3 * KEPT_AT_EACH_END {
        return text;
    }
    let (head, tail) =
        (text.floor_char_boundary(KEPT_AT_EACH_END), text.ceil_char_boundary(text.len() - KEPT_AT_EACH_END));
    format!("{} … {}", &text[..head], &text[tail..])
}

/// As `source`, but an `io::Error` gives the error that it wraps, which its own `source` skips.
fn next_cause<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(inner) => Some(inner),
        None => error.source(),
    }
}

/// The kind that another library's error stands for.
fn classify(error: &(dyn StdError + 'static)) -> Option<ErrorKind> {
    use io::ErrorKind::*;

    #[cfg(feature = "http-client")]
    match error.downcast_ref::<reqwest::Error>() {
        Some(http) if http.status() == Some(reqwest::StatusCode::UNAUTHORIZED) => return Some(ErrorKind::Unauthorized),
        Some(http) if http.is_connect() => return Some(ErrorKind::Unreachable),
        Some(http) if http.is_timeout() || http.is_request() || http.is_body() || http.is_decode() => {
            return Some(ErrorKind::ConnectionLost);
        }
        _ => {}
    }
    if error.is::<tokio::time::error::Elapsed>() {
        return Some(ErrorKind::ConnectionLost);
    }
    if error.downcast_ref().is_some_and(serde_json::Error::is_data) {
        return Some(ErrorKind::BadInput);
    }
    match error.downcast_ref::<io::Error>()?.kind() {
        ConnectionRefused | AddrNotAvailable => Some(ErrorKind::Unreachable),
        // A route can also vanish after a request was sent, so these prove nothing about its effect.
        HostUnreachable | NetworkUnreachable | NetworkDown => Some(ErrorKind::ConnectionLost),
        ConnectionReset | ConnectionAborted | NotConnected | BrokenPipe | UnexpectedEof | TimedOut => {
            Some(ErrorKind::ConnectionLost)
        }
        _ => None,
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(recipient) = self.recipient() {
            write!(f, "`{recipient}`: ")?;
        }
        f.write_str(self.message())?;
        if self.is_in_doubt() {
            f.write_str(" (in doubt: the call may have taken effect)")?;
        }
        Ok(())
    }
}

/// This is what a `main` that returns an error prints, so it reads as a sentence.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.request_id() {
            Some(id) => write!(f, "{self} [{:?}, run {id}]", self.kind()),
            None => write!(f, "{self} [{:?}]", self.kind()),
        }
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

/// Errors are equal if they would be written the same.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.kind(), self.message(), self.recipient(), self.is_in_doubt())
            == (other.kind(), other.message(), other.recipient(), other.is_in_doubt())
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Arc::deserialize(deserializer).map(Self)
    }
}

impl From<BoxError> for Error {
    fn from(error: BoxError) -> Self {
        Self::from_boxed(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::from_boxed(error.into())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::from_boxed(error.into())
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::describe(error.as_ref()).edit(|details| details.source = Some(BoxError::from(error).into()))
    }
}
