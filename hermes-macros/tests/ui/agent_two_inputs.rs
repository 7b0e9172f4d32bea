use hermes::agent;

struct Clerk;

#[agent]
impl Clerk {
    async fn process(&self, _name: String, _age: u8) {}
}

fn main() {}
