//! The table of results beside Enzyme's.

use super::measurement::Measurement;

pub struct Comparison {
    pub kernel: String,
    pub ours: Measurement,
    /// Absent if Enzyme cannot build the kernel, or fails its checks.
    pub enzyme: Option<Measurement>,
    /// Enzyme has no compile time, as the peer does not run it inside the compiler.
    pub compile_s: f64,
    pub plain_compile_s: f64,
}

impl Comparison {
    /// Enzyme's figure over ours.
    fn gain(&self, figure: fn(Measurement) -> f64) -> Option<f64> {
        Some(figure(self.enzyme?) / figure(self.ours))
    }

    /// Both tools' costs are in the primal that flang compiled; the peer's goes through another LLVM.
    fn in_primals(&self, seconds: f64) -> Option<f64> {
        Some(seconds / self.ours.primal_s)
    }
}

/// A label, and the figure under it.
pub type Column = (&'static str, fn(&Comparison) -> Option<f64>);

const GAINS: [Column; 3] = [
    ("gradient", |c| c.gain(|it| it.reverse_s)),
    ("tangent", |c| c.gain(|it| it.forward_s)),
    ("first call", |c| c.gain(|it| it.first_reverse_s)),
];

pub const GRADIENT_COSTS: [Column; 2] =
    [("ours", |c| c.in_primals(c.ours.reverse_s)), ("Enzyme", |c| c.in_primals(c.enzyme?.reverse_s))];

/// Pairs of columns, each under one title.
const GROUPS: [(&str, [Column; 2]); 7] = [
    ("Enzyme / ours", [GAINS[0], GAINS[1]]),
    ("gradient, ms", [("ours", |c| Some(c.ours.reverse_s * 1e3)), ("Enzyme", |c| Some(c.enzyme?.reverse_s * 1e3))]),
    ("gradient/primal", GRADIENT_COSTS),
    (
        "tangent/primal",
        [("ours", |c| c.in_primals(c.ours.forward_s)), ("Enzyme", |c| c.in_primals(c.enzyme?.forward_s))],
    ),
    (
        "first call, ms",
        [("ours", |c| Some(c.ours.first_reverse_s * 1e3)), ("Enzyme", |c| Some(c.enzyme?.first_reverse_s * 1e3))],
    ),
    ("peak, MiB", [("ours", |c| Some(c.ours.peak_kib / 1024.0)), ("Enzyme", |c| Some(c.enzyme?.peak_kib / 1024.0))]),
    ("compile, s", [("ours", |c| Some(c.compile_s)), ("flang", |c| Some(c.plain_compile_s))]),
];

pub fn heading(suite: &str) -> String {
    let titles: String = GROUPS.iter().map(|(title, _)| format!(" |{title:>16}")).collect();
    format!("{:14}{titles}\n{}", "", line(suite, |(label, _)| label.to_owned()))
}

pub fn row(comparison: &Comparison) -> String {
    line(&comparison.kernel, |(_, figure)| cell(figure(comparison)))
}

/// Each column's mean is over the kernels that have a figure in it.
pub fn geometric_means(comparisons: &[Comparison]) -> String {
    line("geo. mean", |(_, figure)| cell(geometric_mean(comparisons.iter().filter_map(figure))))
}

/// The worst cases, and the memory of the kernels whose tapes matter.
pub fn summary(comparisons: &[Comparison]) -> String {
    const MUCH_KIB: f64 = 100e6 / 1024.0;
    let least = GAINS.iter().filter_map(|(label, gain)| {
        let gains = comparisons.iter().filter_map(|it| Some((gain(it)?, &it.kernel)));
        let (gain, kernel) = gains.min_by(|left, right| left.0.total_cmp(&right.0))?;
        Some(format!("Least of Enzyme / ours, {label}: {} ({kernel})\n", cell(Some(gain))))
    });
    let hungry = comparisons.iter().filter(|it| it.enzyme.is_some_and(|enzyme| enzyme.peak_kib > MUCH_KIB));
    let memory = cell(geometric_mean(hungry.filter_map(|it| it.gain(|it| it.peak_kib))));
    least.collect::<String>()
        + &format!("Geo. mean of Enzyme / ours, peak memory where Enzyme's passes 100 MB: {memory}")
}

pub fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let logs: Vec<_> = values.map(f64::ln).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

/// Three digits, or a dash.
pub fn cell(value: Option<f64>) -> String {
    let Some(value) = value else { return "-".into() };
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

fn line(name: &str, cell: impl Fn(Column) -> String) -> String {
    let cells: String =
        GROUPS.iter().map(|(_, [left, right])| format!(" |{:>8}{:>8}", cell(*left), cell(*right))).collect();
    format!("{name:14}{cells}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comparisons() -> [Comparison; 3] {
        let ours = Measurement { primal_s: 1.0, reverse_s: 1.0, forward_s: 1.0, first_reverse_s: 1.0, peak_kib: 5e4 };
        let enzyme = |reverse_s, peak_kib| Some(Measurement { reverse_s, forward_s: 0.5, peak_kib, ..ours });
        [("lean", enzyme(2.0, 9e4)), ("hungry", enzyme(8.0, 3e5)), ("refused", None)].map(|(kernel, enzyme)| {
            Comparison { kernel: kernel.into(), ours, enzyme, compile_s: 1.0, plain_compile_s: 1.0 }
        })
    }

    #[test]
    fn ratios_are_enzymes_time_over_ours_and_means_are_geometric() {
        assert_eq!(geometric_means(&comparisons()).split('|').nth(1), Some("    4.00   0.500 "));
    }

    #[test]
    fn the_summary_names_the_worst_kernel_and_counts_only_large_tapes() {
        let summary = summary(&comparisons());
        assert!(summary.contains("gradient: 2.00 (lean)") && summary.ends_with(": 6.00"), "{summary}");
    }
}
