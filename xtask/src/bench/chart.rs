//! A bar chart of what each gradient costs with either tool.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::report::{Comparison, GRADIENT_COSTS, cell};

const TOOLS: [(&str, RGBColor); 2] =
    [("Ferrozyme", RGBColor(0xb7, 0x41, 0x0e)), ("Enzyme", RGBColor(0xa8, 0xb0, 0xb8))];
const FONT: (&str, u32) = ("sans-serif", 15);

pub fn draw(comparisons: &[Comparison], file: &Path) -> Result<()> {
    let rows = comparisons.len();
    let costs = GRADIENT_COSTS.iter().flat_map(|(_, cost)| comparisons.iter().filter_map(cost));
    let end = 1.1 * costs.fold(1.0, f64::max);
    let text = |side| FONT.into_font().color(&BLACK).pos(Pos::new(side, VPos::Center));

    let area = SVGBackend::new(file, (720, 80 + 38 * rows as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(15)
        .margin_left(120)
        .x_label_area_size(45)
        .build_cartesian_2d(0.0..end, rows as f64..0.0)?;
    // Each bar has its figure, which a grid would cross.
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style(FONT)
        .x_label_formatter(&|cost| format!("{}", *cost as f32))
        .x_desc("Time of a gradient, in runs of the primal (less is better)")
        .draw()?;
    for (row, comparison) in comparisons.iter().enumerate() {
        let name = Text::new(comparison.kernel.clone(), (-8, 0), text(HPos::Right));
        chart.plotting_area().draw(&(EmptyElement::at((0.0, row as f64 + 0.5)) + name))?;
    }
    for (tool, ((_, cost), (label, colour))) in GRADIENT_COSTS.into_iter().zip(TOOLS).enumerate() {
        let bars = comparisons.iter().enumerate().map(|(row, it)| (row as f64 + 0.3 + 0.4 * tool as f64, cost(it)));
        let bar =
            |(y, cost): (f64, Option<f64>)| Some(Rectangle::new([(0.0, y - 0.2), (cost?, y + 0.2)], colour.filled()));
        chart
            .draw_series(bars.clone().filter_map(bar))?
            .label(label)
            .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 15, y + 5)], colour.filled()));
        chart.draw_series(bars.map(|(y, cost)| {
            let figure = cost.map_or(format!("{label} fails"), |_| cell(cost));
            EmptyElement::at((cost.unwrap_or(0.0), y)) + Text::new(figure, (4, 0), text(HPos::Left))
        }))?;
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperRight).label_font(FONT).draw()?;
    Ok(area.present()?)
}
