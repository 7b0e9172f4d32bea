use hermes::tool;

#[tool("shout")]
async fn shout(text: String) -> String {
    text
}

fn main() {}
