use hermes::tool;

struct Clerk;

#[tool]
impl Clerk {
    async fn file(&self) {}
}

fn main() {}
