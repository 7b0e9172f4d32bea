use hermes::tool;

#[tool]
unsafe fn shout(text: String) -> String {
    text
}

fn main() {}
