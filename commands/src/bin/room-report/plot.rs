//! Draws T60 over frequency and over time.

use std::ops::Range;

use anyhow::Result;
use commands::console::printable;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::report::{OCTAVES_HZ, Report};
use crate::text::{DISCLAIMER, words};

const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(0x1f, 0x5f, 0xa8);
/// For a target that is a range, and for one that is only an upper limit.
const RANGE_COLOUR: RGBColor = RGBColor(0xc4, 0xe3, 0xc0);
const LIMIT_COLOUR: RGBColor = RGBColor(0xd9, 0x5f, 0x02);
/// The most characters of a file's name that fit above the charts.
const NAME_CHARS: usize = 60;
/// More moments than this are thinned out, to keep the file small.
const MAX_MOMENTS: usize = 1000;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

struct Axes<'a> {
    title: &'a str,
    name: &'a str,
    range: Range<f64>,
    label: fn(&f64) -> String,
    top_s: f64,
}

impl Axes<'_> {
    fn draw<'a, 'b: 'a>(self, area: &'a Area<'b>) -> Result<Chart<'a, 'b>> {
        let mut chart = ChartBuilder::on(area)
            .caption(self.title, (FONT, 17))
            .margin(18)
            .x_label_area_size(45)
            .y_label_area_size(55)
            .build_cartesian_2d(self.range, 0.0..self.top_s)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.1)).label_style((FONT, 15)).x_labels(8).y_labels(8);
        mesh.x_label_formatter(&self.label).x_desc(self.name).y_desc("T60 (s)").draw()?;
        Ok(chart)
    }
}

/// The frequency axis counts octaves from 1 kHz.
fn place(frequency_hz: f64) -> f64 {
    (frequency_hz / 1000.0).log2()
}

fn over_frequency(area: &Area, report: &Report, top_s: f64) -> Result<()> {
    let range = place(OCTAVES_HZ[0]) - 0.5..place(OCTAVES_HZ[OCTAVES_HZ.len() - 1]) + 0.5;
    let label = |place: &f64| (1000.0 * place.exp2()).round().to_string();
    let mut chart =
        Axes { title: "Octaves (bars: 90 % interval)", name: "Frequency (Hz)", range, label, top_s }.draw(area)?;
    for target in &report.targets {
        let octaves = || target.octaves.iter().map(|octave| (place(octave.limits.frequency_hz), octave.limits));
        let (series, colour) = if octaves().all(|(_, limits)| limits.min_s > 0.0) {
            let boxes = octaves().map(|(x, limits)| [(x - 0.5, limits.max_s), (x + 0.5, limits.min_s)]);
            (chart.draw_series(boxes.map(|corners| Rectangle::new(corners, RANGE_COLOUR.filled())))?, RANGE_COLOUR)
        } else {
            let line = octaves().flat_map(|(x, limits)| [(x - 0.5, limits.max_s), (x + 0.5, limits.max_s)]);
            (chart.draw_series(LineSeries::new(line, LIMIT_COLOUR.stroke_width(3)))?, LIMIT_COLOUR)
        };
        series.label(format!("{}: {}", target.standard, words(target.result)));
        series.legend(move |(x, y)| Rectangle::new([(x, y - 4), (x + 18, y + 4)], colour.filled()));
    }
    let octaves = || report.octaves.iter().map(|octave| (place(octave.frequency_hz), octave.t60_s));
    let style = INK.filled().stroke_width(2);
    chart.draw_series(octaves().map(|(x, it)| ErrorBar::new_vertical(x, it.low, it.value, it.high, style, 9)))?;
    if !report.targets.is_empty() {
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::UpperRight).margin(4).label_font((FONT, 15)).draw()?;
    }
    Ok(())
}

fn over_time(area: &Area, report: &Report, top_s: f64) -> Result<()> {
    let (title, range) = ("Latest 10 s of speech (shaded: 90 % interval)", 0.0..report.duration_s);
    let label = |seconds: &f64| ((seconds * 100.0).round() / 100.0).to_string();
    let mut chart = Axes { title, name: "Time (s)", range, label, top_s }.draw(area)?;
    let moments = || report.moments.iter().step_by(1 + report.moments.len() / MAX_MOMENTS);
    let lows = moments().map(|(time_s, t60_s)| (*time_s, t60_s.low));
    let outline: Vec<_> = lows.chain(moments().rev().map(|(time_s, t60_s)| (*time_s, t60_s.high))).collect();
    chart.draw_series([Polygon::new(outline, INK.mix(0.15))])?;
    let dot = if report.moments.len() <= 40 { 3 } else { 0 };
    let line = moments().map(|(time_s, t60_s)| (*time_s, t60_s.value));
    chart.draw_series(LineSeries::new(line, INK.filled().stroke_width(2)).point_size(dot))?;
    Ok(())
}

pub fn svg(name: &str, report: &Report) -> Result<String> {
    let times = report.octaves.iter().map(|octave| octave.t60_s).chain(report.moments.iter().map(|moment| moment.1));
    let limits = report.targets.iter().flat_map(|target| &target.octaves).map(|octave| octave.limits.max_s);
    // The legend has the space at the top.
    let top_s = 1.25 * times.map(|t60_s| t60_s.high).chain(limits).fold(0.2, f64::max);

    let name: Vec<char> = printable(name).chars().collect();
    let (cut, shown) = name.split_at(name.len().saturating_sub(NAME_CHARS));
    let result = report.acoustics.map_or("no estimate".into(), |room| format!("T60 {:.2} s", room.t60_s.value));
    let title = format!("{}{}: {result}", if cut.is_empty() { "" } else { "…" }, String::from_iter(shown));
    let subtitle = report.acoustics.map_or(report.verdict.clone(), |room| {
        let [t60_mid_s, c50_db, drr_db, sti] = [room.t60_mid_s, room.c50_db, room.drr_db, room.sti].map(|it| it.value);
        format!("T60 mid {t60_mid_s:.2} s, C50 {c50_db:.1} dB, DRR {drr_db:.1} dB, STI {sti:.2}. {DISCLAIMER}")
    });

    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (1100, 490)).into_drawing_area();
        page.fill(&WHITE)?;
        let charts = page.margin(12, 0, 0, 0).titled(&title, (FONT, 24))?.titled(&subtitle, (FONT, 17))?;
        let (left, right) = charts.split_horizontally(550);
        over_frequency(&left, report, top_s)?;
        over_time(&right, report, top_s)?;
        page.present()?;
    }
    Ok(svg)
}
