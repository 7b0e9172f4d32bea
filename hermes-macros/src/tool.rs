//! `#[tool]`: one tool, from a function or a method.

use heck::ToUpperCamelCase;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, Error, Generics, Ident, Item, LitStr, Result, Signature};

use crate::arguments::Arguments;
use crate::attributes::strip_parameters;
use crate::handler::{Handler, local, recase};
use crate::options::Options;
use crate::output::Output;

const OPTIONS: &[&str] =
    &["name", "description", "idempotent", "timeout", "retries", "concurrency", "approve", "approve_when"];

/// A valid tool. The expressions that it gives use the locals `arguments` and `ctx`.
pub struct Tool<'a> {
    pub name: LitStr,
    pub arguments: Arguments<'a>,
    pub output: Output,
    handler: Handler<'a>,
    description: TokenStream,
    policy: TokenStream,
    idempotent: bool,
    /// A `fn(&Args) -> bool`.
    approve_when: Option<TokenStream>,
}

/// `CountWords` for `count_words`.
pub fn type_name(function: &Ident) -> Ident {
    recase(function, str::to_upper_camel_case, "")
}

pub fn expand(options: TokenStream, item: &Item) -> Result<TokenStream> {
    let function = match item {
        Item::Fn(function) => function,
        Item::Impl(_) => return Err(misplaced("write `#[tools]` on an `impl` block, and `#[tool]` on its methods")),
        _ => return Err(misplaced("`#[tool]` goes on a function; for a type with state, see `#[tools]`")),
    };
    if let Some(receiver) = function.sig.receiver() {
        return Err(Error::new_spanned(receiver, "a method is a tool only in an `impl` block marked `#[tools]`"));
    }
    let tool = Tool::parse(options, &function.attrs, &function.sig, &Generics::default())?;

    let mut plain = function.clone();
    strip_parameters(&mut plain.sig);
    let (visibility, name, ident) = (&function.vis, &tool.name, type_name(&function.sig.ident));
    let doc = format!("The tool `{}`, to register and to call.", name.value());
    let definition = tool.arguments.define(visibility, &name.value(), &TokenStream::new());
    let (input, output) = (tool.arguments.sent_as(), &tool.output.value);
    let (card, approval) = (tool.card(), tool.approval());
    let call = tool.call(&function.sig.ident.to_token_stream(), None);
    let (arguments, ctx) = (local("arguments"), local("ctx"));
    Ok(quote! {
        #plain
        #definition

        #[doc = #doc]
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
        #visibility struct #ident;

        // The bound is deferred, so that an output that is no message is reported once, by `card`.
        impl ::hermes::Typed for #ident where for<'any> #output: ::hermes::__private::Derived {
            type Input = #input;
            type Output = #output;

            fn address(&self) -> ::hermes::Address<Self::Input, Self::Output> {
                ::hermes::Address::new(#name)
            }
        }

        impl ::hermes::Tool for #ident {
            fn card(&self) -> ::hermes::ToolCard {
                #card
            }

            fn call<'tool: 'call, 'ctx: 'call, 'call>(
                &'tool self,
                #arguments: ::hermes::Content,
                #ctx: &'ctx ::hermes::Context,
            ) -> ::hermes::__private::Pending<'call, ::hermes::Content> {
                #call
            }

            fn needs_approval(&self, #arguments: &::hermes::Content) -> ::hermes::Result<bool> {
                #approval
            }
        }
    })
}

fn misplaced(advice: &str) -> Error {
    Error::new(Span::call_site(), advice)
}

impl<'a> Tool<'a> {
    pub fn parse(
        options: TokenStream,
        attributes: &[Attribute],
        signature: &'a Signature,
        generics: &Generics,
    ) -> Result<Self> {
        let options = Options::parse(options, "tool", OPTIONS)?;
        let handler = Handler::parse(signature, "a tool")?;
        let arguments = Arguments::parse(&handler, generics)?;
        let approve_when = match (options.flag("approve")?, options.value("approve_when", "over_100")?) {
            (false, None) => None,
            (true, None) => Some(quote!(|_| true)),
            (false, Some(test)) if !arguments.is_empty() => Some(test.to_token_stream()),
            (false, Some(test)) => {
                return Err(Error::new_spanned(test, "this tool has no arguments to test: write `approve`"));
            }
            (true, Some(_)) => {
                let advice = "`approve` always asks, and `approve_when` only sometimes: keep one";
                return Err(Error::new_spanned(options.find("approve_when"), advice));
            }
        };
        Ok(Self {
            name: options.name(&signature.ident, str::to_owned)?,
            output: Output::parse(signature, generics, "a tool")?,
            description: options.description(attributes)?,
            policy: options.policy()?,
            idempotent: options.flag("idempotent")?,
            arguments,
            handler,
            approve_when,
        })
    }

    /// A `ToolCard`.
    pub fn card(&self) -> TokenStream {
        let Self { name, description, policy, idempotent, .. } = self;
        let (input, output, card) = (self.arguments.read_as(), self.output.message(), local("card"));
        let blocking = self.handler.signature.asyncness.is_none();
        quote!({
            let mut #card = ::hermes::ToolCard::new(#name, #description, ::hermes::input_schema::<#input>());
            #card.idempotent = #idempotent;
            #card.blocking = #blocking;
            #card.output_schema(#output::output_schema()).policy(#policy)
        })
    }

    /// A `Result<bool>`.
    pub fn approval(&self) -> TokenStream {
        let (input, arguments) = (self.arguments.read_as(), local("arguments"));
        match &self.approve_when {
            Some(test) => quote!(::hermes::__private::approval::<#input>(#arguments, #test)),
            None => quote!(::core::result::Result::Ok(false)),
        }
    }

    /// The boxed future of a call to `function`. A method's `state` is an `&Arc<Self>`.
    pub fn call(&self, function: &TokenStream, state: Option<&Ident>) -> TokenStream {
        let (input, arguments, ctx) = (self.arguments.read_as(), local("arguments"), local("ctx"));
        let values = self.handler.arguments(&quote!(&**#state), self.arguments.values());
        let work = if self.handler.signature.asyncness.is_some() {
            self.output.finish(&quote!(#function(#values).await))
        } else {
            let work = self.output.finish(&quote!(#function(#values)));
            let share = state.map(|state| quote!(let #state = ::std::sync::Arc::clone(#state);));
            let borrow = state.map(|state| quote!(let #state = &#state;));
            quote!(#share ::hermes::__private::run_blocking(#ctx, move |#ctx| { #borrow #work }).await)
        };
        let body = quote!(let #arguments = ::hermes::__private::read_arguments::<#input>(&#arguments)?; #work);
        // A future that is not `Send` is reported at the function's name.
        let span = Span::call_site().located_at(self.handler.signature.ident.span());
        quote_spanned!(span=> ::std::boxed::Box::pin(async move { #body }))
    }
}
