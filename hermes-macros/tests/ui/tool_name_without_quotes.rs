use hermes::tool;

#[tool(name = shout)]
async fn shout(text: String) -> String {
    text
}

fn main() {}
