//! What expressions give, and how they fail.

use hermes::prelude::*;

use super::support::*;

async fn template(text: &str) -> Result<Value> {
    let step = json!({ "id": "a", "agent": "echo", "inputs": text });
    let flow = Flow::from_yaml(&json!({ "flow": { "id": "f", "steps": [step] } }).to_string())?;
    let rows = json!([{ "id": 1, "cost": 2.5 }, { "id": 2, "cost": 10 }]);
    let input =
        json!({ "n": 7, "name": "茶", "digits": "12", "none": null, "rows": rows, "a b": true, "t": "{{ 1 }}" });
    run(flow, &[], input).await
}

#[tokio::test]
async fn a_lone_expression_keeps_its_json_type() {
    for (expression, expected) in [
        ("input.n", json!(7)),
        ("input.rows[-1].id", json!(2)),
        ("input['a b']", json!(true)),
        ("input.rows[input.n - 7]['id']", json!(1)),
        ("input.missing?", json!(null)),
        ("[input.n + 1, -input.n // 2, -input.n % 2, input.n / 2, 2 ** 10]", json!([8, -4, 1, 3.5, 1024])),
        ("18446744073709551614 + 1", json!(u64::MAX)),
        ("input.n == 7.0 and not input.n < 7 and input.none == none and input.n != null", json!(true)),
        ("input.n > 9 and input.missing > 1", json!(false)),
        ("'big' if input.n > 5 else 'small'", json!("big")),
        ("[input.n in [1, 7], 'x' not in input, '1' in input.digits]", json!([true, true, true])),
        ("{'a': {'b': input.name ~ input.n}}", json!({ "a": { "b": "茶7" } })),
        ("[input.x.y | default(0), input.none | default(0), input.none | default(0, true)]", json!([0, null, 0])),
        (
            "[input.x is defined, input.x is undefined, input.n is odd, input.none is not none]",
            json!([false, true, true, false]),
        ),
        ("[input.rows | length, input.name | length, input.digits | int]", json!([2, 1, 12])),
        ("input.rows | map(attribute='cost') | sum", json!(12.5)),
        ("input.rows | selectattr('cost', 'gt', 5) | map(attribute='id') | list", json!([2])),
        ("(input.rows | sort(attribute='cost', reverse=true) | first).id", json!(2)),
        ("[input.rows[:1] | length, 'green'[1:-1], [1] + [2]]", json!([1, "ree", [1, 2]])),
        ("'a,b' | split(',') | join('+') | replace('+', '}}') | upper", json!("A}}B")),
        ("[{'a': [0]}, {'a': [3]}] | rejectattr('a.0') | list", json!([{ "a": [0] }])),
        ("input.rows | selectattr('id', 'odd') | map(attribute='x', default=4) | list", json!([4])),
        ("input.rows[0].id | tojson", json!("1")),
    ] {
        assert_eq!(template(&format!("{{{{ {expression} }}}}")).await.unwrap(), expected, "{expression}");
    }
}

#[tokio::test]
async fn text_around_expressions_gives_text_and_data_is_never_a_template() {
    let text = template("{{ input.name }} × {{input.n}}: {{ input.t }} {{ '{{' }} {% raw %} {{ [true] }}").await;

    assert_eq!(text.unwrap(), "茶 × 7: {{ 1 }} {{ {% raw %} [true]");
}

#[tokio::test]
async fn a_missing_path_or_a_type_mismatch_fails_the_step() {
    for (expression, expected) in [
        ("input.rows[0].price", "`input.rows[0]` has no field `price`; its fields are `cost`, `id`"),
        ("input.rows[0].price == none", "has no field `price`"),
        ("input.rows[2]", "`input.rows` has no item 2; its length is 2"),
        ("input.n.x", "`input.n` has no field `x`; it is a number"),
        ("input.rows | map(attribute='price') | list", "an item has no field `price`; its fields are `cost`, `id`"),
        ("input.rows | selectattr('paid') | list", "an item has no field `paid`"),
        ("input.rows | selectattr('id', 'gt', input.digits) | list", "cannot compare a number with text"),
        ("input.rows | sort(attribute='price')", "an item has no field `price`"),
        ("[input.digits] | select('gt', 1) | list", "cannot compare text with a number"),
        ("[1, input.digits] | sum", "`sum` cannot take text"),
        ("input.digits > 100", "cannot compare text with a number"),
        ("input.digits == 12", "cannot compare text with a number"),
        ("input.none > 1", "cannot compare null with a number"),
        ("input.digits in [12]", "cannot compare text with a number"),
        ("input.digits + 1", "`+` cannot take text and a number"),
        ("not input.name", "expected true or false, found text"),
        ("input.n / 0", "7 / 0 is not a number"),
        ("input.n % 0", "7 % 0 is not a number"),
        ("input.n ** 99", "7 ** 99 is not a number"),
        ("input.name | int", "`int` failed"),
        ("input.rows[:0] | first", "an empty list has no `first`"),
        ("input.rows[:0] | max", "a filter found no value"),
    ] {
        let error = template(&format!("{{{{ {expression} }}}}")).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadInput, "{error}");
        assert_says(&error, "step `a`: `inputs`: ");
        assert_says(error, expected);
    }
}

#[tokio::test]
async fn when_takes_only_true_or_false() {
    let flow = yaml(&["id: a, agent: echo, when: input.go"]);

    assert_says(run(flow, &[], json!({ "go": "no" })).await.unwrap_err(), "`when`: expected true or false, found text");
}

#[tokio::test]
async fn an_expression_past_a_limit_is_refused() {
    let growth = format!(" | replace('a', '{}')", "a".repeat(100)).repeat(10);
    for (expression, expected) in [
        (format!("'a'{growth}"), "more than the limit of 64 MiB"),
        ("1 + ".repeat(600) + "1", "longer than the limit of 2000 bytes"),
        ("1+".repeat(900) + "1", "nests deeper than the limit"),
        ("-".repeat(1990) + "1", "limit"),
        ("not ".repeat(490) + "true", "limit"),
        ("(".repeat(900) + "1" + &")".repeat(900), "limit"),
        ("'a' * 100000000".into(), "`*` cannot take"),
        ("range(100000000)".into(), "cannot call a function"),
    ] {
        assert_says(template(&format!("{{{{ {expression} }}}}")).await.unwrap_err(), expected);
    }
}

#[tokio::test]
async fn any_step_id_can_be_read() {
    let flow = yaml(&[
        "id: fetch-all, agent: echo",
        "id: 汇总, agent: echo, inputs: \"{{ steps['fetch-all'].output + 1 }}\"",
        "id: last, agent: echo, inputs: ['{{ fetch-all.output }}', '{{ 汇总.output * 2 }}']",
    ]);

    assert_eq!(run(flow, &[], json!(1)).await.unwrap(), json!([1, 4]));
}
