use hermes::{Result, ToolRegistry, tool};

struct Text;

#[tool]
async fn shout() -> Result<Text> {
    Ok(Text)
}

fn main() {
    ToolRegistry::new().register(Shout).unwrap();
}
