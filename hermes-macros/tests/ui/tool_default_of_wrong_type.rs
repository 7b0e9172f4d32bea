use hermes::tool;

#[tool]
async fn shout(text: String, #[default = true] times: usize) -> String {
    text.repeat(times)
}

fn main() {}
