//! A crate with only hermes and tokio, and strict lints, gets no warning from generated code.

#![forbid(missing_docs)]
#![deny(warnings, unreachable_pub, unused_qualifications, unused_results, clippy::pedantic)]

/// Public items, as a library would have.
pub mod library {
    use hermes::{agent, message, tool, tools};

    /// A number.
    #[message]
    #[derive(Clone, Copy)]
    pub struct Count(pub u32);

    /// Adds.
    #[tool]
    #[must_use]
    pub fn add(left: Count, #[default = 1] right: u32) -> Count {
        Count(left.0 + right)
    }

    /// You count.
    #[agent(model = "default", input = Vec<Count>, output = Count, tools(Add), budget(tokens = 900, cost = 1))]
    pub struct Accountant;

    /// You greet.
    #[agent(model = "default", handoffs(Accountant), temperature = 1)]
    pub struct Greeter;

    /// Holds a number.
    pub struct Counter(pub u32);

    /// Counts.
    #[tools]
    #[agent(tools(Add, Counter::READ))]
    impl Counter {
        /// Reads the number.
        #[tool]
        #[must_use]
        pub fn read(&self, offset: u32) -> u32 {
            self.0 + offset
        }

        /// Waits.
        pub async fn process(&self) {
            tokio::task::yield_now().await;
        }
    }
}

struct Private;

#[hermes::agent]
impl Private {
    #[hermes::action]
    async fn address_is_never_used(&self, ctx: &hermes::Context) -> hermes::Result<library::Count> {
        ctx.call(library::Add, library::AddArgs { left: library::Count(1), right: 2 }).await
    }
}

macro_rules! constant_tool {
    ($function:ident, $name:expr, $output:ty, $value:expr) => {
        #[hermes::tool(name = $name)]
        fn $function() -> $output {
            $value
        }
    };
}

constant_tool!(ctx, "seven", Result<u32, std::num::ParseIntError>, "7".parse());

#[tokio::test]
async fn generated_code_needs_only_hermes() {
    let mut tools = hermes::ToolRegistry::new();
    let _ = tools.register(Ctx).unwrap().register(library::Counter(1)).unwrap();

    assert_eq!(tools.call("seven", hermes::Content::default()).await.unwrap(), 7);
    assert_eq!(hermes::Agent::card(&Private).name, "private");
}
