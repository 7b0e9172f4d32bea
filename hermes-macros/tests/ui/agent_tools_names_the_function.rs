use hermes::{agent, tool};

#[tool]
async fn shout(text: String) -> String {
    text
}

struct Clerk;

#[agent(tools(shout))]
impl Clerk {
    async fn process(&self) {}
}

fn main() {}
