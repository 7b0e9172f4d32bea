use hermes::tool;

struct Clerk;

impl Clerk {
    #[tool]
    async fn file(&self) {}
}

fn main() {}
