use hermes::tool;

#[tool(timeout = "soon")]
async fn shout(text: String) -> String {
    text
}

fn main() {}
