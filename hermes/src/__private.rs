//! What generated code calls. It is not part of the API.
