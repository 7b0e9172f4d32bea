//! Errors on their way out of the SQLite store.

use std::path::Path;

use crate::error::{BoxError, Error, ErrorKind};

/// A result whose error does not yet name the store.
pub(super) type Attempt<T> = Result<T, BoxError>;

/// Names the store in an error. Only a [`refusal`] is not a failure of the store itself.
pub(super) fn failure(path: &Path, cause: impl Into<BoxError>) -> Error {
    let error = cause.into().downcast::<Error>().map_or_else(|other| Error::new(ErrorKind::Store, other), |ours| *ours);
    error.context(format_args!("store `{}`", path.display()))
}

/// An error that trying again will not cure.
pub(super) fn refusal(reason: impl Into<String>) -> BoxError {
    Error::new(ErrorKind::Config, reason.into()).into()
}
