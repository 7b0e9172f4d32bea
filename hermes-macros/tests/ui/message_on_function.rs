use hermes::message;

#[message]
fn form() {}

fn main() {}
