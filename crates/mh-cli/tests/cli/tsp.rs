//! Tours.

use serde_json::{Value, json};

use crate::harness::{Ran, Scratch, mh, number, reference, run_config};

const SQUARE: &str = "TYPE : TSP\nDIMENSION : 4\nEDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION\n\
                      1 0 0\n2 0 30\n3 40 30\n4 40 0\n";

fn tsp(file: &str, flags: &[&str]) -> Ran {
    Scratch::new().write("cities", file).mh(&[&["tsp", "cities", "--json"], flags].concat())
}

fn length(file: &str, flags: &[&str]) -> f64 {
    number(&tsp(file, flags).trusted()["length"])
}

fn names(result: &Value) -> Vec<&str> {
    result["tour"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
}

#[test]
fn the_first_example_prints_a_route_and_its_distance_from_the_bound() {
    let ran = mh(&["run", "tsp.toml"]);
    for phrase in ["Tour of 60 cities", " km", "London → ", "Kraków", "best possible"] {
        assert!(ran.exits(0).stdout.contains(phrase), "{}", ran.stdout);
    }
    let result = mh(&["run", "tsp.toml", "--json"]).trusted();
    assert!((1.0..1.01).contains(&(number(&result["length"]) / number(&result["lower_bound"]))));
}

#[test]
fn the_textbook_annealer_takes_a_thousand_swaps() {
    let result = mh(&["run", "tsp-swap.toml", "--json"]).trusted();
    assert_eq!((&result["total_steps"], &result["stopped"]), (&json!(1000), &json!("steps")));
    let tour = result["tour"].as_array().unwrap().iter().map(|city| number(city) as usize - 1);
    let costs = mh_combinatorial::tsp::Costs::random_table(20, 1).unwrap();
    let recomputed = mh_combinatorial::tsp::Problem::closed(costs).length(&Vec::from_iter(tour));
    assert_eq!(number(&result["length"]), recomputed);
    // A random tour costs 400, with a standard deviation of 37.
    assert!(recomputed < 290.0);
}

#[test]
fn few_cities_a_line_and_a_single_point_get_the_obvious_tour() {
    let line: String = (0..500).map(|i| format!("{},5\n", i * 7 % 500)).collect();
    let point = "2,3\n".repeat(5_000);
    for (rows, expected) in
        [("1,1", 0.0), ("0,0\n3,4", 10.0), ("0,0\n3,0\n3,4", 12.0), (&line, 998.0), (&point, 0.0)]
    {
        let result = tsp(&format!("x,y\n{rows}"), &[]).trusted();
        assert_eq!((number(&result["length"]), &result["stopped"]), (expected, &json!("optimal")));
        assert_eq!(result["tour"].as_array().unwrap().len(), rows.lines().count());
    }
}

#[test]
fn an_asymmetric_table_keeps_its_direction() {
    let row = |from| {
        Vec::from_iter((0..5).map(|to| if to == (from + 1) % 5 { "1" } else { "100" })).join(",")
    };
    for method in ["auto", "swap", "two-opt"] {
        let setting = format!("sampler.method={method}");
        let result =
            tsp(&Vec::from_iter((0..5).map(row)).join("\n"), &["--set", &setting]).trusted();
        assert_eq!((number(&result["length"]), &result["tour"]), (5.0, &json!([1, 2, 3, 4, 5])));
    }
}

#[test]
fn an_open_path_keeps_its_ends() {
    let line = "name,x,y\na,0,0\nb,1,0\nc,2,0\nd,3,0";
    assert_eq!(length(line, &["--open"]), 3.0);
    let result = tsp(line, &["--open", "--start", "B", "--end", "3"]).trusted();
    assert_eq!((number(&result["length"]), names(&result)), (5.0, vec!["b", "a", "d", "c"]));
    assert_eq!(names(&tsp(line, &["--start", "c"]).trusted())[0], "c");
    tsp(line, &["--end", "c"]).refused(&["closed tour", "--open"]);
    tsp(line, &["--start", "e"]).refused(&["no city `e`"]);
    tsp("name,x,y\na,0,0\na,1,0", &["--start", "a"]).refused(&["cities 1 and 2 are both"]);
}

#[test]
fn places_either_side_of_longitude_180_are_close() {
    // Two degrees of the equator, there and back.
    let found = length("Name,Latitude,lng\nwest,0,179\neast,0,-179\nmiddle,0,180", &[]);
    assert!((found - 444.78).abs() < 0.01, "{found}");
    tsp("name,lat,lon\na,10,20\nb,120,30", &[]).refused(&["line 3", "latitude 120", "swapped"]);
}

#[test]
fn hemispheres_may_be_given_by_letters() {
    let signed = length("name,lat,lon\na,52.5,13.4\nb,-33.9,18.4\nc,40.7,-74", &[]);
    let lettered = "name,lat,lon\na,52.5° N,13.4°E\nb,33.9 S,18.4 E\nc,40.7N,74 w";
    assert_eq!(length(lettered, &[]), signed);
    tsp("name,lat,lon\na,13.4 E,52.5 N\nb,1 E,2 N", &[]).refused(&["line 2", "decimal degrees"]);
}

#[test]
fn coordinates_under_unknown_headers_are_not_taken_for_costs() {
    tsp("Ort;Breite;Länge\nA;52,5;13,4\nB;48,1;11,6\nC;50,1;8,7", &[]).refused(&["columns.lat"]);
}

#[test]
fn only_tsplib_rounds_distances() {
    assert!((length("x,y\n0,0\n0.3,0\n0.3,0.4", &[]) - 1.2).abs() < 1e-12);
    assert_eq!(length(&SQUARE.replace("40", "40.4"), &[]), 140.0);
}

#[test]
fn a_tsplib_file_that_is_short_or_unsupported_is_refused() {
    tsp(&SQUARE.replace(": 4", ": 5"), &[])
        .refused(&["NODE_COORD_SECTION has 4 rows", "DIMENSION is 5"]);
    tsp(&SQUARE.replace(": 4", ": 3"), &[]).refused(&["line 8", "more rows than DIMENSION"]);
    tsp(&format!("{SQUARE}DEMAND_SECTION\n1 0"), &[]).refused(&["line 9", "DEMAND_SECTION"]);
    tsp(&SQUARE.replace("EUC_2D", "XRAY1"), &[]).refused(&["XRAY1", "EUC_2D"]);
    tsp(&SQUARE.replace(": TSP", ": CVRP"), &[]).refused(&["CVRP"]);
}

#[test]
fn tsplib_is_told_from_a_table_whatever_its_line_ends_or_title() {
    assert_eq!(length(&SQUARE.replace('\n', "\r"), &[]), 140.0);
    assert_eq!(length("Type: deliveries\nx,y\n0,0\n3,0\n3,4", &[]), 12.0);
}

#[test]
fn fixed_edges_are_kept() {
    assert_eq!(length(&format!("{SQUARE}FIXED_EDGES_SECTION\n1 3\n-1\nEOF"), &[]), 160.0);
    tsp(&format!("{SQUARE}FIXED_EDGES_SECTION\n1 2\n1 3\n1 4\n-1"), &[])
        .refused(&["fixed legs at city 1"]);
}

#[test]
fn blanks_forbid_legs_and_an_empty_triangle_mirrors_the_other() {
    let result = tsp(",a,b,c,d\na,0,,9,1\nb,1,0,NA,9\nc,-,9,0,inf\nd,9,1,1,0", &[]).trusted();
    assert_eq!((number(&result["length"]), names(&result)), (12.0, vec!["a", "d", "c", "b"]));
    assert_eq!(length(",X,Y,Z\nX,,3,4\nY,,,5\nZ,,,", &[]), 12.0);
    assert_eq!(length("0\n3,0\n4,5,0", &[]), 12.0);

    let result = tsp(",a,b,c\na,0,1,\nb,1,0,1\nc,,1,0", &[]).untrusted();
    assert_eq!(result["length"], "inf");
    assert!(result["warnings"][0]["message"].as_str().unwrap().contains("forbidden leg c → a"));
}

#[test]
fn a_table_of_neither_kind_is_refused_with_both_remedies() {
    tsp(&format!("east,north\n{}", "1,2\n".repeat(9)), &[])
        .refused(&["`x, y` or `lat, lon`", "not square"]);
    tsp(&format!("lat,east\n{}", "1,2\n".repeat(9)), &[]).refused(&["no `lon` column"]);
}

#[test]
fn the_files_hold_the_tour_and_the_other_columns() {
    let scratch = Scratch::new();
    scratch.write("stops.csv", "stop,x,y,note\nA,0,0,=1+1\nC,3,4,\n<B>,3,0,dog\nD,0,4,");
    scratch.mh(&["tsp", "stops.csv", "--out", "out"]).exits(0);
    let expected = "order,name,leg,total,x,y,note\n1,A,3,3,0,0,'=1+1\n2,<B>,4,7,3,0,dog\n3,C,3,10,3,4,\n4,D,4,14,0,4,\n";
    assert_eq!(scratch.read("out/tour.csv"), expected);
    assert!(scratch.read("out/tour.tour").ends_with("TOUR_SECTION\n1\n3\n2\n4\n-1\nEOF\n"));
    let report = scratch.read("out/report.html");
    assert!(report.contains("The route") && !report.contains("<B>"));
}

#[test]
#[cfg(unix)]
fn an_interrupt_gives_the_best_tour_so_far_and_its_files() {
    let scratch = Scratch::new();
    scratch.write("big.toml", "kind = 'tsp'\nrandom = { size = 2000 }");
    let ran = scratch.interrupt(&["run", "big.toml", "--json", "--time", "1m", "--out", "out"]);
    assert_eq!(ran.exits(130).json()["stopped"], "interrupted");
    assert_eq!(scratch.read("out/tour.csv").lines().count(), 2001);
    for (file, ending) in [("tour.tour", "EOF"), ("result.json", "}"), ("report.html", "</html>")] {
        assert!(scratch.read(&format!("out/{file}")).trim_end().ends_with(ending), "{file}");
    }
}

#[test]
fn sizes_past_the_limits_are_refused() {
    tsp(&SQUARE.replace(": 4", ": 1000001"), &[]).refused(&["limit of 1,000,000"]);
    tsp("DIMENSION: 20001\nEDGE_WEIGHT_SECTION\n1", &[]).refused(&["limit of 20,000"]);
    run_config("kind = 'tsp'\nrandom = { size = 1e9, costs = 'matrix' }", &[])
        .refused(&["limit of 20000"]);
}

#[test]
fn a_sampler_passes_the_audit_and_the_optimiser_has_none() {
    let audit = |setting| {
        mh(&["audit", "tsp-swap.toml", "--json", "--set", "random.size=5", "--set", setting])
    };
    for setting in ["sampler.method=swap", "sampler.method=two-opt"] {
        let result = audit(setting).trusted();
        assert_eq!((&result["passed"], &result["states"]), (&json!(true), &json!(120)));
        assert!(number(&result["balance_error"]) < 1e-12);
    }
    audit("sampler.method=auto").refused(&["sampler.method=two-opt"]);
    audit("sampler.temperature=0").refused(&["temperature is 0"]);
    mh(&["audit", "tsp-swap.toml"]).refused(&["100000 states"]);
}

/// Every public instance under 1,000 cities, with a budget of steps that is worth about a second.
#[test]
#[ignore = "needs MH_REFERENCE_DATA"]
fn public_instances_reach_their_optima_and_no_bound_passes_one() {
    for row in std::fs::read_to_string(reference("tsplib/optima.csv")).unwrap().lines().skip(1) {
        let [name, size, _, best, status, file] = Vec::from_iter(row.split(','))[..] else {
            panic!("{row}")
        };
        let size: usize = size.parse().unwrap();
        // The one optimum that is listed as a path leaves out its fixed edge, of length 3,869.
        let best = best.parse::<f64>().unwrap() + if status == "optimal" { 0.0 } else { 3869.0 };
        let goal = if size <= 200 { best } else { 1.001 * best };
        let steps = if size < 1000 { "run.steps=10000" } else { "run.steps=1" };
        let (path, stop) = (reference(&format!("tsplib/{file}")), format!("run.goal={goal}"));
        let result = mh(&["tsp", &path, "--json", "--set", steps, "--set", &stop]).trusted();
        let length = number(&result["length"]);
        assert!(number(&result["lower_bound"]) <= best && best <= length, "{name}");
        assert!(size >= 1000 || length <= goal, "{name}: {length}");
    }
}

#[test]
#[ignore = "needs MH_REFERENCE_DATA"]
fn two_opt_comes_within_two_percent_on_a_hundred_cities() {
    for (file, best) in
        [("kroA100.tsp", 21_282.0), ("rd100.tsp", 7_910.0), ("kro124p.atsp", 36_230.0)]
    {
        let path = reference(&format!("tsplib/{file}"));
        let flags = ["--json", "--set", "sampler.method=two-opt", "--set", "run.steps=1e7"];
        let result = mh(&[&["tsp", &path], &flags[..]].concat()).trusted();
        assert!(number(&result["length"]) <= 1.02 * best, "{file}: {}", result["length"]);
    }
}
