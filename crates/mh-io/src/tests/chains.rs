//! Finite chains, and observed sequences above all.

use proptest::prelude::*;

use super::helpers::{assert_refused, moves, naming, seeded, text};
use crate::{Chain, ChainOptions, Layout, Weights};

const SEQUENCE: Option<Layout> = Some(Layout::Sequence);
/// The steps in `a a b`, `b a a` and `a b b`.
const STEPS: &str = "a>a 2, a>b 2, b>a 1, b>b 1";

fn steps(file: &str) -> Result<String, String> {
    moves(text(file), SEQUENCE)
}

/// Those three sequences, a state to a row.
fn panel(id: &str) -> String {
    format!("{id},state\n7,a\n7,a\n7,b\n8,b\n8,a\n8,a\n9,a\n9,b\n9,b\n")
}

#[test]
fn a_header_that_ends_in_id_names_the_subject() {
    for id in ["id", "ID", "user_id", "Patient ID", "firm.id", "caseId", "subject"] {
        assert_eq!(steps(&panel(id)).as_deref(), Ok(STEPS), "{id}");
    }
    assert_eq!(
        steps("row_id,user_id,state\n1,7,a\n2,8,b\n3,7,b\n4,8,a").as_deref(),
        Ok("a>b 1, b>a 1")
    );
    assert_refused(steps("site_id,user_id,state\n1,7,a\n1,7,b\n1,8,b\n1,8,a"), "columns.id");
}

#[test]
fn a_column_that_may_name_the_subject_needs_the_users_word() {
    for id in ["ptnum", "valid", "grid"] {
        assert_refused(steps(&panel(id)), "columns.id");
    }
    assert_eq!(moves(naming(&panel("ptnum"), "id", "ptnum"), SEQUENCE).as_deref(), Ok(STEPS));
    let as_one = "a>a 3, a>b 2, b>a 1, b>b 2";
    assert_eq!(moves(naming(&panel("id"), "id", ""), SEQUENCE).as_deref(), Ok(as_one));

    assert_refused(steps("firm,year,state\nx,1,a\ny,1,b\nx,2,a\ny,2,b"), "columns.id");
    let long = format!("firm,state\n{}{}", "x,a\nx,b\n".repeat(800), "y,a\ny,b\n".repeat(800));
    assert_refused(steps(&long), "columns.id");
    for harmless in
        ["temp,state\n3,a\n4,b\n4,a\n3,b", "year,site,state\n1,x,a\n1,x,b\n2,x,a\n2,x,b"]
    {
        assert_eq!(steps(harmless).as_deref(), Ok("a>b 2, b>a 1"), "{harmless}");
    }
}

#[test]
fn a_row_may_hold_a_whole_sequence() {
    for file in [
        "a a b\nb a a\na b b",
        "p1,a,a,b\np2,b,a,a\np3,a,b,b",
        "firm,2021,2022,2023\nx,a,a,b\ny,b,a,a\nz,a,b,b",
        "firm,2023,2022,2021\nx,b,a,a\ny,a,a,b\nz,b,b,a",
        "Ratings\n\nid,sex,t1,t2,t3\n1,f,a,a,b\n2,m,b,a,a\n3,f,a,b,b",
        "firm,Jan,Feb,Mar\nx,a,a,b\ny,b,a,a\nz,a,b,b",
        ",0,1,2\n0,a,a,b\n1,b,a,a\n2,a,b,b",
        "V1,V2,V3,V4\na,a,b,NA\nb,a,a,NA\nNA,a,b,b",
        "a > a > b\nb > a > a\na > b > b",
        "path\na->a->b\nb->a->a\na->b->b",
        "a --> a --> b\nb >> a >> a\na => b => b",
        "a - a - b\nb - a - a\na - b - b",
        "user_id,path\n1,a > a > b\n2,b > a > a\n3,a > b > b",
        "a → a → b\nb → a → a\na → b → b",
    ] {
        assert_eq!(steps(file).as_deref(), Ok(STEPS), "{file}");
    }
    assert_eq!(steps("go > paid social\ngo > buy").as_deref(), Ok("go>buy 1, go>paid social 1"));
    assert_refused(steps("path,times\na > b,5\nb > a,2"), "other columns");
    assert_refused(steps(",state\n0,a\n1,b\n0,a\n1,b"), "line 4");
    assert_refused(steps("1 2 3 4\n2 5 1 1\n3 2 2 1\n4 4 3 1\n5 1 1 2"), "number the lines");
    assert_refused(steps("id,state1,score1\n1,a,5\n2,b,6\n3,a,5"), "columns.state");
}

#[test]
fn a_state_may_look_like_a_comment_or_an_arrow() {
    assert_eq!(
        steps("#visits\nhome\n#about\n# later\nhome").as_deref(),
        Ok("#about>home 1, home>#about 1")
    );
    assert_eq!(steps("x>5\nx<5\nx>5").as_deref(), Ok("x<5>x>5 1, x>5>x<5 1"));
}

