//! Levels and errors, in dB.

pub fn amplitude(decibels: f32) -> f32 {
    10_f32.powf(decibels / 20.0)
}

/// The RMS level, down to -300 dBFS.
pub fn level_db(signal: &[f32]) -> f32 {
    let energy: f64 = signal.iter().map(|&x| f64::from(x).powi(2)).sum();
    10.0 * (energy / signal.len() as f64 + 1e-30).log10() as f32
}

/// How far `reference` lies above its difference from `signal`.
pub fn snr_db(reference: &[f32], signal: &[f32]) -> f32 {
    assert_eq!(reference.len(), signal.len());
    level_db(reference) - level_db(&reference.iter().zip(signal).map(|(a, b)| a - b).collect::<Vec<_>>())
}

/// The largest step between neighbouring samples, which a click makes large.
pub fn largest_step(signal: &[f32]) -> f32 {
    signal.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max)
}
