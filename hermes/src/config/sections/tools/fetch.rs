//! `tools.fetch:`

use serde::Deserialize;

use super::register::register;
use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::config::secret::Secret;
use crate::error::Result;
use crate::flow::file::tree::Entry;
use crate::id::Name;
use crate::tools::Fetch;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Declared {
    name: Option<Name>,
    hosts: Vec<String>,
    addresses: Vec<String>,
    proxy: Option<Secret>,
    secret_headers: Vec<SecretHeader>,
    max_bytes: Option<usize>,
}

#[derive(Deserialize)]
struct SecretHeader {
    origin: String,
    header: String,
    #[serde(default)]
    prefix: String,
    secret: Name,
}

pub fn read(entry: &Entry, document: &mut Document, draft: &mut Draft) {
    register(entry, document, draft, |declared, _| make(declared));
}

fn make(declared: Declared) -> Result<Fetch> {
    let mut fetch = declared.name.into_iter().fold(Fetch::new(), Fetch::name);
    fetch = declared.hosts.iter().try_fold(fetch, |fetch, host| fetch.host(host))?;
    fetch = declared.addresses.iter().try_fold(fetch, |fetch, range| fetch.address(range))?;
    fetch = declared.proxy.iter().try_fold(fetch, |fetch, Secret(url)| fetch.proxy(url))?;
    for SecretHeader { origin, header, prefix, secret } in declared.secret_headers {
        fetch = fetch.secret_header(&origin, &header, &prefix, secret)?;
    }
    Ok(declared.max_bytes.into_iter().fold(fetch, Fetch::max_bytes))
}
