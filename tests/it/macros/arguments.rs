use hermes::{ErrorKind, message, tool};
use serde_json::{Value, json};

use super::registry_of;

#[message]
enum Size {
    Small,
    Large,
}

#[message]
struct Line {
    count: u8,
}

#[tool]
async fn order(#[serde(alias = "who")] customer: String, lines: Option<Vec<Line>>, #[default(Size::Small)] size: Size) {
    drop((customer, lines, size));
}

/// The refusal, less the list of arguments that must end it.
async fn refusal(arguments: Value) -> String {
    let error = registry_of(Order).call("order", arguments).await.unwrap_err();
    let allowed = ". The arguments are `customer` (string), `lines` (array of object or null, optional), \
                   `size` (\"Small\" or \"Large\", optional)";
    assert_eq!(error.kind(), ErrorKind::BadInput);
    error.message().strip_suffix(allowed).unwrap_or_else(|| panic!("{error}")).into()
}

#[tokio::test]
async fn an_invented_argument_is_named_with_the_nearest() {
    assert_eq!(refusal(json!({ "costumer": "a" })).await, "there is no argument `costumer`; the nearest is `customer`");
}

#[tokio::test]
async fn a_missing_argument_is_named_and_null_is_no_arguments() {
    assert_eq!(refusal(json!({})).await, "the argument `customer` is missing");
    assert_eq!(refusal(Value::Null).await, "the argument `customer` is missing");
}

#[tokio::test]
async fn a_mistyped_argument_is_named_by_its_path() {
    assert_eq!(
        refusal(json!({ "who": "a", "lines": [{ "count": 1 }, { "count": "2" }] })).await,
        "the argument `lines[1].count` does not fit: invalid type: string \"2\", expected u8"
    );
    assert_eq!(
        refusal(json!({ "customer": "a", "lines": [{}] })).await,
        "the argument `lines[0]` does not fit: missing field `count`"
    );
}

#[tokio::test]
async fn arguments_are_never_read_by_position() {
    assert_eq!(refusal(json!(["a", null, "Small"])).await, "arguments are an object of names and values, not an array");
}

#[tokio::test]
async fn an_error_does_not_echo_a_huge_argument() {
    let huge = "茶".repeat(100_000);

    for arguments in [json!({ huge.clone(): 1 }), json!({ "customer": "a", "size": huge })] {
        assert!(refusal(arguments).await.len() < 500);
    }
}

#[tokio::test]
async fn arguments_nested_past_the_limit_are_refused() {
    let deep = (0..200).fold(json!(1), |inner, _| json!({ "customer": inner }));

    assert_eq!(registry_of(Order).call("order", deep).await.unwrap_err().kind(), ErrorKind::Limit);
}
