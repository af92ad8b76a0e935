//! Draws T60 over frequency and over time.

use anyhow::Result;
use commands::console::printable;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::report::Report;
use crate::text::nominal_hz;

const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(0x1f, 0x5f, 0xa8);
/// The most characters of a file's name that fit above the charts.
const NAME_CHARS: usize = 70;
/// More moments than this are thinned out, to keep the file small.
const MAX_MOMENTS: usize = 1000;

/// One chart: a line through `points`, over a band from the low to the high end of `interval`.
struct Panel<'a> {
    title: &'a str,
    axis: &'a str,
    range: std::ops::Range<f64>,
    label: &'a dyn Fn(&f64) -> String,
    points: Vec<(f64, f64)>,
    interval: Vec<(f64, f64, f64)>,
}

impl Panel<'_> {
    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>, top_s: f64) -> Result<()> {
        let mut chart = ChartBuilder::on(area)
            .caption(self.title, (FONT, 17))
            .margin(18)
            .x_label_area_size(45)
            .y_label_area_size(55)
            .build_cartesian_2d(self.range.clone(), 0.0..top_s)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.1)).label_style((FONT, 15)).x_labels(8).y_labels(8);
        mesh.x_label_formatter(self.label).x_desc(self.axis).y_desc("T60 (s)").draw()?;
        let lows = self.interval.iter().map(|&(x, low, _)| (x, low));
        let outline: Vec<_> = lows.chain(self.interval.iter().rev().map(|&(x, _, high)| (x, high))).collect();
        chart.draw_series([Polygon::new(outline, INK.mix(0.15))])?;
        let dot = if self.points.len() <= 40 { 3 } else { 0 };
        chart.draw_series(LineSeries::new(self.points.clone(), INK.filled().stroke_width(2)).point_size(dot))?;
        Ok(())
    }
}

pub fn svg(name: &str, report: &Report) -> Result<String> {
    let moments = || report.moments.iter().step_by(1 + report.moments.len() / MAX_MOMENTS);
    // The frequency axis counts octaves from 1 kHz.
    let octaves = -3.5..3.2;
    let over_frequency = Panel {
        title: "Third-octave bands (shaded: fullband interval)",
        axis: "Frequency (Hz)",
        label: &|octave| nominal_hz(1000.0 * octave.exp2()).to_string(),
        points: report.bands.iter().map(|band| ((band.frequency_hz / 1000.0).log2(), band.t60_s)).collect(),
        interval: report
            .t60
            .iter()
            .flat_map(|t60| [octaves.start, octaves.end].map(|x| (x, t60.t60_low_s, t60.t60_high_s)))
            .collect(),
        range: octaves,
    };
    let over_time = Panel {
        title: "Latest 10 s of speech (shaded: 90 % interval)",
        axis: "Time (s)",
        range: 0.0..report.duration_s,
        label: &|seconds| ((seconds * 100.0).round() / 100.0).to_string(),
        points: moments().map(|(time, t60)| (*time, t60.t60_s)).collect(),
        interval: moments().map(|(time, t60)| (*time, t60.t60_low_s, t60.t60_high_s)).collect(),
    };
    let panels = [over_frequency, over_time];
    let highs = panels
        .iter()
        .flat_map(|panel| panel.points.iter().map(|point| point.1).chain(panel.interval.iter().map(|span| span.2)));
    let top_s = 1.15 * highs.fold(0.2, f64::max);

    let name: Vec<char> = printable(name).chars().collect();
    let (cut, shown) = name.split_at(name.len().saturating_sub(NAME_CHARS));
    let result = report.t60.as_ref().map_or("no estimate".into(), |t60| format!("T60 {:.2} s", t60.t60_s));
    let title = format!("{}{}: {result}", if cut.is_empty() { "" } else { "…" }, String::from_iter(shown));

    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (1100, 460)).into_drawing_area();
        page.fill(&WHITE)?;
        for (panel, area) in
            panels.iter().zip(page.margin(12, 0, 0, 0).titled(&title, (FONT, 24))?.split_evenly((1, 2)))
        {
            panel.draw(&area, top_s)?;
        }
        page.present()?;
    }
    Ok(svg)
}
