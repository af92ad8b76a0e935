//! Levels and errors, in dB.

use std::ops::Range;

use realfft::RealFftPlanner;

pub fn amplitude(decibels: f32) -> f32 {
    10_f32.powf(decibels / 20.0)
}

/// The RMS level, down to -300 dBFS.
pub fn level_db(signal: &[f32]) -> f32 {
    let energy: f64 = signal.iter().map(|&x| f64::from(x).powi(2)).sum();
    10.0 * (energy / signal.len() as f64 + 1e-30).log10() as f32
}

/// The level of what lies in a band, under a window that keeps the rest from leaking in.
pub fn band_db(signal: &[f32], rate: u32, hertz: Range<f32>) -> f32 {
    let (len, transform) = (signal.len() as f32, RealFftPlanner::new().plan_fft_forward(signal.len()));
    let edge = |n: f32| (10.0 * n.min(len - n) / len).min(1.0);
    let window = |n: usize| (std::f32::consts::FRAC_PI_2 * edge(n as f32)).sin().powi(2);
    let mut windowed: Vec<f32> = signal.iter().enumerate().map(|(n, x)| x * window(n)).collect();
    let mut bins = transform.make_output_vec();
    transform.process(&mut windowed, &mut bins).unwrap();
    let [low, high] = [hertz.start, hertz.end].map(|hertz| (hertz * len / rate as f32) as usize);
    10.0 * (2.0 * bins[low..=high].iter().map(|bin| bin.norm_sqr()).sum::<f32>() / (len * len) + 1e-30).log10()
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
