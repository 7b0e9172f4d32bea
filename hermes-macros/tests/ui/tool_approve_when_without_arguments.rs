use hermes::tool;

#[tool(approve_when = |_| true)]
async fn shout() {}

fn main() {}
