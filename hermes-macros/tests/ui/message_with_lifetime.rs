use hermes::message;

#[message]
struct Form<'a> {
    name: &'a str,
}

fn main() {}
