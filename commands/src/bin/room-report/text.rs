//! A report for people to read.

use commands::console::printable;

use crate::report::{Figure, Report};
use crate::targets::{Comparison, Fit};

pub const DISCLAIMER: &str = "These are estimates from speech, and no certified measurement.";

pub fn words(fit: Fit) -> &'static str {
    match fit {
        Fit::Within => "within the target",
        Fit::ProbablyWithin => "probably within the target",
        Fit::Unknown => "not known",
        Fit::ProbablyUnder => "probably too short",
        Fit::Under => "too short",
        Fit::ProbablyOver => "probably too long",
        Fit::Over => "too long",
    }
}

fn figure(name: &str, Figure { value, low, high }: Figure, decimals: usize, unit: &str) -> String {
    format!("  {name:<9}{value:.decimals$}{unit} (90 % interval {low:.decimals$} to {high:.decimals$}{unit})")
}

fn row(name: &str, cells: impl Iterator<Item = String>) -> String {
    cells.fold(format!("    {name:<7}"), |line, cell| format!("{line}{cell:>7}"))
}

fn comparison(target: &Comparison, report: &Report) -> Vec<String> {
    let octaves = target.octaves.iter().map(|octave| {
        let (frequency_hz, min_s, max_s) = (octave.limits.frequency_hz, octave.limits.min_s, octave.limits.max_s);
        let range = if min_s > 0.0 { format!("{min_s:.2} to {max_s:.2} s") } else { format!("up to {max_s:.2} s") };
        let found = report.octave(frequency_hz).map_or(String::new(), |t60_s| format!("{:.2} s is ", t60_s.value));
        format!("    {frequency_hz:>4} Hz  {range:>14}  {found}{}", words(octave.result))
    });
    std::iter::once(format!("  {}: {}", target.standard, words(target.result))).chain(octaves).collect()
}

pub fn describe(name: &str, report: &Report) -> String {
    let mut lines = vec![format!("{} ({:.1} s)", printable(name), report.duration_s)];
    lines.push(format!("  Speech   {:.1} s", report.speech_s));
    match report.acoustics {
        Some(room) => lines.extend([
            figure("T60", room.t60_s, 2, " s"),
            figure("T60 mid", room.t60_mid_s, 2, " s"),
            figure("C50", room.c50_db, 1, " dB"),
            figure("DRR", room.drr_db, 1, " dB"),
            figure("STI", room.sti, 2, ""),
        ]),
        None => lines.push("  T60      no estimate".into()),
    }
    if !report.octaves.is_empty() {
        let times = |name, pick: fn(Figure) -> f64| {
            row(name, report.octaves.iter().map(|octave| format!("{:.2}", pick(octave.t60_s))))
        };
        lines.push("  Octaves".into());
        lines.push(row("Hz", report.octaves.iter().map(|octave| octave.frequency_hz.to_string())));
        lines.extend([times("T60, s", |it| it.value), times("from", |it| it.low), times("to", |it| it.high)]);
    }
    lines.push(match report.noise_dbfs {
        Some(dbfs) => format!("  Noise    {dbfs:.0} dBFS"),
        None => "  Noise    none: digital silence".into(),
    });
    lines.push(report.snr_db.map_or("  SNR      no speech".into(), |snr_db| format!("  SNR      {snr_db:.0} dB")));
    if report.clipped_share > 0.0 {
        lines.push(format!("  Clipped  {:.3} % of the samples", 100.0 * report.clipped_share));
    }
    lines.extend(report.targets.iter().flat_map(|target| comparison(target, report)));
    lines.push(format!("  {}", report.verdict));
    lines.extend(report.advice.iter().map(|advice| format!("  - {}", advice.text)));
    lines.extend(report.valid.then(|| format!("  {DISCLAIMER}")));
    lines.join("\n") + "\n"
}
