use hermes::agent;

struct Clerk;

#[agent(tools = ["shout"])]
impl Clerk {
    async fn process(&self) {}
}

fn main() {}
