//! What is emitted beside an error, so that one mistake gives one message.
//!
//! The user's item stays, and each name that the macro would have made gets a stand-in that accepts any use.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Error, FnArg, Generics, ImplItemFn, Item, ItemImpl, Pat, PatType, Signature, Visibility};

use crate::agent::is_action;
use crate::arguments::{self, field_name};
use crate::attributes::{is_marked, methods, strip_marks, strip_parameters};
use crate::handler::{constant, depends_on, is_context, require_owned};
use crate::model_agent::takes_anything;
use crate::tool::type_name;

pub fn unchanged(item: TokenStream, error: &Error) -> TokenStream {
    let error = error.to_compile_error();
    quote!(#error #item)
}

pub fn tool(item: Item, error: &Error) -> TokenStream {
    let Item::Fn(mut function) = item else { return tools(item, error) };
    strip_parameters(&mut function.sig);
    if function.sig.receiver().is_some() {
        return unchanged(function.into_token_stream(), error);
    }
    let (visibility, name) = (&function.vis, type_name(&function.sig.ident));
    let arguments = arguments(visibility, &function.sig, &Generics::default());
    let stubs = quote! {
        #function #arguments

        #[allow(non_upper_case_globals)]
        #visibility const #name: ::hermes::__private::Invalid = ::hermes::__private::Invalid;
    };
    unchanged(stubs, error)
}

pub fn tools(item: Item, error: &Error) -> TokenStream {
    let block = match item {
        Item::Impl(block) => block,
        Item::Fn(_) => return tool(item, error),
        _ => return unchanged(item.into_token_stream(), error),
    };
    let is_tool = |method: &ImplItemFn| is_marked(method, "tool");
    let arguments =
        methods(&block).filter(|m| is_tool(m)).map(|method| arguments(&method.vis, &method.sig, &block.generics));
    let (plain, addresses) = (strip_marks(&block, "tool"), addresses(&block, is_tool));
    let (ty, (generics, _, bounds)) = (&block.self_ty, block.generics.split_for_impl());
    let stubs = quote! {
        #plain #addresses #(#arguments)*

        impl #generics ::hermes::IntoTools for #ty #bounds {
            fn into_tools(self) -> ::hermes::__private::Tools { ::core::unreachable!() }
        }
    };
    unchanged(stubs, error)
}

pub fn agent(item: Item, error: &Error) -> TokenStream {
    let (kept, ty, generics) = match &item {
        Item::Impl(block) if block.trait_.is_none() => {
            let (plain, addresses) = (strip_marks(block, "action"), addresses(block, is_action));
            (quote!(#plain #addresses), block.self_ty.to_token_stream(), &block.generics)
        }
        Item::Struct(plain) => {
            let (name, (_, parameters, _)) = (&plain.ident, plain.generics.split_for_impl());
            let address = plain.generics.params.is_empty().then(|| {
                let takes = takes_anything(name, &quote!(""), &quote!(::hermes::Content));
                quote!(#takes impl<__Output> ::hermes::Gives<__Output> for #name {})
            });
            (quote!(#plain #address), quote!(#name #parameters), &plain.generics)
        }
        _ => return unchanged(item.into_token_stream(), error),
    };
    let (generics, _, bounds) = generics.split_for_impl();
    let stubs = quote! {
        #kept

        #[::hermes::async_trait]
        impl #generics ::hermes::Agent for #ty #bounds {
            fn card(&self) -> ::hermes::AgentCard { ::core::unreachable!() }

            async fn process(
                &self,
                _: ::hermes::MessageEnvelope,
                _: &::hermes::Context,
            ) -> ::hermes::Result<::hermes::MessageEnvelope> {
                ::core::unreachable!()
            }
        }
    };
    unchanged(stubs, error)
}

/// The struct of a tool's arguments, in which a field whose type is at fault takes any value.
fn arguments(visibility: &Visibility, signature: &Signature, outer: &Generics) -> TokenStream {
    let (mut parameters, mut fields) = (Vec::new(), Vec::new());
    for input in &signature.inputs {
        let FnArg::Typed(PatType { pat, ty, .. }) = input else { continue };
        let (Pat::Ident(pattern), Ok(false)) = (&**pat, is_context(ty)) else { continue };
        let (name, any) = (field_name(&pattern.ident), format_ident!("Any{}", fields.len()));
        if require_owned(ty, "", "").is_err() || depends_on(ty, outer) || depends_on(ty, &signature.generics) {
            fields.push(quote!(#name: #any));
            parameters.push(any);
        } else {
            fields.push(quote!(#name: #ty));
        }
    }
    let name = arguments::type_name(&signature.ident);
    quote!(#visibility struct #name<#(#parameters = ()),*> { #(#visibility #fields),* })
}

fn addresses(block: &ItemImpl, has_address: fn(&ImplItemFn) -> bool) -> TokenStream {
    let (ty, (generics, _, bounds)) = (&block.self_ty, block.generics.split_for_impl());
    let names = methods(block).filter(|method| has_address(method)).map(|method| constant(&method.sig.ident));
    quote!(impl #generics #ty #bounds { #(pub const #names: &'static str = "";)* })
}