#[test]
fn margins_are_not_states() {
    for file in [
        "row_0,1,2,All\n1,2,2,4\n2,1,1,2\nAll,3,3,6",
        ",1,2,Sum\n1,2,2,4\n2,1,1,2\nSum,3,3,6",
        "from,1,2\n1,2,2\n2,1,1\nAll,0.5,0.5",
    ] {
        assert_eq!(moves(text(file), None).as_deref(), Ok("1>1 2, 1>2 2, 2>1 1, 2>2 1"), "{file}");
    }
    assert_eq!(moves(text(",All,None\nAll,1,2\nNone,3,5"), None).unwrap().matches('>').count(), 4);
}

#[test]
fn a_list_of_moves_says_what_its_weights_are() {
    let evaluate =
        |name: &str| if name == "mu" { Ok((0.5, "1/2".into())) } else { Err("unknown".into()) };
    let options =
        ChainOptions { evaluate: Some(&evaluate), exact_states: 9, exact_entries: 9, layout: None };
    for (header, weights) in
        [("p", Weights::Numbers), ("count", Weights::Counts), ("Rate (1/h)", Weights::Rates)]
    {
        let (chain, _) =
            Chain::read(text(&format!("from,to,{header}\na,b,mu\nb,a,2")), options).unwrap();
        assert_eq!(
            (chain.weights, Vec::from_iter(chain.entries.digits.iter())),
            (weights, vec!["1/2", "2"])
        );
    }
    assert_refused(
        Chain::read(text("from,to,p\na,b,nu"), options),
        "line 2, column 3 (`p`): unknown",
    );
    assert_eq!(
        moves(text("user_id,from,to,year\n5,a,b,2020\n6,b,a,2021"), None).as_deref(),
        Ok("a>b 1, b>a 1")
    );
    assert_eq!(moves(text("from,to\n1,2.0\n2,1.0"), None).as_deref(), Ok("1>2 1, 2>1 1"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_layout_gives_the_same_moves(size in 1..6_usize, weights in prop::collection::vec(1..99_u8, 25)) {
        let weight = |from: usize, to: usize| format!("{}.5", weights[from * 5 + to]);
        let table = |cell: &dyn Fn(usize, usize) -> String, separator: &str| -> String {
            (0..size).map(|i| (0..size).map(|j| cell(i, j)).collect::<Vec<_>>().join(separator) + "\n").collect()
        };
        let entries = table(&|i, j| format!("{} {} {}", i + 1, j + 1, weight(i, j)), "\n");
        let banner = "%%MatrixMarket matrix";
        let expected = moves(text(&table(&weight, ",")), None).unwrap();
        for file in [
            format!("from to p\n{entries}"),
            format!("{banner} coordinate unsigned-integer general\n{size} {size} {}\n{entries}", size * size),
            format!("{banner} array real general\n{size} {size}\n{}", table(&|i, j| weight(j, i), "\n")),
        ] {
            prop_assert_eq!(&moves(text(&file), None).unwrap(), &expected);
        }
    }

    #[test]
    fn no_step_is_counted_between_subjects(states in prop::collection::vec(["[a-c]", "[a-c]", "[a-c]", "[a-c]"], 5..9)) {
        let subjects = || states.iter().zip(101..);
        let apart: String = states.iter().map(|states| states.join("\n") + "\n\n").collect();
        let wide: String = subjects().map(|(states, id)| format!("{id},{}\n", states.join(","))).collect();
        let by_time = (0..4).flat_map(|t| subjects().map(move |(states, id)| format!("{id},{t},{}\n", states[t])));
        let expected = steps(&format!("state\n{apart}"));
        for file in [format!("firm,1990,1991,1992,1993\n{wide}"), wide, format!("firm_id,t,state\n{}", by_time.collect::<String>())] {
            prop_assert_eq!(&steps(&file), &expected, "{}", file);
        }
    }

    #[test]
    fn any_text_is_read_consistently_or_refused(
        start in "|from,to,p\n|id,state\n|,1,2\n|%%MatrixMarket matrix (coordinate|array) (real|pattern) (general|symmetric)\n2 2( 2)?\n",
        body in "((0|1|2|a|b|0\\.5|1/2|-1|50%|1e999|1e-999|>|#|\"\"|All|)[, \n]){0,14}",
        layout in prop::sample::select(&[None, Some(Layout::Edges), SEQUENCE]),
    ) {
        if let Ok((chain, _)) = Chain::read(text(&(start + &body)), ChainOptions { layout, ..ChainOptions::default() }) {
            prop_assert!(chain.names.is_none_or(|names| names.len() == chain.states));
            prop_assert!(chain.entries.from.iter().chain(&chain.entries.to).all(|&state| (state as usize) < chain.states));
        }
    }
}

#[test]
fn a_wide_header_with_no_rows_is_no_sequence() {
    let options = ChainOptions { layout: Some(Layout::Sequence), ..ChainOptions::default() };
    for header in ["id,t1,t2,t3", "name,wave1,wave2,wave3", ",0,1,2,3"] {
        let error = Chain::read(text(header), options).unwrap_err();
        assert!(error.to_string().contains("header"), "{error}");
    }
}
