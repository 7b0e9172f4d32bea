use hermes::{ToolRegistry, tool};

#[tool(idempotant)]
async fn shout(text: String) -> String {
    text
}

fn main() {
    ToolRegistry::new().register(Shout).unwrap();
}
