//! The signature of a tool or an action: what it may be, and how it is called.

use heck::ToShoutySnakeCase;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{
    Error, FnArg, GenericParam, Generics, Ident, ItemImpl, LitStr, PatType, Receiver, ReceiverKind, Result, Safety,
    Signature, Type,
};

/// A function that a recipient is made from.
pub struct Handler<'a> {
    pub signature: &'a Signature,
    parameters: Vec<Parameter<'a>>,
}

enum Parameter<'a> {
    Receiver,
    Context,
    Input(&'a PatType),
}

impl<'a> Handler<'a> {
    /// `role` is "a tool" or "an action".
    pub fn parse(signature: &'a Signature, role: &str) -> Result<Self> {
        if let Safety::Unsafe(keyword) = &signature.safety {
            return Err(Error::new_spanned(keyword, format!("{role} cannot be `unsafe`: anyone may call it")));
        }
        if let Some(generic) = signature.generics.params.iter().find(|p| !matches!(p, GenericParam::Lifetime(_))) {
            let advice = format!("{role} cannot be generic, since it has one schema: use a concrete type, or `Value`");
            return Err(Error::new_spanned(generic, advice));
        }
        let mut parameters = Vec::new();
        for input in &signature.inputs {
            let parameter = match input {
                FnArg::Receiver(receiver) => require_shared(receiver, role).map(|()| Parameter::Receiver)?,
                FnArg::Typed(typed) if is_context(&typed.ty)? => Parameter::Context,
                FnArg::Typed(typed) => require_owned(&typed.ty, role, "input").map(|()| Parameter::Input(typed))?,
            };
            if matches!(parameter, Parameter::Context) && parameters.iter().any(|p| matches!(p, Parameter::Context)) {
                return Err(Error::new_spanned(input, format!("{role} takes one `&Context` at most")));
            }
            parameters.push(parameter);
        }
        Ok(Self { signature, parameters })
    }

    /// The parameters that come from the request.
    pub fn inputs(&self) -> impl Iterator<Item = &'a PatType> {
        self.parameters.iter().filter_map(|p| if let Parameter::Input(input) = p { Some(*input) } else { None })
    }

    /// The arguments of a call, in the order of the parameters. The context is the local `ctx`.
    pub fn arguments(&self, receiver: &TokenStream, inputs: impl IntoIterator<Item = TokenStream>) -> TokenStream {
        let mut inputs = inputs.into_iter();
        let arguments = self.parameters.iter().map(|parameter| match parameter {
            Parameter::Receiver => Some(receiver.clone()),
            Parameter::Context => Some(local("ctx").into_token_stream()),
            Parameter::Input(_) => inputs.next(),
        });
        quote!(#(#arguments),*)
    }
}

/// A variable of generated code, which cannot hide a function of the user's with the same name.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The name of a method's address: `REFUND` for `refund`.
pub fn constant(method: &Ident) -> Ident {
    recase(method, str::to_shouty_snake_case, "")
}

/// A name made from the user's. It begins with `_` where it would otherwise be no identifier.
pub fn recase(ident: &Ident, convert: fn(&str) -> String, suffix: &str) -> Ident {
    let name = convert(&ident.unraw().to_string()) + suffix;
    let name = if syn::parse_str::<Ident>(&name).is_ok() { name } else { format!("_{name}_") };
    Ident::new(&name, Span::call_site().located_at(ident.span()))
}

/// The type without brackets around it, even the invisible ones that a `macro_rules!` adds.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

/// Refuses a type that cannot be read from JSON alone. `part` is "input" or "output".
pub fn require_owned(ty: &Type, role: &str, part: &str) -> Result<()> {
    let is_borrow = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == '&');
    let advice = if contains(ty.to_token_stream(), &is_borrow) {
        "must be owned: use `String` for `&str`, `Vec<T>` for `&[T]`, or `T` for `&T`"
    } else if contains(ty.to_token_stream(), &|token| matches!(token, TokenTree::Ident(word) if word == "impl")) {
        "needs a schema, which `impl Trait` does not have: name the type, or use `Value`"
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(ty, format!("the {part} of {role} {advice}")))
}

/// Whether the type names `Self` or a parameter of its `impl` block, and so means nothing outside it.
pub fn depends_on(ty: &Type, generics: &Generics) -> bool {
    let types = generics.type_params().map(|parameter| &parameter.ident);
    let names: Vec<_> = types.chain(generics.const_params().map(|parameter| &parameter.ident)).collect();
    let is_parameter = |word: &Ident| word == "Self" || names.contains(&word);
    contains(ty.to_token_stream(), &|token| matches!(token, TokenTree::Ident(word) if is_parameter(word)))
}

/// Refuses the `impl` of a trait, since addresses are constants of the type itself.
pub fn require_inherent(block: &ItemImpl, owner: &str) -> Result<()> {
    let Some((name, _)) = &block.trait_ else { return Ok(()) };
    let advice = format!("`#[{owner}]` goes on a type's own `impl` block, not on the `impl` of a trait");
    Err(Error::new_spanned(name, advice))
}

/// Refuses a name that is there twice. Those under a `#[cfg]` may exclude each other, so leave them out.
pub fn require_distinct<'a>(names: impl Iterator<Item = &'a LitStr>, what: &str) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match names.into_iter().find(|name| !seen.insert(name.value())) {
        Some(name) => Err(Error::new(name.span(), format!("two {what} are named `{}`", name.value()))),
        None => Ok(()),
    }
}

fn contains(tokens: TokenStream, wanted: &dyn Fn(&TokenTree) -> bool) -> bool {
    tokens.into_iter().any(|token| match &token {
        TokenTree::Group(group) => contains(group.stream(), wanted),
        _ => wanted(&token),
    })
}

fn require_shared(receiver: &Receiver, role: &str) -> Result<()> {
    if let ReceiverKind::Reference(_, _, None) = receiver.kind {
        return Ok(());
    }
    let advice = format!("{role} takes `&self`, since one value serves every run: keep what changes in a `Mutex`");
    Err(Error::new_spanned(receiver, advice))
}

/// A path such as `billing::Context`, taken by value, is the user's own type.
pub fn is_context(ty: &Type) -> Result<bool> {
    let ends_in_context =
        |ty| matches!(bare(ty), Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "Context"));
    let is_ours = match bare(ty) {
        Type::Reference(shared) if shared.mutability.is_none() => return Ok(ends_in_context(&shared.elem)),
        Type::Reference(exclusive) => ends_in_context(&exclusive.elem),
        Type::Path(owned) => {
            ends_in_context(ty) && ["Context", "hermes"].iter().any(|first| owned.path.segments[0].ident == first)
        }
        _ => false,
    };
    if is_ours { Err(Error::new_spanned(ty, "the context is shared: write `&Context`")) } else { Ok(false) }
}
