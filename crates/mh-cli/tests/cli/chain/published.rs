//! Chains from books and papers, against answers worked out independently.

use markov_exact::{Arithmetic, parse_fraction};
use serde_json::{Value, json};

use super::assert_close;
use crate::harness::{mh, reference};

#[test]
#[ignore = "needs MH_REFERENCE_DATA"]
fn published_chains_have_their_known_answers() {
    let text = std::fs::read_to_string(reference("chains/expected.toml")).unwrap();
    let chains: serde_json::Map<String, Value> = toml::from_str(&text).unwrap();
    assert!(!chains.is_empty());
    for (name, expected) in chains {
        for arithmetic in ["--exact", "--float"] {
            println!("{name} {arithmetic}");
            let result = analyse(&expected, arithmetic);
            expected.as_object().unwrap().keys().for_each(|key| check(key, &expected, &result));
        }
    }
}

fn analyse(expected: &Value, arithmetic: &str) -> Value {
    let mut args = vec![reference(&format!("chains/{}", expected["file"].as_str().unwrap()))];
    if expected["values"] == "counts" {
        args.push("--counts".into());
    }
    if let Some(damping) = expected.get("damping") {
        args.push(format!("--set=damping={damping}"));
    }
    if let Some(n_step) = expected.get("n_step") {
        args.extend([
            format!("--from={}", n_step["from"].as_str().unwrap()),
            format!("--after={}", n_step["steps"]),
        ]);
    }
    mh(&["chain", "--json", arithmetic]
        .into_iter()
        .chain(args.iter().map(String::as_str))
        .collect::<Vec<_>>())
    .trusted()
}

fn check(key: &str, expected: &Value, result: &Value) {
    let list = |value: &Value| value.as_array().unwrap().clone();
    let place =
        |names: &Value, name: &Value| list(names).iter().position(|other| other == name).unwrap();
    let of_closed = |field: &str| -> Value {
        list(&result["classes"])
            .iter()
            .filter(|class| class["closed"] == true)
            .map(|class| class[field].clone())
            .collect()
    };
    let by_start = |field: &str| {
        for (start, wanted) in list(&expected["from"]).iter().zip(list(&expected[key])) {
            let row = place(&result["absorption"]["from"], start);
            assert_numbers(result, &format!("/absorption/{field}/{row}"), &wanted);
        }
    };
    let wanted = &expected[key];
    match key {
        "irreducible" | "regular" | "states" | "reversible" | "mixing_time" => {
            assert_eq!(&result[key], wanted, "{key}")
        }
        "n" => assert_eq!(&json!(list(&result["states"]).len()), wanted),
        "communicating_classes" => assert_eq!(&json!(list(&result["classes"]).len()), wanted),
        "closed_classes" => assert_eq!(&of_closed("states"), wanted),
        "periods" => assert_eq!(&of_closed("period"), wanted),
        "stationary" | "pagerank" => assert_numbers(result, "/stationary/0", wanted),
        "stationary_per_class" => assert_numbers(result, "/stationary", wanted),
        "mean_first_passage" => assert_numbers(result, "/first_passage", wanted),
        "kemeny" => assert_numbers(result, "/kemeny", wanted),
        "absolute_spectral_gap" => {
            assert_close(&result["spectral_gap"], wanted.as_str().unwrap().parse().unwrap(), 1e-10)
        }
        "absorption_time" => by_start("time"),
        "absorption_time_exact" => assert_numbers(result, "/absorption/time/0", wanted),
        "absorption_time_variance" => by_start("time_variance"),
        "absorption_probability" => by_start("probability"),
        "fundamental" => by_start("fundamental"),
        "n_step" => {
            let pointer = format!("/distribution/{}", place(&result["states"], &wanted["to"]));
            assert_numbers(result, &pointer, &wanted["probability"]);
        }
        "worst_sum_error" => assert_eq!(
            list(&result["warnings"]).iter().any(|warning| warning["code"] == "rescaled"),
            wanted != "0"
        ),
        // These describe the input, or a way of rescaling that is not ours.
        "file"
        | "layout"
        | "values"
        | "published"
        | "from"
        | "damping"
        | "absorption_time_if_diagonal_takes_the_slack" => {}
        _ => panic!("nothing checks `{key}`"),
    }
}

/// Checks the floats to twelve digits and, where both sides have fractions, those exactly.
fn assert_numbers(result: &Value, pointer: &str, wanted: &Value) {
    if let Some(items) = wanted.as_array() {
        assert_eq!(result.pointer(pointer).unwrap().as_array().unwrap().len(), items.len());
        items
            .iter()
            .enumerate()
            .for_each(|(at, item)| assert_numbers(result, &format!("{pointer}/{at}"), item));
        return;
    }
    let text = wanted.as_str().unwrap();
    assert_close(
        result.pointer(pointer).unwrap(),
        Arithmetic::to_f64(&parse_fraction(text).unwrap()),
        1e-12,
    );
    if let Some(exact) = result.get("exact").filter(|_| !text.contains('.')) {
        assert_eq!(exact.pointer(pointer), Some(wanted), "{pointer}");
    }
}
