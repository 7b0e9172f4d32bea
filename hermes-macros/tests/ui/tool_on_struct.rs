use hermes::tool;

#[tool]
struct Shout;

fn main() {}
