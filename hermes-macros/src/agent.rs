//! `#[agent]`: an agent whose actions are the methods of an `impl` block.

use heck::ToSnakeCase;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Generics, Ident, ImplItemFn, Item, ItemImpl, LitStr, Result, Type};

use crate::attributes::{conditions, is_marked, mark_options, methods, strip_marks};
use crate::handler::{Handler, bare, constant, local, require_distinct, require_inherent};
use crate::model_agent;
use crate::options::{self, Options};
use crate::output::{Output, as_message};

const OPTIONS: &[&str] = &["name", "description", "tools", "senders", "timeout", "retries", "concurrency"];
const DEFAULT_ACTION: &str = "process";

pub fn expand(options: TokenStream, item: &Item) -> Result<TokenStream> {
    match item {
        Item::Impl(block) => expand_block(options, block),
        Item::Struct(item) => model_agent::expand(options, item, OPTIONS),
        _ => Err(Error::new(Span::call_site(), "`#[agent]` goes on an `impl` block that has an `async fn process`")),
    }
}

pub fn is_action(method: &ImplItemFn) -> bool {
    method.sig.ident == DEFAULT_ACTION || is_marked(method, "action")
}

/// What the options say of any agent, however it does its work.
struct Card {
    name: LitStr,
    description: TokenStream,
    policy: TokenStream,
    tools: Vec<Expr>,
    senders: Vec<LitStr>,
}

impl Card {
    fn parse(options: &Options, ident: &Ident, attributes: &[Attribute]) -> Result<Self> {
        let senders = options.list("senders", "\"caller\", \"planner\"")?;
        Ok(Self {
            name: options.name(ident, str::to_snake_case)?,
            description: options.description(attributes)?,
            policy: options.policy()?,
            tools: options.list("tools", "CountWords, \"files.*\"")?,
            senders: senders.iter().map(|sender| options::text(sender, "a sender").cloned()).collect::<Result<_>>()?,
        })
    }

