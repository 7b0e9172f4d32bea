use hermes::message;

#[message]
#[derive(Debug, Serialize)]
struct Form;

fn main() {}
