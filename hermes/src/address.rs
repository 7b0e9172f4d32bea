//! How a call names its recipient: by text, or by an address that knows its types.

use std::fmt;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::content::Content;
use crate::error::Result;
use crate::id::Name;

/// A recipient's name with its input and output types, so that a wrong type is a compile error.
pub struct Address<I, O> {
    name: &'static str,
    types: PhantomData<fn(I) -> O>,
}

impl<I, O> Address<I, O> {
    /// The address of `name`, which may be `agent.action`.
    pub const fn new(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }
}

impl<I, O> Clone for Address<I, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I, O> Copy for Address<I, O> {}

impl<I, O> fmt::Debug for Address<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Address({:?})", self.name)
    }
}

/// An [`Address`], or a type that stands for one, such as those that `#[tool]` emits.
pub trait Typed {
    /// What the recipient takes.
    type Input: Serialize + 'static;
    /// What it gives.
    type Output: DeserializeOwned + 'static;

    /// The recipient's address.
    fn address(&self) -> Address<Self::Input, Self::Output>;
}

impl<I: Serialize + 'static, O: DeserializeOwned + 'static> Typed for Address<I, O> {
    type Input = I;
    type Output = O;

    fn address(&self) -> Self {
        *self
    }
}

/// Anything that names a recipient: text, or a typed address.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name a recipient",
    note = "use a name in quotes, a `#[tool]` such as `CountWords`, or an address such as `Researcher::PROCESS`"
)]
pub trait Named {
    /// The recipient's name, with its action if it has one.
    fn to_name(&self) -> Name;
}

/// A recipient that takes an `I`.
#[diagnostic::on_unimplemented(message = "`{Self}` does not take `{I}` as its input")]
pub trait Takes<I>: Named {
    /// The content of the reply that `run_once` gives.
    type Reply: DeserializeOwned + 'static;

    #[doc(hidden)]
    fn encode(input: I) -> Result<Content>;
}

/// A recipient whose output can be read as an `O`. Through a plain name, any type can be asked for.
#[diagnostic::on_unimplemented(message = "`{Self}` does not give `{O}` as its output")]
pub trait Gives<O> {}

impl<A: Typed> Named for A {
    fn to_name(&self) -> Name {
        Name::new_static(self.address().name)
    }
}

impl<A: Typed> Takes<A::Input> for A {
    type Reply = A::Output;

    fn encode(input: A::Input) -> Result<Content> {
        Content::encode_owned(input)
    }
}

impl<A: Typed> Gives<A::Output> for A {}

macro_rules! plain_names {
    ($($text:ty),*) => {$(
        impl Named for $text {
            fn to_name(&self) -> Name {
                Name::new(self)
            }
        }

        impl<I: Serialize> Takes<I> for $text {
            type Reply = Content;

            fn encode(input: I) -> Result<Content> {
                Content::encode(&input)
            }
        }

        impl<O> Gives<O> for $text {}
    )*};
}

plain_names!(&str, String, &String, Name, &Name);
