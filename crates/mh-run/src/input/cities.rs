//! Cities with costs that a tour search can use.

use mh_combinatorial::tsp::{self, Costs, Metric};
pub(crate) use mh_io::CityDetails as Details;
use mh_io::Distances;

use super::file::Input;
use crate::error::{Error, Result};

/// Cities, and what it costs to travel between them.
pub(crate) struct Cities {
    pub(crate) costs: Costs,
    /// Legs that every tour must use.
    pub(crate) fixed: Vec<[usize; 2]>,
    pub(crate) details: Details,
}

pub(crate) fn read(input: Input) -> Result<Cities> {
    let path = input.path.clone();
    let mh_io::Cities { distances, fixed, details } =
        input.read_or_take(mh_io::Cities::read, mh_io::Cities::from_matrix)?;
    let costs = costs(distances).map_err(|fault| Error::input(fault).in_file(&path))?;
    Ok(Cities { costs, fixed, details })
}

fn costs(distances: Distances) -> Result<Costs, tsp::Error> {
    match distances {
        Distances::Points(metric, points) => Costs::points(solvers(metric), &points),
        Distances::Table(entries) => Costs::table(entries),
    }
}

fn solvers(metric: mh_io::Metric) -> Metric {
    match metric {
        mh_io::Metric::Euclidean => Metric::Euclidean,
        mh_io::Metric::GreatCircle => Metric::GreatCircle,
        mh_io::Metric::Rounded => Metric::Rounded,
        mh_io::Metric::Ceiling => Metric::Ceiling,
        mh_io::Metric::PseudoEuclidean => Metric::PseudoEuclidean,
        mh_io::Metric::Geographic => Metric::Geographic,
        mh_io::Metric::Manhattan => Metric::Manhattan,
        mh_io::Metric::Maximum => Metric::Maximum,
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use mh_combinatorial::tsp::Problem;

    use super::*;

    fn parse(text: &str) -> Costs {
        let (cities, _) = mh_io::Cities::read(mh_io::Source::new("", text.as_bytes())).unwrap();
        costs(cities.distances).unwrap()
    }

    #[test]
    fn each_metric_rounds_in_its_own_way() {
        for (kind, far, expected) in [
            ("EUC_2D", "1.5 2", 3.0),
            ("EUC_2D", "1 1", 1.0),
            ("CEIL_2D", "1 1", 2.0),
            ("CEIL_2D", "3 4", 5.0),
            ("ATT", "10 10", 5.0),
            ("MAN_2D", "1.2 -2.4", 4.0),
            ("MAX_2D", "1.2 -2.4", 2.0),
            ("EUC_3D", "2 3 6", 7.0),
            ("MAN_3D", "2 3 6", 11.0),
            ("MAX_3D", "2 3 6", 6.0),
            ("GEO", "0 1.30", 167.0),
        ] {
            let origin = if kind.ends_with("3D") { "0 0 0" } else { "0 0" };
            let text = format!(
                "dimension 2\nedge_weight_type:{kind}\nnode_coord_section\n2 {far}\n1 {origin}"
            );
            assert_eq!(parse(&text).leg(0, 1), expected, "{kind}");
        }
    }

    #[test]
    #[ignore = "needs MH_REFERENCE_DATA"]
    fn every_public_file_is_read_and_each_published_tour_scores_its_optimum() {
        let folder = Path::new(&std::env::var("MH_REFERENCE_DATA").unwrap()).join("tsplib");
        let text = |name: &str| std::fs::read_to_string(folder.join(name));
        let mut scored = 0;
        for row in text("optima.csv").unwrap().lines().skip(1) {
            let [name, size, _, best, _, file] = Vec::from_iter(row.split(','))[..] else {
                panic!("{row}")
            };
            let problem = Problem::closed(parse(&text(file).unwrap()));
            assert_eq!(problem.size().to_string(), size);
            if let Ok(tour) = text(&format!("{name}.opt.tour")) {
                let numbers = tour.split_once("TOUR_SECTION").unwrap().1.split_whitespace();
                let tour: Vec<usize> =
                    numbers.map_while(|city| Some(city.parse::<usize>().ok()? - 1)).collect();
                assert_eq!(problem.length(&tour).to_string(), best, "{name}");
                scored += 1;
            }
        }
        assert!(scored >= 20);
    }
}
