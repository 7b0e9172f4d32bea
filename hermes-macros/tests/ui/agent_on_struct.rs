use hermes::{Agent, agent};

#[agent]
struct Clerk;

fn main() {
    Agent::card(&Clerk);
}
