use hermes::{Agent, agent};

struct Clerk;

#[agent]
impl Clerk {
    async fn handle(&self) {}
}

fn main() {
    Agent::card(&Clerk);
}
