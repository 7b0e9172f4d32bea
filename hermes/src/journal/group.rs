//! Group commit: appends that arrive while one batch is being written share the next.
