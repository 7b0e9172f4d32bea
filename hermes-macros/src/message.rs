//! `#[message]`: the three derives that a value needs to travel in an envelope.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Fields, Generics, Item, Path, Result, Token};

use crate::attributes::is;
use crate::handler::require_owned;
use crate::options::Options;

const DERIVED: [&str; 3] = ["Serialize", "Deserialize", "JsonSchema"];

/// The derives, by paths that need no dependency but hermes.
pub fn derives() -> TokenStream {
    quote! {
        #[derive(
            ::hermes::__private::serde::Serialize,
            ::hermes::__private::serde::Deserialize,
            ::hermes::__private::schemars::JsonSchema,
        )]
        #[serde(crate = "::hermes::__private::serde")]
        #[schemars(crate = "::hermes::__private::schemars")]
    }
}

/// The derives stay even after an error, so that the type's users still compile.
pub fn expand(options: TokenStream, mut item: Item) -> TokenStream {
    let (attributes, generics, fields) = match &mut item {
        Item::Struct(item) => (&mut item.attrs, &item.generics, vec![&item.fields]),
        Item::Enum(item) => (&mut item.attrs, &item.generics, item.variants.iter().map(|v| &v.fields).collect()),
        _ => {
            let error = Error::new(Span::call_site(), "`#[message]` goes on a struct or an enum").into_compile_error();
            return quote!(#error #item);
        }
    };
    let checks =
        [Options::parse(options, "message", &[]).map(drop), remove_repeats(attributes), own(generics, &fields)];
    let errors = checks.into_iter().filter_map(Result::err).map(Error::into_compile_error);
    let derives = derives();
    quote!(#(#errors)* #derives #item)
}

/// Takes out, and reports, a derive that `#[message]` makes too.
fn remove_repeats(attributes: &mut [Attribute]) -> Result<()> {
    let mut outcome = Ok(());
    for attribute in attributes.iter_mut().filter(|attribute| is(attribute, "derive")) {
        let paths = attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?;
        let is_ours = |path: &Path| path.segments.last().is_some_and(|last| DERIVED.iter().any(|d| last.ident == d));
        let (repeats, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_ours);
        if let Some(repeat) = repeats.first() {
            let advice = "`#[message]` derives `Serialize`, `Deserialize` and `JsonSchema` already: remove this";
            outcome = outcome.and(Err(Error::new_spanned(repeat, advice)));
            *attribute = syn::parse_quote!(#[derive(#(#others),*)]);
        }
    }
    outcome
}

fn own(generics: &Generics, fields: &[&Fields]) -> Result<()> {
    if let Some(lifetime) = generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a message owns its data, so it has no lifetime: use `String` for `&str`",
        ));
    }
    // A `#[serde]` attribute may skip the field, or read it in a way of its own.
    let mut plain = fields.iter().copied().flatten().filter(|field| !field.attrs.iter().any(|a| is(a, "serde")));
    plain.try_for_each(|field| require_owned(&field.ty, "a message", "field"))
}
