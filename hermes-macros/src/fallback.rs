//! What is emitted beside an error, so that one mistake gives one message.
//!
//! The user's item stays. Each name that the macro would have made gets the error itself as its type: the
//! compiler then accepts every use of that name, and prints the repeated error once.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, ImplItemFn, Item, ItemImpl, Signature, Visibility};

use crate::agent::is_action;
use crate::arguments;
use crate::attributes::{is_marked, methods, strip_marks, strip_parameters};
use crate::handler::constant;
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
    let (visibility, name, poison) = (&function.vis, type_name(&function.sig.ident), poison(error));
    let arguments = arguments(visibility, &function.sig, error);
    let stubs = quote!(#function #arguments #visibility const #name: #poison = ::core::unreachable!(););
    unchanged(stubs, error)
}

pub fn tools(item: Item, error: &Error) -> TokenStream {
    let block = match item {
        Item::Impl(block) => block,
        Item::Fn(_) => return tool(item, error),
        _ => return unchanged(item.into_token_stream(), error),
    };
    let is_tool = |method: &ImplItemFn| is_marked(method, "tool");
    let arguments = methods(&block).filter(|m| is_tool(m)).map(|method| arguments(&method.vis, &method.sig, error));
    let (plain, addresses) = (strip_marks(&block, "tool"), addresses(&block, is_tool, error));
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
            let (plain, addresses) = (strip_marks(block, "action"), addresses(block, is_action, error));
            (quote!(#plain #addresses), block.self_ty.to_token_stream(), &block.generics)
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

fn poison(error: &Error) -> TokenStream {
    error.into_iter().take(1).map(Error::into_compile_error).collect()
}

fn arguments(visibility: &Visibility, signature: &Signature, error: &Error) -> TokenStream {
    let (name, poison) = (arguments::type_name(&signature.ident), poison(error));
    quote!(#visibility type #name = #poison;)
}

fn addresses(block: &ItemImpl, has_address: fn(&ImplItemFn) -> bool, error: &Error) -> TokenStream {
    let (ty, (generics, _, bounds), poison) = (&block.self_ty, block.generics.split_for_impl(), poison(error));
    let names = methods(block).filter(|method| has_address(method)).map(|method| constant(&method.sig.ident));
    quote!(impl #generics #ty #bounds { #(pub const #names: #poison = ::core::unreachable!();)* })
}
