//! The struct that holds a tool's arguments, with a field for each parameter.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ExprLit, Generics, Ident, Lit, Meta, Pat, PatType, Result, Visibility};

use crate::attributes::{conditions, is};
use crate::handler::{Handler, depends_on, local, recase};
use crate::message;

pub struct Arguments<'a> {
    function: &'a Ident,
    fields: Vec<Field<'a>>,
}

struct Field<'a> {
    name: Ident,
    parameter: &'a PatType,
    default: Option<TokenStream>,
}

/// `RefundArgs` for `refund`.
pub fn type_name(function: &Ident) -> Ident {
    recase(function, str::to_upper_camel_case, "Args")
}

/// The parameter's name without a leading underscore, which only tells the compiler that it is unused.
pub fn field_name(parameter: &Ident) -> Ident {
    let plain = parameter.to_string().strip_prefix('_').and_then(|rest| syn::parse_str::<Ident>(rest).ok());
    plain.map_or_else(|| parameter.clone(), |plain| Ident::new(&plain.to_string(), parameter.span()))
}

impl<'a> Arguments<'a> {
    pub fn parse(handler: &Handler<'a>, generics: &Generics) -> Result<Self> {
        let fields = handler.inputs().map(|parameter| Field::parse(parameter, generics)).collect::<Result<_>>()?;
        Ok(Self { function: &handler.signature.ident, fields })
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// The type that arguments are read as.
    pub fn read_as(&self) -> TokenStream {
        if self.is_empty() { quote!(::hermes::__private::NoArguments) } else { self.sent_as() }
    }

    /// The input type of the tool's address.
    pub fn sent_as(&self) -> TokenStream {
        if self.is_empty() { quote!(()) } else { type_name(self.function).into_token_stream() }
    }

    /// Each field, moved out of the local `arguments`.
    pub fn values(&self) -> impl Iterator<Item = TokenStream> {
        self.fields.iter().map(|Field { name, parameter, .. }| {
            let (conditions, arguments) = (conditions(&parameter.attrs), local("arguments"));
            quote!(#conditions #arguments.#name)
        })
    }

    pub fn define(&self, visibility: &Visibility, tool: &str, conditions: &TokenStream) -> TokenStream {
        if self.is_empty() {
            return TokenStream::new();
        }
        let (name, derives) = (type_name(self.function), message::derives());
        let doc = format!("The arguments of the tool `{tool}`.");
        let fields = self.fields.iter().map(|field| field.define(visibility, &name));
        let defaults: Vec<_> = self.fields.iter().filter_map(Field::define_default).collect();
        let defaults = (!defaults.is_empty()).then(|| quote!(#conditions impl #name { #(#defaults)* }));
        // `for<>` defers the bound to the struct's uses, which spares the user an error from inside each derive.
        let plain = self.fields.iter().filter(|field| field.is_plain()).map(|field| &field.parameter.ty);
        let bounds = plain.map(|ty| quote_spanned!(ty.span()=> for<'any> #ty: ::hermes::__private::Derived));
        quote! {
            #conditions
            #[doc = #doc]
            #derives
            #[serde(deny_unknown_fields)]
            #[schemars(description = "")]
            #visibility struct #name where #(#bounds),* { #(#fields),* }

            #defaults
        }
    }
}

impl<'a> Field<'a> {
    fn parse(parameter: &'a PatType, generics: &Generics) -> Result<Self> {
        let Pat::Ident(pattern) = &*parameter.pat else {
            let advice = "a tool's parameter needs a plain name, since callers pass arguments by name";
            return Err(Error::new_spanned(&parameter.pat, advice));
        };
        if depends_on(&parameter.ty, generics) {
            let advice = "a tool's argument cannot use `Self` or a generic parameter: name the type, or use `Value`";
            return Err(Error::new_spanned(&parameter.ty, advice));
        }
        let default = parameter.attrs.iter().find(|attribute| is(attribute, "default"));
        Ok(Self { name: field_name(&pattern.ident), parameter, default: default.map(default_value).transpose()? })
    }

    /// Whether its type is surely there, and is read and written in the usual way.
    fn is_plain(&self) -> bool {
        self.parameter.attrs.iter().all(|attribute| is(attribute, "doc") || is(attribute, "default"))
    }

    fn default_function(&self) -> Ident {
        format_ident!("default_{}", self.name, span = proc_macro2::Span::call_site())
    }

    fn define(&self, visibility: &Visibility, owner: &Ident) -> TokenStream {
        let Self { name, parameter: PatType { attrs, ty, .. }, .. } = self;
        let kept = attrs.iter().filter(|a| ["doc", "cfg", "serde", "schemars"].iter().any(|name| is(a, name)));
        let default = self.default.as_ref().map(|_| {
            let path = format!("{owner}::{}", self.default_function());
            quote!(#[serde(default = #path)])
        });
        // A doc comment for `missing_docs`, which is kept out of the schema.
        let filler = attrs.iter().all(|a| !is(a, "doc") && !describes(a)).then(|| {
            let doc = format!("The argument `{}`.", name.unraw());
            quote!(#[doc = #doc] #[schemars(description = "")])
        });
        quote!(#(#kept)* #default #filler #visibility #name: #ty)
    }

    fn define_default(&self) -> Option<TokenStream> {
        let (value, function, ty) = (self.default.as_ref()?, self.default_function(), &self.parameter.ty);
        let conditions = conditions(&self.parameter.attrs);
        Some(quote!(#conditions fn #function() -> #ty { #value }))
    }
}

/// Whether the attribute is `#[schemars(description = ..)]`, which may be given only once.
fn describes(attribute: &Attribute) -> bool {
    let Meta::List(list) = &attribute.meta else { return false };
    is(attribute, "schemars") && list.tokens.clone().into_iter().any(|token| token.to_string() == "description")
}

fn default_value(attribute: &Attribute) -> Result<TokenStream> {
    let value = match &attribute.meta {
        Meta::Path(path) => return Ok(quote_spanned!(path.span()=> ::core::default::Default::default())),
        Meta::NameValue(pair) => pair.value.clone(),
        Meta::List(list) => list.parse_args()?,
    };
    Ok(match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
            quote_spanned!(text.span()=> ::hermes::__private::from_text(#text))
        }
        other => other.into_token_stream(),
    })
}
