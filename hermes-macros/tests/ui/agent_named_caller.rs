use hermes::agent;

struct Caller;

#[agent]
impl Caller {
    async fn process(&self) {}
}

fn main() {}
