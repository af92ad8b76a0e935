//! Holds each method to its output as recorded on x86-64, which also pins the features to the weights.
//!
//! After a deliberate change, such as new weights, `RECORD=1 cargo test --test reference_output`.

use std::f32::consts::TAU;

use gstspeechacoustics::denoise::{Audio, AudioMut, Config, Control, Denoiser, Method};
use gstspeechacoustics::t60::{self, Analyzer};
use testkit::measure::level_db;
use testkit::signals::{at_level, in_room, mix, noise};

const RATE: u32 = 48_000;
const SECONDS: f32 = 6.0;

/// Gliding vowels in a noisy room. They are worked out here, since eSpeak's speech differs between its versions.
fn input() -> Vec<f32> {
    let mut phase = 0.0;
    let vowels = (0..(SECONDS * RATE as f32) as usize).map(|n| {
        let time = n as f32 / RATE as f32;
        let (pitch, formant) = (150.0 + 40.0 * (4.0 * time).sin(), 1300.0 + 700.0 * (7.0 * time).cos());
        phase = (phase + pitch / RATE as f32) % 1.0;
        let peak = |hz: f32, centre: f32| 1.0 / (1.0 + ((hz - centre) / 150.0).powi(2));
        let harmonic = |k: f32| (peak(k * pitch, 500.0) + 0.3 * peak(k * pitch, formant)) * (TAU * k * phase).sin();
        (1..70).map(|k| harmonic(k as f32)).sum::<f32>() * (-(11.0 * time).sin() * (1.7 * time).sin()).max(0.0)
    });
    mix(&at_level(&in_room(&vowels.collect::<Vec<_>>(), RATE, 0.3), -26.0), &noise(RATE, SECONDS, -40.0, 1))
}

struct Fixed {
    attenuation_db: f32,
    dereverb: f32,
}

impl Control for Fixed {
    fn max_attenuation_db(&mut self, _: usize) -> f32 {
        self.attenuation_db
    }

    fn dereverb(&self) -> f32 {
        self.dereverb
    }
}

#[test]
fn each_method_gives_its_recorded_output() {
    let input = input();
    let cases = [
        (Method::Lsf, "lsf", 20.0, 1.0),
        (Method::Hybrid, "hybrid", 20.0, 1.0),
        (Method::Hybrid, "hybrid-steered", 40.0, 0.5),
    ];
    for (method, name, attenuation_db, dereverb) in cases {
        let (mut denoiser, mut output) =
            (Denoiser::new(Config { method, ..Config::new(RATE, 1) }).unwrap(), input.clone());
        let control = &mut Fixed { attenuation_db, dereverb };
        let len = denoiser.process(Audio::Interleaved(&input), AudioMut::Interleaved(&mut output), control).unwrap();
        // For each 100 ms, the level and that of the steps between samples, which is mostly the treble's.
        let steps = |block: &[f32]| block.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>();
        let blocks = output[..len].as_chunks::<{ RATE as usize / 10 }>().0.iter();
        let levels: Vec<_> = blocks.map(|block| [level_db(block), level_db(&steps(block))]).collect();
        // Rounding on another processor changes which of its cells the gain network holds.
        assert_recorded(name, &levels, if method == Method::Hybrid { 0.3 } else { 0.1 });
    }
}

#[test]
fn each_estimator_gives_its_recorded_times() {
    use t60::Method::*;
    for (method, name) in [(Learned, "learned"), (Baseline, "baseline"), (Dct, "dct"), (Octave, "octave")] {
        let mut analyzer = Analyzer::new(t60::Config { method, ..t60::Config::new(RATE, 1) }).unwrap();
        analyzer.process(Audio::Interleaved(&input().repeat(2)));
        let estimate = analyzer.outcome().expect(name);
        let bands = estimate.bands.iter().map(|band| (band.centre_hz, band.t60_s));
        let rows: Vec<_> =
            bands.chain([(0.0, estimate.t60_s)]).map(|(hz, t60_s)| [hz as f32, 1e3 * t60_s as f32]).collect();
        assert_recorded(name, &rows, 3.0);
    }
}

fn assert_recorded(name: &str, rows: &[[f32; 2]], tolerance: f32) {
    let path = format!("{}/tests/recorded/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("RECORD").is_some() {
        let lines: Vec<_> = rows.iter().map(|[first, second]| format!("{first:.2} {second:.2}\n")).collect();
        std::fs::write(&path, lines.concat()).unwrap();
    }
    let recorded = std::fs::read_to_string(path).unwrap();
    let recorded: Vec<f32> = recorded.split_whitespace().map(|value| value.parse().unwrap()).collect();
    assert_eq!(recorded.len(), 2 * rows.len(), "{name}");
    for (index, (value, recorded)) in rows.as_flattened().iter().zip(recorded).enumerate() {
        assert!((value - recorded).abs() < tolerance, "{name}, row {}: {value}, and not {recorded}", index / 2);
    }
}
