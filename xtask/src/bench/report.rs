//! The table of results.

use super::measurement::Measurement;

pub struct Comparison {
    pub ours: Measurement,
    pub enzyme: Measurement,
    pub compile: CompileTimes,
}

/// Seconds from source to object file. Enzyme has none, as the peer does not run it inside the compiler.
pub struct CompileTimes {
    pub plain_s: f64,
    pub with_plugin_s: f64,
}

/// A label, and the figure under it.
type Column = (&'static str, fn(&Comparison) -> f64);

/// Pairs of columns, each under one title.
const GROUPS: [(&str, [Column; 2]); 7] = [
    (
        "Enzyme / ours",
        [
            ("gradient", |c| c.enzyme.reverse_s / c.ours.reverse_s),
            ("tangent", |c| c.enzyme.forward_s / c.ours.forward_s),
        ],
    ),
    ("gradient, ms", [("ours", |c| c.ours.reverse_s * 1e3), ("Enzyme", |c| c.enzyme.reverse_s * 1e3)]),
    // Both costs are in the primal that flang compiled; the peer's goes through another LLVM.
    (
        "gradient/primal",
        [("ours", |c| c.ours.reverse_s / c.ours.primal_s), ("Enzyme", |c| c.enzyme.reverse_s / c.ours.primal_s)],
    ),
    (
        "tangent/primal",
        [("ours", |c| c.ours.forward_s / c.ours.primal_s), ("Enzyme", |c| c.enzyme.forward_s / c.ours.primal_s)],
    ),
    ("first call, ms", [("ours", |c| c.ours.first_reverse_s * 1e3), ("Enzyme", |c| c.enzyme.first_reverse_s * 1e3)]),
    ("peak, MiB", [("ours", |c| c.ours.peak_kib / 1024.0), ("Enzyme", |c| c.enzyme.peak_kib / 1024.0)]),
    ("compile, s", [("ours", |c| c.compile.with_plugin_s), ("flang", |c| c.compile.plain_s)]),
];

pub fn heading() -> String {
    let titles: String = GROUPS.iter().map(|(title, _)| format!(" |{title:>16}")).collect();
    format!("{:10}{titles}\n{}", "", line("kernel", |(label, _)| label.to_owned()))
}

pub fn row(kernel: &str, comparison: &Comparison) -> String {
    line(kernel, |(_, figure)| three_digits(figure(comparison)))
}

pub fn geometric_means(comparisons: &[Comparison]) -> String {
    line("geo. mean", |(_, figure)| {
        let log_sum: f64 = comparisons.iter().map(|comparison| figure(comparison).ln()).sum();
        three_digits((log_sum / comparisons.len() as f64).exp())
    })
}

fn line(name: &str, cell: impl Fn(Column) -> String) -> String {
    let cells: String =
        GROUPS.iter().map(|(_, [left, right])| format!(" |{:>8}{:>8}", cell(*left), cell(*right))).collect();
    format!("{name:10}{cells}")
}

fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_enzymes_time_over_ours_and_means_are_geometric() {
        let ours = Measurement { primal_s: 1.0, reverse_s: 1.0, forward_s: 1.0, first_reverse_s: 1.0, peak_kib: 1.0 };
        let comparisons = [2.0, 8.0].map(|reverse_s| Comparison {
            ours,
            enzyme: Measurement { reverse_s, forward_s: 0.5, ..ours },
            compile: CompileTimes { plain_s: 1.0, with_plugin_s: 1.0 },
        });
        assert_eq!(geometric_means(&comparisons).split('|').nth(1), Some("    4.00   0.500 "));
    }
}
