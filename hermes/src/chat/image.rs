//! An image in a user's message.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An image for a model to look at. It is always a URL: bytes are kept as a `data:` URL.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Image(Arc<str>);

impl Image {
    /// An image that the provider fetches, or a `data:` URL.
    pub fn url(url: impl Into<Arc<str>>) -> Self {
        Self(url.into())
    }

    /// An image that is sent with the request. `media_type` is, for instance, `image/png`.
    pub fn bytes(media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        use base64::prelude::{BASE64_STANDARD, Engine};

        Self::url(format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(bytes)))
    }

    /// The image's URL.
    pub fn as_url(&self) -> &str {
        &self.0
    }

    /// The media type and the Base64 text, if the URL holds the image itself.
    pub fn as_base64(&self) -> Option<(&str, &str)> {
        self.0.strip_prefix("data:")?.split_once(";base64,")
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.as_base64() {
            Some((media_type, data)) => write!(f, "Image({media_type}, {} bytes of Base64)", data.len()),
            None => write!(f, "Image({})", self.0),
        }
    }
}
