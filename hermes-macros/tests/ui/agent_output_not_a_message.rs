use hermes::agent;

struct Form;
struct Clerk;

#[agent]
impl Clerk {
    async fn process(&self) -> Form {
        Form
    }
}

fn main() {}
