//! The options between a macro's parentheses.

use std::time::Duration;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, ExprLit, Ident, Lit, LitStr, Meta, Result, Token};

use crate::attributes;

const LONGEST_NAME: usize = 256;

/// Options whose keys are known to be allowed, and given once each.
pub struct Options(Vec<Meta>);

impl Options {
    pub fn parse(tokens: TokenStream, owner: &str, allowed: &[&str]) -> Result<Self> {
        let options = Punctuated::<Meta, Token![,]>::parse_terminated.parse2(tokens).map_err(|error| {
            Error::new(error.span(), format!("{error}: options look like `#[{owner}(name = \"a_name\")]`"))
        })?;
        let mut parsed = Self(Vec::new());
        for option in options {
            let key = option.path().require_ident()?.to_string();
            if !allowed.contains(&key.as_str()) {
                return Err(Error::new_spanned(option.path(), unknown(&key, owner, allowed)));
            }
            if parsed.find(&key).is_some() {
                return Err(Error::new_spanned(option.path(), format!("`{key}` is given twice")));
            }
            parsed.0.push(option);
        }
        Ok(parsed)
    }

    pub fn find(&self, key: &str) -> Option<&Meta> {
        self.0.iter().find(|option| option.path().is_ident(key))
    }

    /// Whether `key` is there, alone or as `key = true`.
    pub fn flag(&self, key: &str) -> Result<bool> {
        match self.find(key) {
            None => Ok(false),
            Some(Meta::Path(_)) => Ok(true),
            Some(option) => match option.require_name_value().ok().and_then(|pair| literal(&pair.value)) {
                Some(Lit::Bool(flag)) => Ok(flag.value),
                _ => Err(Error::new_spanned(option, format!("write `{key}` alone, with no value"))),
            },
        }
    }

    /// The value of `key = value`.
    pub fn value(&self, key: &str, example: &str) -> Result<Option<&Expr>> {
        match self.find(key) {
            None => Ok(None),
            Some(Meta::NameValue(pair)) => Ok(Some(&pair.value)),
            Some(other) => Err(Error::new_spanned(other, format!("`{key}` takes a value, as in `{key} = {example}`"))),
        }
    }

    /// The items of `key(a, b)`.
    pub fn list(&self, key: &str, example: &str) -> Result<Vec<Expr>> {
        match self.find(key) {
            None => Ok(Vec::new()),
            Some(Meta::List(list)) => {
                Ok(list.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)?.into_iter().collect())
            }
            Some(other) => Err(Error::new_spanned(other, format!("`{key}` takes a list, as in `{key}({example})`"))),
        }
    }

    /// The `name` option, or else what `convert` makes of the item's own name.
    pub fn name(&self, item: &Ident, convert: fn(&str) -> String) -> Result<LitStr> {
        let name = match self.value("name", "\"a_name\"")? {
            Some(value) => text(value, "a name")?.clone(),
            None => LitStr::new(&convert(&item.unraw().to_string()), item.span()),
        };
        let problem = match name.value().as_str() {
            text if text.is_empty() || text.len() > LONGEST_NAME => &format!("must be 1 to {LONGEST_NAME} bytes long"),
            text if text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '*') => {
                "cannot hold spaces, control characters or `*`"
            }
            "caller" => "cannot be `caller`, which stands for the application: set another with `name = \"..\"`",
            _ => return Ok(name),
        };
        Err(Error::new(name.span(), format!("a name {problem}")))
    }

    /// An expression for the `description` option, or else for the doc comment.
    pub fn description(&self, attributes: &[Attribute]) -> Result<TokenStream> {
        let given = self.value("description", "\"What it does.\"")?;
        let text = given.map_or_else(|| attributes::doc_comment(attributes), ToTokens::to_token_stream);
        Ok(quote!(::hermes::__private::description(#text)))
    }

    /// An expression for the `Policy` that `timeout`, `retries` and `concurrency` make.
    pub fn policy(&self) -> Result<TokenStream> {
        self.limits().map(|limits| quote!(::hermes::Policy::new() #limits))
    }

    /// A chain of calls that sets `timeout`, `retries` and `concurrency`.
    pub fn limits(&self) -> Result<TokenStream> {
        let mut policy = TokenStream::new();
        if let Some(value) = self.value("timeout", "\"5s\"")? {
            let timeout = duration(value)?;
            let (seconds, nanos) = (timeout.as_secs(), timeout.subsec_nanos());
            policy.extend(quote!(.timeout(::core::time::Duration::new(#seconds, #nanos))));
        }
        if let Some(value) = self.value("retries", "2")? {
            let retries = count(value, "retries", 0)?;
            policy.extend(quote!(.retry(::hermes::RetryPolicy::retries(#retries))));
        }
        if let Some(value) = self.value("concurrency", "4")? {
            let limit = count(value, "concurrency", 1)? as usize;
            policy.extend(quote!(.concurrency(#limit)));
        }
        Ok(policy)
    }
}

/// The value as text in quotes.
pub fn text<'a>(value: &'a Expr, what: &str) -> Result<&'a LitStr> {
    match literal(value) {
        Some(Lit::Str(text)) => Ok(text),
        _ => Err(Error::new_spanned(value, format!("{what} is text in quotes"))),
    }
}

fn literal(value: &Expr) -> Option<&Lit> {
    match value {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        // What a `macro_rules!` passes on comes in invisible brackets.
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}

/// The value as a number, whole or not.
pub fn number(value: &Expr) -> Option<f64> {
    match literal(value)? {
        Lit::Int(number) => number.base10_parse().ok(),
        Lit::Float(number) => number.base10_parse().ok().filter(|number: &f64| number.is_finite()),
        _ => None,
    }
}

pub fn count(value: &Expr, key: &str, least: u32) -> Result<u32> {
    let count = if let Some(Lit::Int(count)) = literal(value) { count.base10_parse().ok() } else { None };
    let refuse = || Error::new_spanned(value, format!("`{key}` is a whole number, {least} or more"));
    count.filter(|&count| count >= least).ok_or_else(refuse)
}

fn duration(value: &Expr) -> Result<Duration> {
    let text = match literal(value) {
        Some(Lit::Str(text)) => text.value(),
        Some(Lit::Int(number)) => format!("{}{}", number.base10_digits(), number.suffix()),
        Some(Lit::Float(number)) => format!("{}{}", number.base10_digits(), number.suffix()),
        _ => String::new(),
    };
    let duration = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text).ok(),
    };
    let advice = "a timeout is seconds as a number, or text such as \"500ms\" or \"20m\", and is more than zero";
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| Error::new_spanned(value, advice))
}

fn unknown(key: &str, owner: &str, allowed: &[&str]) -> String {
    let near = allowed.iter().find(|option| strsim::osa_distance(key, option) <= option.len().div_ceil(4));
    let advice = match (near, allowed) {
        (Some(near), _) => format!("did you mean `{near}`?"),
        (None, []) => "it takes none".into(),
        (None, _) => format!("its options are `{}`", allowed.join("`, `")),
    };
    format!("`#[{owner}]` has no option `{key}`: {advice}")
}
