use hermes::tools;

#[tools]
async fn shout(text: String) -> String {
    text
}

fn main() {}
