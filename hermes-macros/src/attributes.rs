//! Reads and removes the attributes that only these macros understand.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, FnArg, ImplItem, ImplItemFn, ItemImpl, Meta, Result, Signature};

/// What a tool's parameter may carry for its field. The compiler refuses them all on a parameter.
const FOR_FIELDS: [&str; 4] = ["doc", "default", "serde", "schemars"];

/// Whether the attribute is `name`, written alone or at the end of a path such as `hermes::tool`.
pub fn is(attribute: &Attribute, name: &str) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == name)
}

/// An expression for the whole doc comment. The compiler joins it, so `include_str!` works too.
pub fn doc_comment(attributes: &[Attribute]) -> TokenStream {
    let docs = attributes.iter().filter(|attribute| is(attribute, "doc"));
    let lines = docs.filter_map(|doc| doc.meta.require_name_value().ok()).map(|doc| &doc.value);
    quote!(::core::concat!(#(#lines, "\n"),*))
}

/// The `#[cfg]` attributes, which whatever is generated from an item must repeat.
pub fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|attribute| is(attribute, "cfg"));
    quote!(#(#conditions)*)
}

/// The options of the `#[mark]` on a method, if it has one.
pub fn mark_options(method: &ImplItemFn, mark: &str) -> Result<Option<TokenStream>> {
    let mut marks = method.attrs.iter().filter(|attribute| is(attribute, mark));
    match (marks.next().map(|first| &first.meta), marks.next()) {
        (_, Some(second)) => Err(Error::new_spanned(second, format!("write one `#[{mark}]`, with all its options"))),
        (None, _) => Ok(None),
        (Some(Meta::Path(_)), _) => Ok(Some(TokenStream::new())),
        (Some(meta), _) => Ok(Some(meta.require_list()?.tokens.clone())),
    }
}

pub fn is_marked(method: &ImplItemFn, mark: &str) -> bool {
    method.attrs.iter().any(|attribute| is(attribute, mark))
}

pub fn methods(block: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    block.items.iter().filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None })
}

/// Removes from the parameters what was meant for their fields.
pub fn strip_parameters(signature: &mut Signature) {
    for input in &mut signature.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| !FOR_FIELDS.iter().any(|name| is(attribute, name)));
        }
    }
}

/// The block as the compiler is to see it, with no `#[mark]` left.
pub fn strip_marks(block: &ItemImpl, mark: &str) -> ItemImpl {
    let mut block = block.clone();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item
            && is_marked(method, mark)
        {
            method.attrs.retain(|attribute| !is(attribute, mark));
            if mark == "tool" {
                strip_parameters(&mut method.sig);
            }
        }
    }
    block
}
