//! Turns a response's body into text, within a limit on its size.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use flate2::read::MultiGzDecoder;
use reqwest::Response;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE};

use super::html::readable;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::tool::blocking::run_blocking;
use crate::tools::built_in::redact;

/// How far into a page a browser looks for its character set.
const PRESCAN_BYTES: usize = 1024;

/// Gives the media type, and the text with its secrets taken out.
pub(super) async fn read(mut response: Response, limit: usize, ctx: &Context) -> Result<(String, String)> {
    let header = |name| response.headers().get(name).and_then(|it| it.to_str().ok()).map(str::to_ascii_lowercase);
    let (declared, compression) = (header(CONTENT_TYPE).unwrap_or_default(), header(CONTENT_ENCODING));
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Error::from_any)? {
        bytes.extend_from_slice(&chunk);
        check_size(&bytes, limit)?;
    }
    run_blocking(ctx, move |ctx| {
        let bytes = decompress(bytes, compression.as_deref(), limit)?;
        let media_type = declared.split(';').next().unwrap_or_default().trim().to_owned();
        let is_html = matches!(media_type.as_str(), "text/html" | "application/xhtml+xml");
        let in_page = || {
            let start = String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN_BYTES)]).to_ascii_lowercase();
            // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
            start.split("<meta").skip(1).find_map(|tag| charset(tag.split('>').next()?)).map(Encoding::output_encoding)
        };
        let encoding = charset(&declared).or_else(|| is_html.then(in_page)?).unwrap_or(UTF_8);
        let text = encoding.decode(&bytes).0.into_owned();
        if text.contains('\0') || media_type == "application/pdf" {
            return Err(Error::permanent(format!("the response, of type `{media_type}`, is not text")));
        }
        Ok((media_type, redact(ctx, if is_html { readable(&text) } else { text })))
    })
    .await
}

fn check_size(bytes: &[u8], limit: usize) -> Result<()> {
    if bytes.len() > limit {
        let message = format!("the response is over the limit of {limit} bytes, set by `max_bytes`");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(())
}

fn decompress(bytes: Vec<u8>, compression: Option<&str>, limit: usize) -> Result<Vec<u8>> {
    match compression {
        _ if bytes.is_empty() => Ok(bytes),
        None | Some("" | "identity") => Ok(bytes),
        Some("gzip" | "x-gzip") => {
            let mut plain = Vec::new();
            let mut decoder = MultiGzDecoder::new(&bytes[..]).take((limit as u64).saturating_add(1));
            decoder.read_to_end(&mut plain).map_err(|error| Error::permanent(format!("bad gzip data: {error}")))?;
            check_size(&plain, limit).map(|()| plain)
        }
        Some(other) => Err(Error::permanent(format!("the response is compressed with `{other}`, and not with gzip"))),
    }
}

fn charset(declaration: &str) -> Option<&'static Encoding> {
    let label = declaration.split_once("charset")?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label(label.split([' ', ';', '"', '\'', '/']).next()?.as_bytes())
}