    /// The methods `card` and `tools` of `Agent`. `actions` are expressions for `ActionCard`s.
    fn methods(&self, actions: impl Iterator<Item = TokenStream>) -> TokenStream {
        let Self { name, description, policy, senders, .. } = self;
        let grant = |tool: &Expr| quote_spanned!(tool.span()=> ::hermes::__private::grant(#tool));
        let (grants, card): (Vec<_>, _) = (self.tools.iter().map(grant).collect(), local("card"));
        quote! {
            fn card(&self) -> ::hermes::AgentCard {
                let mut #card = ::hermes::AgentCard::new(#name).description(#description);
                #card.policy = #policy;
                #card.actions = ::std::vec![#(#actions),*];
                #card #(.tool(#grants.name))* #(.sender(#senders))*
            }

            fn tools(&self) -> ::hermes::__private::Tools {
                ::hermes::__private::brought(::std::vec![#(#grants),*])
            }
        }
    }
}

struct Action<'a> {
    name: LitStr,
    description: TokenStream,
    method: &'a ImplItemFn,
    handler: Handler<'a>,
    input: TokenStream,
    output: Output,
    conditions: TokenStream,
}

impl<'a> Action<'a> {
    fn parse(method: &'a ImplItemFn, generics: &Generics) -> Result<Self> {
        let options = mark_options(method, "action")?.unwrap_or_default();
        let options = Options::parse(options, "action", &["name", "description"])?;
        let handler = Handler::parse(&method.sig, "an action")?;
        if method.sig.asyncness.is_none() {
            let advice = "an action is an `async fn`; work that blocks belongs in a `#[tool]`, which gets a thread";
            return Err(Error::new_spanned(method.sig.fn_token, advice));
        }
        if let Some(second) = handler.inputs().nth(1) {
            let advice = "an action takes one input: gather its parts in a `#[message]` struct";
            return Err(Error::new_spanned(second, advice));
        }
        let input = handler.inputs().next().map_or_else(|| quote!(()), |input| input.ty.to_token_stream());
        Ok(Self {
            name: options.name(&method.sig.ident, str::to_owned)?,
            description: options.description(&method.attrs)?,
            output: Output::parse(&method.sig, generics, "an action")?,
            conditions: conditions(&method.attrs),
            method,
            handler,
            input,
        })
    }

    fn address(&self, agent: &LitStr) -> TokenStream {
        let Self { input, conditions, method: ImplItemFn { vis, sig, .. }, .. } = self;
        let address = match self.name.value().as_str() {
            DEFAULT_ACTION => agent.value(),
            action => format!("{}.{action}", agent.value()),
        };
        let (constant, output, doc) =
            (constant(&sig.ident), &self.output.value, format!("The address of `{address}`."));
        quote! {
            #conditions
            #[doc = #doc]
            #vis const #constant: ::hermes::Address<#input, #output> = ::hermes::Address::new(#address);
        }
    }

    fn card(&self) -> TokenStream {
        let Self { name, description, conditions, .. } = self;
        let (input, output) = (as_message(&self.input), self.output.message());
        quote! {
            #conditions
            ::hermes::__private::action(#name, #description, #input::input_schema(), #output::output_schema())
        }
    }

    /// A match arm with a future of its own, so that no call pays for the size of another action.
    fn arm(&self, is_only: bool) -> TokenStream {
        let Self { name, conditions, .. } = self;
        let (function, input, envelope) = (&self.method.sig.ident, as_message(&self.input), local("envelope"));
        let unnamed = (is_only || name.value() == DEFAULT_ACTION).then(|| quote!(| ::core::option::Option::None));
        let arguments = self.handler.arguments(&quote!(self), [quote!(#input::read(&#envelope.content)?)]);
        let result = self.output.finish(&quote!(Self::#function(#arguments).await));
        // A future that is not `Send` is reported at the method's name.
        let span = Span::call_site().located_at(function.span());
        let future = quote_spanned!(span=> ::std::boxed::Box::pin(async move { #result }));
        quote!(#conditions ::core::option::Option::Some(#name) #unnamed => #future,)
    }
}

fn expand_block(options: TokenStream, block: &ItemImpl) -> Result<TokenStream> {
    let is_model = |token: &TokenTree| matches!(token, TokenTree::Ident(key) if key == "model");
    if let Some(key) = options.clone().into_iter().find(is_model) {
        let advice = "`model` goes on a unit struct; an agent in code calls a model with `ctx.model(\"default\")`";
        return Err(Error::new_spanned(key, advice));
    }
    let options = Options::parse(options, "agent", OPTIONS)?;
    require_inherent(block, "agent")?;
    let ty = &block.self_ty;
    let last = if let Type::Path(named) = bare(ty) { named.path.segments.last() } else { None };
    let last = last.ok_or_else(|| Error::new_spanned(ty, "an agent is a struct or an enum"))?;
    let card = Card::parse(&options, &last.ident, &block.attrs)?;
    let actions = methods(block).filter(|method| is_action(method));
    let actions = actions.map(|method| Action::parse(method, &block.generics)).collect::<Result<Vec<_>>>()?;
    if actions.is_empty() {
        return Err(Error::new_spanned(ty, "an agent needs an `async fn process`, or methods marked `#[action]`"));
    }
    require_distinct(actions.iter().filter(|a| a.conditions.is_empty()).map(|action| &action.name), "actions")?;

    let plain = strip_marks(block, "action");
    let (generics, _, bounds) = block.generics.split_for_impl();
    let addresses = actions.iter().map(|action| action.address(&card.name));
    let methods = card.methods(actions.iter().map(Action::card));
    let arms = actions.iter().map(|action| action.arm(actions.len() == 1));
    let (envelope, ctx) = (local("envelope"), local("ctx"));
    Ok(quote! {
        #plain

        impl #generics #ty #bounds { #(#addresses)* }

        impl #generics ::hermes::Agent for #ty #bounds {
            #methods

            fn process<'agent: 'call, 'ctx: 'call, 'call>(
                &'agent self,
                #envelope: ::hermes::MessageEnvelope,
                #ctx: &'ctx ::hermes::Context,
            ) -> ::hermes::__private::Pending<'call, ::hermes::MessageEnvelope>
            where
                Self: 'call,
            {
                ::hermes::__private::process(self, #envelope, #ctx)
            }

            fn output<'call>(
                &'call self,
                #envelope: &'call ::hermes::MessageEnvelope,
                #ctx: &'call ::hermes::Context,
            ) -> ::core::option::Option<::hermes::__private::Pending<'call, ::hermes::Content>> {
                ::core::option::Option::Some(match #envelope.action.as_deref() {
                    #(#arms)*
                    _ => return ::core::option::Option::None,
                })
            }
        }
    })
}
