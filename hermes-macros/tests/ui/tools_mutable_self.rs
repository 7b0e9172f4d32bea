use hermes::{ToolRegistry, tools};

struct Clerk;

#[tools]
impl Clerk {
    #[tool]
    async fn file(&mut self, _paper: String) {}
}

fn main() {
    let _ = (Clerk::FILE, FileArgs { paper: String::new() });
    ToolRegistry::new().register(Clerk).unwrap();
}
