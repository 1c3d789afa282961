//! A result as one web page, which needs no network and runs no script.

mod axes;
mod charts;
mod diagram;
mod svg;
mod tour;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::describe::{Description, Grid, Plot, Shape, describe, footnote, plots};
use crate::digits;
use crate::result::Report;
use crate::text::printable;

/// Tables and plots stop once each have taken this many bytes, so that a page stays under 2 MB.
const GRID_BYTES: usize = 600_000;
const PLOT_BYTES: usize = 1_200_000;
const CELLS_IN_A_GRID: usize = 10_000;
const CONFIG_BYTES: usize = 20_000;
const MOST_NOTES: usize = 50;

/// A result as one web page, which needs no network and runs no script.
pub fn page(report: &Report) -> String {
    let (description, plots) = (describe(report), plots(report));
    let title = report.title().unwrap_or_else(|| description.headline.clone());
    let (overview, by_section): (Vec<_>, Vec<_>) =
        plots.iter().partition(|plot| plot.section.is_empty());
    // A table with no title is the answer itself, and comes before the plots.
    let (leading, details): (Vec<_>, Vec<_>) =
        description.grids.iter().partition(|grid| grid.title.is_empty());
    let (mut grid_bytes, mut plot_bytes) = (Budget(GRID_BYTES), Budget(PLOT_BYTES));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (printable(&title)) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                (answer(report, &description))
                @for table in leading { (grid_bytes.spend(grid(table))) }
                @if !overview.is_empty() {
                    section.overview { @for plot in overview { (plot_bytes.spend(figure(plot))) } }
                }
                div.grids { @for table in details { (grid_bytes.spend(grid(table))) } }
                @for plots in by_section.chunk_by(|a, b| a.section == b.section) {
                    (plot_bytes.spend(section(plots)))
                }
                (footer(report))
            }
        }
    };
    page.into_string()
}

/// The bytes that one part of the page may still take.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, part: Markup) -> Markup {
        match self.0.checked_sub(part.0.len()) {
            Some(left) => {
                self.0 = left;
                part
            }
            None if std::mem::take(&mut self.0) == 0 => Markup::default(),
            None => html! { p.aside { "More was left out here, to keep the page small." } },
        }
    }
}

fn answer(report: &Report, description: &Description) -> Markup {
    let mut warnings: Vec<_> = report.warnings.iter().collect();
    warnings.sort_by_key(|warning| !warning.fatal);
    html! {
        header {
            p.kind { "mh " (report.kind()) @if let Some(title) = report.title() { " · " (printable(&title)) } }
            h1 { (printable(&description.headline).replace(" = ", "\u{a0}=\u{a0}").replace(" ± ", "\u{a0}±\u{a0}")) }
            p.verdict {
                @if report.trusted() { strong.trusted { "Trusted" } }
                @else { strong.untrusted { "Not trusted" } }
                " " (footnote(report))
            }
            @for warning in warnings.iter().take(MOST_NOTES) {
                p.warning.fatal[warning.fatal] { (printable(&warning.message)) }
            }
            @if !description.facts.is_empty() {
                dl {
                    @for (label, value) in description.facts.iter().take(MOST_NOTES) {
                        dt { (printable(label)) }
                        dd { (printable(value)) }
                    }
                }
            }
        }
    }
}

fn grid(grid: &Grid) -> Markup {
    let shown = grid.rows.len().min(CELLS_IN_A_GRID / grid.header.len().max(1));
    let is_text: Vec<bool> =
        (0..grid.header.len()).map(|column| !grid.is_numeric(column)).collect();
    let class = |column: usize| (is_text.get(column) == Some(&true)).then_some("text");
    html! {
        section {
            @if !grid.title.is_empty() { h2 { (printable(&grid.title)) } }
            div.scroll tabindex="0" { table {
                thead { tr {
                    @for (column, name) in grid.header.iter().enumerate() {
                        th class=[class(column)] { (printable(name)) }
                    }
                    @if !grid.histograms.is_empty() { th {} }
                } }
                tbody { @for (index, row) in grid.rows[..shown].iter().enumerate() { tr {
                    @for (column, cell) in row.iter().enumerate() {
                        td class=[class(column)] { (printable(cell)) }
                    }
                    @if let Some(counts) = grid.histograms.get(index) { td { (charts::sparkline(counts)) } }
                } } }
            } }
            @if grid.length > shown {
                p.aside { "… and " (digits::count(grid.length - shown)) " more; result.json has them all." }
            }
            @if let Some(note) = grid.note { p.aside { (note) } }
        }
    }
}

fn section(plots: &[&Plot]) -> Markup {
    html! {
        section {
            h2 { (printable(&plots[0].section)) }
            div.panels { @for plot in plots { (figure(plot)) } }
        }
    }
}

fn figure(plot: &Plot) -> Markup {
    let picture = match &plot.shape {
        Shape::Lines { x, y, series } => charts::lines(x, y, series),
        Shape::Columns { x, y, bins } => charts::columns(x, y, bins),
        Shape::Bars(bars) => charts::bars(bars),
        Shape::Scatter { x, y, points, marked } => charts::scatter(x, y, points, marked),
        Shape::Tour { points, names, is_closed } => tour::draw(points, names, *is_closed),
        Shape::Diagram { states, moves } => diagram::arrows(states, moves),
        Shape::HeatMap { labels, side, cells } => diagram::heat_map(labels, *side, cells),
    };
    html! {
        figure.wide[matches!(plot.shape, Shape::Tour { .. })] {
            figcaption { (printable(&plot.title)) }
            (picture)
        }
    }
}

fn footer(report: &Report) -> Markup {
    let config = toml::to_string(&report.config).unwrap_or_default();
    let shown = &config[..config.floor_char_boundary(CONFIG_BYTES)];
    html! {
        footer {
            details {
                summary { "Config" }
                pre {
                    @for line in shown.lines() { (printable(line)) "\n" }
                    @if shown.len() < config.len() { "…" }
                }
            }
            p.aside { "Made by mh " (printable(&report.version)) "." }
        }
    }
}
