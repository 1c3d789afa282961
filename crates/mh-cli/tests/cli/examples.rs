//! The configs that ship, and those in the docs, all run and are trusted.

use std::fs;
use std::path::PathBuf;

use crate::harness::{Scratch, estimate, mh, number, repository};

#[test]
fn every_shipped_config_is_trusted() {
    for config in files_in("configs", "toml") {
        println!("{}", config.display());
        mh(&["run", config.to_str().unwrap(), "--json"]).trusted();
    }
}

#[test]
fn every_config_in_the_docs_is_trusted() {
    let scratch = Scratch::new();
    for entry in fs::read_dir(repository().join("configs")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), scratch.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    let mut examples = 0;
    for page in files_in("docs", "md").into_iter().chain(files_in("", "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next());
        for block in blocks.filter(|block| block.lines().any(|line| line.starts_with("kind"))) {
            println!("{}:\n{block}", page.display());
            scratch.run(block, &[]).trusted();
            examples += 1;
        }
    }
    assert!(examples > 0);
}

#[test]
fn the_readme_shows_the_result_of_its_model() {
    let readme = fs::read_to_string(repository().join("README.md")).unwrap();
    let block = |fence| readme.split(fence).nth(1).unwrap().split("```").next().unwrap();
    let scratch = Scratch::new();
    scratch.write("schools.csv", fs::read(repository().join("configs/schools.csv")).unwrap());
    let result = scratch.run(block("```toml\n"), &[]).trusted();
    for name in ["mu", "tau"] {
        let row = block("```text\n").lines().find(|line| line.starts_with(name)).unwrap();
        let shown = |column| row.split_whitespace().nth(column).unwrap().parse::<f64>().unwrap();
        let [mean, se] = ["mean", "se"].map(|key| number(&estimate(&result, name)[key]));
        assert!((mean - shown(1)).abs() < 4.0 * se.hypot(shown(2)), "{row}");
    }
}

#[test]
fn the_naive_error_bar_seldom_reaches_the_truth() {
    let config = repository().join("configs/bimodal.toml");
    let (mut by_naive, mut by_ours) = (0, 0);
    for seed in (1..=40).map(|seed: u32| seed.to_string()) {
        let plan = ["--json", "--set", "run.steps=2000", "--seed", &seed];
        let result = mh(&[&["run", config.to_str().unwrap()], &plan[..]].concat()).json();
        let [mean, se, sd] = ["mean", "se", "sd"].map(|key| number(&estimate(&result, "x")[key]));
        let error = (mean - 1.859_965_725_6).abs();
        by_naive += u32::from(error < 2.0 * sd / (64.0_f64 * 2000.0).sqrt());
        by_ours += u32::from(error < 2.0 * se);
    }
    // Each is four standard errors from its expected count, of 9 and of 38.
    assert!(by_naive <= 20 && by_ours >= 33, "{by_naive} and {by_ours}");
}

pub(crate) fn files_in(directory: &str, extension: &str) -> Vec<PathBuf> {
    let paths =
        fs::read_dir(repository().join(directory)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}
