use hermes::agent;

struct Clerk;

#[agent]
impl Clerk {
    async fn process(&self) {}

    #[action(name = "process")]
    async fn handle(&self) {}
}

fn main() {}
