use hermes::{Agent, Context, Result, agent, message, tool};

#[message]
struct Topic {
    query: String,
}

#[tool]
fn count_words(text: String) -> usize {
    text.split_whitespace().count()
}

struct Researcher;

/// Gathers what is known on a topic.
#[agent(tools(CountWords, "files.*"))]
impl Researcher {
    async fn process(&self, topic: Topic, ctx: &Context) -> Result<usize> {
        ctx.call(CountWords, CountWordsArgs { text: topic.query }).await
    }

    #[action]
    async fn rest(&self) {}
}

#[test]
fn function_tools_come_with_their_agent() {
    assert_eq!(Researcher.card().tools, ["count_words", "files.*"]);
    assert_eq!(Researcher.tools().len(), 1);
}
