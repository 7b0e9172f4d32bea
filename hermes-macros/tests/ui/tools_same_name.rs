use hermes::tools;

struct Clerk;

#[tools]
impl Clerk {
    #[tool]
    async fn file(&self) {}

    #[tool(name = "file")]
    async fn store(&self) {}
}

fn main() {}
