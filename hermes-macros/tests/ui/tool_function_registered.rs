use hermes::{ToolRegistry, tool};

#[tool]
async fn shout(text: String) -> String {
    text
}

fn main() {
    ToolRegistry::new().register(shout).unwrap();
}
