use hermes::{Result, tool};

#[tool]
async fn shout(text: String) -> Result<String, Box<dyn std::error::Error>> {
    Ok(text)
}

fn main() {}
