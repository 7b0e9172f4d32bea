use hermes::tool;

#[tool(name = "shout loudly")]
async fn shout(text: String) -> String {
    text
}

fn main() {}
