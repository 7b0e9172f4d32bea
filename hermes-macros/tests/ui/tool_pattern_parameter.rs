use hermes::tool;

#[tool]
async fn shout((text, _): (String, u8)) -> String {
    text
}

fn main() {}
