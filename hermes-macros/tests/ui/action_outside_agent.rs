use hermes::action;

struct Clerk;

impl Clerk {
    #[action]
    async fn file(&self) {}
}

fn main() {}
