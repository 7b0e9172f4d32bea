use hermes::agent;

struct Clerk;

#[agent(senders(planner))]
impl Clerk {
    async fn process(&self) {}
}

fn main() {}
