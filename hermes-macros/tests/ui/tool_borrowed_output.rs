use hermes::{Result, tool};

#[tool]
async fn shout() -> Result<&'static str> {
    Ok("a")
}

fn main() {}
