//! Columns of data: what is read, what is left out, and what is refused.

use proptest::prelude::*;

use super::helpers::{assert_refused, column, numbers, seeded, text};
use crate::{Column, ErrorKind, Items, Options, Reason, Source, Want};

fn y(file: &str) -> Result<Vec<f64>, String> {
    numbers(text(file), "y")
}

#[track_caller]
fn assert_reads(expected: &[f64], files: &[&str]) {
    for file in files {
        assert_eq!(y(file).as_deref(), Ok(expected), "{file}");
    }
}

fn levels(file: &str) -> Vec<String> {
    match column(text(file), "g", Want::Labels).unwrap().0 {
        Column::Labels { levels, .. } => levels,
        numbers => panic!("{numbers:?}"),
    }
}

#[test]
fn an_unused_column_never_sets_the_decimal_mark() {
    assert_reads(
        &[1.234, 2.345, 3.456],
        &[
            "y,answers\n1.234,\"1,2\"\n2.345,3\n3.456,2",
            "y;answers\n1.234;1,2\n2.345;3\n3.456;2",
            "y\tanswers\n1.234\t1,2\n2.345\t2,3\n3.456\t1,3",
            "version;y\n1.2;1,234\n1.3;2,345\n2.1;3,456",
            "day;y\n01.03;1,234\n02.03;2,345\n15.03;3,456",
        ],
    );
    let grouped = "day;y\n01.03;1.200\n02.03;950\n03.03;3.400";
    assert_refused(y(grouped), "decimal=");
    assert_refused(y("price;y\n2,50;1.234\n3,75;2.345"), "decimal=");
    let (_, record) = column(text("y\tz\n1.234\t2,50\n2.345\t3,75"), "y", Want::Values).unwrap();
    assert_eq!(record.notes[0].code, "decimal-mark");
    let with_commas =
        text(grouped).with(Options { decimal_comma: Some(true), ..Options::default() });
    assert_eq!(numbers(with_commas, "y"), Ok(vec![1200.0, 950.0, 3400.0]));
}

#[test]
fn an_unused_column_never_moves_the_header_or_the_separator() {
    assert_reads(
        &[5.0, 6.0, 7.0],
        &[
            "site,y,lead,zinc\nA,5,<LOD,<LOD\nB,6,0.2,0.4\nC,7,0.3,0.1",
            "y,2021,2022\n5,1,2\n6,3,4\n7,5,6",
            "name,y,scores\na,5,3;4;5\nb,6,1;2;3\nc,7,2;2;2",
            "y,dose\n5,kg\n6,1\n7,2",
            "# y\n5\n6\n7",
            "#id,y\n1,5\n2,6\n3,7",
        ],
    );
}

#[test]
fn a_row_that_may_be_data_is_never_left_out() {
    assert_reads(
        &[1.0, 20.0, 3.0],
        &["item,y\npen,1\n\"# 2 pencil\",20\nink,3", "item,y\npen,1\n#2,20\nink,3"],
    );
    assert_reads(&[1.0, 2.0, 3.0], &["x,y\n5,1\n6,2\n,3", "y\n1\n#put aside\n2\n#later\n3"]);
    assert_reads(
        &[1.0, 2.0, 7.0, 5.0],
        &["g,y\na,1\nb,2\nTotal,7\nTotal,5", "g,y\nTotal,1\na,2\nb,7\nTotal,5"],
    );
    for failure in ["#DIV/0!", "#NAME?", "#N/A", "#NV", "#ЗНАЧ!"] {
        assert_refused(y(&format!("y\n1\n{failure}\n3\n4")), "line 3");
    }
    for withheld in ["Alabama,(D)", "Alabama,(none)", "Alabama,suppressed", ",(D)"] {
        assert_refused(y(&format!("state,y\n{withheld}\nAlaska,2\nArizona,3")), "line 2");
    }
}

#[test]
fn a_total_is_left_out_if_it_adds_up() {
    assert_reads(
        &[1.0, 2.0, 4.0, 8.0],
        &[
            "year;y\n2020;1\n2021;2\n2022;4\n2023;8\nSumme;15",
            "year;y\n2020;1\n2021;2\n2022;4\n2023;8\nYhteensä;15",
            "year;y\n2020;1\n2021;2\n2022;4\n2023;8\n;15",
            ",g,y\n0,a,1\n1,b,2\n2,c,4\n3,d,8\n4,Total,15",
            "g,y\na,1\nb,2\nSubtotal,3\nc,4\nd,8\nSubtotal,12\nTotal,15",
            "g,k,y\na,u,1\na,v,2\na,Total,3\nb,u,4\nb,v,8\nb,Total,12",
            "g,n,y\na,1,1\nb,1,2\nc,1,4\nd,1,8\nTotal,4,3.75",
            "g,y,note\na,1,\nb,2,\nc,4,\nd,8,\nTotal,15,checked",
        ],
    );
    let long = format!("year;y\n{}Summe;4.500,0\n\nSource: us", "2020;1,5\n".repeat(3000));
    assert_eq!(y(&long), Ok(vec![1.5; 3000]));
}

#[test]
fn a_last_total_that_does_not_add_up_needs_the_users_word() {
    let file = "firm,y\nShell,1\nBP,2\nTotal,7";
    assert_refused(y(file), "footer=false");
    let read = |footer| {
        numbers(text(file).with(Options { footer: Some(footer), ..Options::default() }), "y")
    };
    assert_eq!([read(true), read(false)], [Ok(vec![1.0, 2.0]), Ok(vec![1.0, 2.0, 7.0])]);
}

