//! The web page, and users' names in every output. `scripts/check_reports.py` loads pages in a
//! browser.

use crate::command::NORMAL;
use crate::harness::Scratch;

#[test]
fn a_page_begins_with_the_answer_and_stands_alone() {
    let scratch = Scratch::new();
    scratch.run(NORMAL, &["--set", "estimate.square=x^2", "--out", "out"]).trusted();
    let page = scratch.read("out/report.html");
    let parts = [
        "<h1>Means: x",
        ">Trusted<",
        "<table>",
        "Joint draws",
        "Trace",
        "Histogram",
        "Autocorrelation",
    ];
    assert!(parts.map(|part| page.find(part).expect(part)).is_sorted());
    for outside in ["<script", "http:", "https:", "src=", "href=", "url(", "NaN"] {
        assert!(!page.contains(outside), "{outside}");
    }
}

#[test]
fn an_untrusted_page_says_so_and_why() {
    let scratch = Scratch::new();
    let flags = ["--set", "run.steps=5", "--set", "run.chains=2", "--out", "out"];
    scratch.run(NORMAL, &flags).untrusted();
    let page = scratch.read("out/report.html");
    assert!(page.contains(">Not trusted<") && page.contains("class=\"warning fatal\""));
}

#[test]
fn a_thousand_quantities_fit_in_two_megabytes() {
    let scratch = Scratch::new();
    let flags = [
        "--set",
        "estimate.many=x * (1:999)",
        "--set",
        "run.steps=300",
        "--set",
        "run.chains=4",
        "--out",
        "out",
    ];
    assert_eq!(scratch.run(NORMAL, &flags).json()["estimates"].as_array().unwrap().len(), 1000);
    let page = scratch.read("out/report.html");
    assert!(page.len() < 2_000_000 && page.contains("many[999]"));
}

#[test]
fn names_stay_text_everywhere() {
    let scratch = Scratch::new();
    scratch.write(
        "stops.csv",
        "name,x,y\n<script>a</script>,0,0\n=1+2,0,1\n\u{1b}[31mred,1,1\n@home,1,0\n",
    );
    let ran = scratch.mh(&["tsp", "stops.csv", "--set", "title=<i>\u{1b}[2J", "--out", "out"]);
    assert!(!ran.exits(0).stdout.contains('\u{1b}'));
    let page = scratch.read("out/report.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<i>"));
    let table = scratch.read("out/tour.csv");
    assert!(table.contains(",'=1+2,") && table.contains(",'@home,"), "{table}");
    assert!(!scratch.run("kind = \"\u{1b}[2J\"", &[]).exits(2).stderr.contains('\u{1b}'));
}
