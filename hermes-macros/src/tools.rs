//! `#[tools]`: the methods of a value with state, each as a tool.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Item, Result};

use crate::attributes::{conditions, mark_options, methods, strip_marks};
use crate::handler::{constant, local, require_distinct, require_inherent};
use crate::options::Options;
use crate::tool::Tool;

pub fn expand(options: TokenStream, item: &Item) -> Result<TokenStream> {
    let Item::Impl(block) = item else {
        return Err(Error::new(
            Span::call_site(),
            "`#[tools]` goes on an `impl` block; on a function, write `#[tool]`",
        ));
    };
    Options::parse(options, "tools", &[])?;
    require_inherent(block, "tools")?;
    let mut tools = Vec::new();
    for method in methods(block) {
        if let Some(options) = mark_options(method, "tool")? {
            let tool = Tool::parse(options, &method.attrs, &method.sig, &block.generics)?;
            tools.push((tool, method, conditions(&method.attrs)));
        }
    }
    if tools.is_empty() {
        return Err(Error::new_spanned(&block.self_ty, "this block has no tools: mark a method with `#[tool]`"));
    }
    require_distinct(tools.iter().filter(|(.., cfg)| cfg.is_empty()).map(|(tool, ..)| &tool.name), "tools")?;

    let definitions =
        tools.iter().map(|(tool, method, cfg)| tool.arguments.define(&method.vis, &tool.name.value(), cfg));
    let addresses = tools.iter().map(|(tool, method, cfg)| {
        let (visibility, constant, name) = (&method.vis, constant(&method.sig.ident), &tool.name);
        let (input, output) = (tool.arguments.sent_as(), &tool.output.value);
        let doc = format!("The address of the tool `{}`.", name.value());
        quote! {
            #cfg
            #[doc = #doc]
            #visibility const #constant: ::hermes::Address<#input, #output> = ::hermes::Address::new(#name);
        }
    });
    let (state, arguments, ctx) = (local("state"), local("arguments"), local("ctx"));
    let entries = tools.iter().map(|(tool, method, cfg)| {
        let function = &method.sig.ident;
        let (card, approval, call) = (tool.card(), tool.approval(), tool.call(&quote!(Self::#function), Some(&state)));
        quote! {
            #cfg
            ::hermes::__private::Method {
                card: || #card,
                call: |#state, #arguments, #ctx| #call,
                needs_approval: |#arguments| #approval,
            }
        }
    });

    let (plain, ty) = (strip_marks(block, "tool"), &block.self_ty);
    let (generics, _, bounds) = block.generics.split_for_impl();
    Ok(quote! {
        #plain
        #(#definitions)*

        impl #generics #ty #bounds { #(#addresses)* }

        impl #generics ::hermes::__private::Methods for #ty #bounds {
            fn methods() -> ::std::vec::Vec<::hermes::__private::Method<Self>> {
                ::std::vec![#(#entries),*]
            }
        }

        impl #generics ::hermes::IntoTools for #ty #bounds {
            fn into_tools(self) -> ::hermes::__private::Tools {
                ::hermes::IntoTools::into_tools(::std::sync::Arc::new(self))
            }
        }
    })
}
