//! What a handler returns: a value, nothing, or a `Result` under any name.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericArgument, Generics, PathArguments, PathSegment, Result, ReturnType, Signature, Type, parse_quote};

use crate::handler::{bare, depends_on, local, require_owned};

/// A handler's return type, taken apart.
pub struct Output {
    /// The type of a success.
    pub value: TokenStream,
    /// The return type as a `Returns`.
    returns: TokenStream,
    error: TokenStream,
}

impl Output {
    pub fn parse(signature: &Signature, generics: &Generics, role: &str) -> Result<Self> {
        let written: Type = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => bare(ty).clone(),
        };
        let last = if let Type::Path(ty) = &written { ty.path.segments.last() } else { None };
        let argument = |index| type_argument(last.filter(|last| last.ident == "Result")?, index);
        let success = argument(0);
        require_owned(success.unwrap_or(&written), role, "output").or_else(|error| {
            // Another alias of `Result` may hold a `&'static str` as its error.
            if success.is_none() && last.is_some_and(is_named_result) { Ok(()) } else { Err(error) }
        })?;

        let fallible = if success.is_some() || last.is_none() || depends_on(&written, generics) {
            // A constant expression cannot use generic parameters, so there the name has to tell.
            last.is_some_and(is_named_result).into_token_stream()
        } else {
            quote!({
                #[allow(unused_imports)]
                use ::hermes::__private::NotResult as _;
                <::hermes::__private::Probe<#written>>::IS_RESULT
            })
        };
        let returns = quote_spanned!(written.span()=> <#written as ::hermes::__private::Returns<#fallible>>);
        let value = success.map_or_else(|| quote_spanned!(written.span()=> #returns::Value), ToTokens::to_token_stream);
        let error = argument(1).map_or_else(|| quote_spanned!(written.span()=> #returns::Error), Type::to_token_stream);
        Ok(Self { value, returns, error })
    }

    /// The type of a success as a `Message`.
    pub fn message(&self) -> TokenStream {
        as_message(&self.value)
    }

    /// Turns what `call` returns into a `Result<Content>`.
    pub fn finish(&self, call: &TokenStream) -> TokenStream {
        let (Self { returns, error, .. }, message, outcome) = (self, self.message(), local("outcome"));
        let failure = quote_spanned!(error.span()=> <#error as ::hermes::__private::Failure>);
        quote!(match #returns::split(#call) {
            ::core::result::Result::Ok(#outcome) => #message::write(#outcome),
            ::core::result::Result::Err(#outcome) => ::core::result::Result::Err(#failure::into_error(#outcome)),
        })
    }
}

/// Every use of a user's type goes through this one path, so the compiler reports a bad type once.
pub fn as_message(ty: &impl ToTokens) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::hermes::__private::Message>)
}

fn is_named_result(last: &PathSegment) -> bool {
    last.ident.to_string().ends_with("Result")
}

fn type_argument(segment: &PathSegment, index: usize) -> Option<&Type> {
    let PathArguments::AngleBracketed(generic) = &segment.arguments else { return None };
    if let GenericArgument::Type(ty) = generic.args.iter().nth(index)? { Some(ty) } else { None }
}
