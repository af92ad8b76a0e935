//! A report for people to read.

use commands::console::printable;

use crate::report::Report;

const BANDS_IN_A_ROW: usize = 10;

/// The name by which a third-octave band is known, such as 315 for 316.2 Hz.
pub fn nominal_hz(centre_hz: f64) -> f64 {
    const STEPS: [f64; 10] = [100.0, 125.0, 160.0, 200.0, 250.0, 315.0, 400.0, 500.0, 630.0, 800.0];
    let band = (10.0 * (centre_hz / 100.0).log10()).round() as usize;
    STEPS[band % 10] * 10_f64.powi(band as i32 / 10)
}

pub fn describe(name: &str, report: &Report) -> String {
    let mut lines = vec![format!("{} ({:.1} s)", printable(name), report.duration_s)];
    lines.push(match &report.t60 {
        Some(t60) => {
            format!("  T60      {:.2} s (90 % interval {:.2} to {:.2} s)", t60.t60_s, t60.t60_low_s, t60.t60_high_s)
        }
        None => "  T60      no estimate".into(),
    });
    for bands in report.bands.chunks(BANDS_IN_A_ROW) {
        lines.push(
            bands.iter().fold("    Hz   ".into(), |line, band| format!("{line}{:>6}", nominal_hz(band.frequency_hz))),
        );
        lines.push(bands.iter().fold("    s    ".into(), |line, band| format!("{line}{:>6.2}", band.t60_s)));
    }
    lines.push(
        report
            .noise_dbfs
            .map_or("  Noise    none: digital silence".into(), |dbfs| format!("  Noise    {dbfs:.0} dBFS")),
    );
    lines.push(report.snr_db.map_or("  SNR      no speech".into(), |snr_db| format!("  SNR      {snr_db:.0} dB")));
    if report.clipped_share > 0.0 {
        lines.push(format!("  Clipped  {:.3} % of the samples", 100.0 * report.clipped_share));
    }
    lines.push(format!("  {}\n", report.verdict));
    lines.join("\n")
}