#[test]
fn rows_that_are_all_longer_than_the_header_are_not_guessed_at() {
    assert_refused(y("id,y,x\n1,1,100,ok\n2,2,200,ok\n3,3,300,late"), "one cell more");
    assert_reads(&[1500.0, 2250.0], &["y\n1 500\n2 250"]);
    assert_refused(y("name,y\na,1,5\nb,2,5"), "one cell more");
    assert_reads(&[1.0, 2.0], &["id,y,x,\n1,1,100,ok\n2,2,200,ok", "x,y\nfirst,5,1\nsecond,6,2"]);
}

#[test]
fn dates_are_not_fractions() {
    for dates in ["01/2024\n02/2024", "11/2023\n12/2023\n1/2024", "2022/23\n2023/24"] {
        assert_refused(y(&format!("y\n{dates}")), "Labels");
    }
    assert_reads(&[0.25, 0.0005], &["y\n1/4\n1/2000"]);
}

#[test]
fn labels_keep_every_digit() {
    assert_eq!(
        levels("g\n1234567890123456702\n1234567890123456701"),
        ["1234567890123456701", "1234567890123456702"]
    );
    assert_eq!(levels("g\n1.2\n1.10\n1.1"), ["1.1", "1.10", "1.2"]);
    assert_eq!(levels("g\n007\n7\n12\nA1"), ["007", "7", "12", "A1"]);
    assert_eq!(levels("g\n10.0\n2.0\n1e+05"), ["2", "10", "100000"]);
}

#[test]
fn the_record_lists_what_was_read_and_what_was_not() {
    let file = "Kit\n# saved today\nname,value,weight,colour\n,(EUR),kg,\na,1,2,red\n\n\nb,3,4,red\n\
                name,value,weight,colour\n---\nc,5,6,red\nTotal,9,12,\n\nThe end\n";
    let (_, record) = Items::read(text(file)).unwrap();
    assert_eq!((record.rows, record.columns.join(" ")), (3, "name value weight".into()));
    let left_out = record.left_out.iter().map(|lines| (lines.first, lines.last, lines.reason));
    use Reason::*;
    let expected = [
        (1, 1, Title),
        (2, 2, Comment),
        (4, 4, Units),
        (6, 7, Empty),
        (9, 9, Header),
        (10, 10, Rule),
        (12, 12, Total),
        (14, 14, Note),
    ];
    assert_eq!((Vec::from_iter(left_out), record.lines_left_out), (expected.to_vec(), 9));
    assert_eq!(record.checksum, crc32fast::hash(file.as_bytes()));
}

#[test]
fn a_commented_header_is_not_taken_for_a_benchmark_file() {
    let count = |file| Items::read(text(file)).unwrap().0.values.len();
    assert_eq!(count("# value weight\n5 2\n4 3\n6 1"), 3);
    assert_eq!(count("# value weight\n2 10\n4 3\n6 1"), 2);
    assert_eq!(count("#,value,weight\n1,5,2\n2,4,3"), 2);
}

#[test]
fn the_encoding_is_judged_on_more_than_the_first_accent() {
    let plain = "Rome,1\n".repeat(30);
    let file = format!(
        "g,y\nÅre,1\n{plain}Málaga,1\nSão Paulo,1\nMünchen,1\nA Coruña,1\nBesançon,1\nTromsø,1\n"
    );
    let latin: Vec<u8> = file.chars().map(|next| next as u8).collect();
    let read = |bytes| column(Source::new("file", bytes), "g", Want::Labels).unwrap().0;
    assert_eq!(read(&latin[..]), read(file.as_bytes()));
}

#[test]
fn reading_stops_when_asked() {
    let file = format!("y\n{}", "1.5\n".repeat(200_000));
    let source = text(&file).with(Options { stop: Some(&|| true), ..Options::default() });
    assert_eq!(column(source, "y", Want::Values).unwrap_err().kind(), &ErrorKind::Stopped);
}

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn unused_columns_may_hold_anything(
        rows in prop::collection::vec(
            (1001..9999_u32, "[a-c#,;. \"0-9/-]{0,6}|<LOD|kg|\\(D\\)|# [a-c]|[0-9],[0-9]|NA", "[0-9]{0,2}|ok|01\\.03|[0-9];[0-9];[0-9]"),
            1..12,
        ),
    ) {
        let value = |thousandths: u32| f64::from(thousandths) / 1000.0;
        let line = |(y, before, after): &(u32, String, String)| format!("{},{:.3},{after}\n", quoted(before), value(*y));
        let file = format!("before,y,after\n{}", rows.iter().map(line).collect::<String>());
        prop_assert_eq!(y(&file), Ok(rows.iter().map(|row| value(row.0)).collect()), "{}", file);
    }

    #[test]
    fn quoted_labels_come_back_as_they_were(
        labels in prop::collection::vec("[a-z#-][a-z#,;|\" -]{0,6}[a-z#\"-]", 1..12),
        separator in prop::sample::select(vec![",", ";", "\t", " "]),
    ) {
        let line = |label: &String| format!("{}{separator}1\n", quoted(label));
        let file = format!("\"g\"{separator}\"y\"\n{}", labels.iter().map(line).collect::<String>());
        let Column::Labels { levels, codes } = column(text(&file), "g", Want::Labels).unwrap().0 else { panic!() };
        prop_assert_eq!(Vec::from_iter(codes.iter().map(|&code| levels[code as usize].clone())), labels);
    }
}
