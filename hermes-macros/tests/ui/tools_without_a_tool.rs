use hermes::tools;

struct Clerk;

#[tools]
impl Clerk {
    async fn file(&self) {}
}

fn main() {}
