use hermes::tool;

struct Text;

#[tool]
async fn shout(_text: Text) {}

fn main() {}
