//! The Rust API, without a pipeline.

use std::time::Duration;

use gstspeechacoustics::denoise::{self, Audio, AudioMut, Control, Denoiser, Error, Levels, MaxAttenuation};
use gstspeechacoustics::t60::{self, Analyzer};
use testkit::measure::snr_db;
use testkit::signals::{interleave, speech_in_room, switched};

const DENOISERS: [denoise::Method; 2] = [denoise::Method::Lsf, denoise::Method::Hybrid];
const ANALYZERS: [t60::Method; 4] =
    [t60::Method::Baseline, t60::Method::Dct, t60::Method::Octave, t60::Method::Learned];

/// Moves in and out of bypass, and counts the samples that it was told about.
#[derive(Default)]
struct Busy {
    hops: usize,
    samples: usize,
}

impl Control for Busy {
    fn max_attenuation_db(&mut self, _: usize) -> f32 {
        self.hops += 1;
        [20.0, 0.0, 40.0][self.hops / 50 % 3]
    }

    fn wants_levels(&self) -> bool {
        true
    }

    fn levels(&mut self, _: usize, levels: Levels) {
        self.samples += levels.len;
    }
}

fn denoise(denoiser: &mut Denoiser<f32>, channels: usize, input: &[f32], output: &mut [f32]) {
    let (mut done, mut control) = (0, Busy::default());
    for block in input.chunks(333 * channels) {
        done += channels
            * denoiser
                .process(Audio::Interleaved(block), AudioMut::Interleaved(&mut output[done..]), &mut control)
                .unwrap();
    }
    denoiser.drain(AudioMut::Interleaved(&mut output[done..]), &mut control).unwrap();
    assert_eq!(control.samples * channels, input.len());
}

#[test]
fn nothing_is_allocated_after_set_up() {
    for rate in [8_000, 44_100] {
        let mono = switched(&speech_in_room(rate, 12.0, 0.5, 25.0), rate, 5.0, 0.5);
        let input = interleave(&[&mono, &mono]);
        let mut output = input.clone();
        for (method, link_channels) in DENOISERS.into_iter().flat_map(|method| [(method, true), (method, false)]) {
            let mut denoiser = Denoiser::new(denoise::Config { rate, channels: 2, method, link_channels }).unwrap();
            let allocations = allocation_counter::measure(|| {
                denoise(&mut denoiser, 2, &input, &mut output);
                denoiser.reset();
            });
            assert_eq!(allocations.count_total, 0, "{method:?}");
        }
        for method in ANALYZERS {
            let mut analyzer = Analyzer::new(t60::Config { method, ..t60::Config::new(rate, 2) }).unwrap();
            let allocations = allocation_counter::measure(|| {
                analyzer.set_window(Duration::from_secs(4));
                analyzer.process(Audio::Planar(&[&mono, &mono]));
                assert!(analyzer.estimate().is_some());
                analyzer.reset();
            });
            assert_eq!(allocations.count_total, 0, "{method:?}");
        }
    }
}

#[test]
fn a_mono_instance_holds_under_256_kilobytes_beside_the_shared_tables() {
    fn held<T>(new: impl Fn() -> T) -> i64 {
        let (_first, mut second) = (new(), None);
        allocation_counter::measure(|| second = Some(new())).bytes_current
    }
    for rate in [48_000, 192_000] {
        for method in DENOISERS {
            let bytes = held(|| Denoiser::<f64>::new(denoise::Config { method, ..denoise::Config::new(rate, 1) }));
            println!("{method:?} at {rate} Hz: {bytes} bytes");
            assert!(bytes < 256_000);
        }
        // The paper's methods add a resampler, whose size grows with the rate.
        for method in ANALYZERS.into_iter().filter(|&method| rate == 48_000 || method == t60::Method::Learned) {
            let bytes = held(|| Analyzer::new(t60::Config { method, ..t60::Config::new(rate, 1) }));
            println!("{method:?} at {rate} Hz: {bytes} bytes");
            assert!(bytes < 256_000);
        }
    }
}

#[test]
#[cfg(feature = "train")]
fn every_instruction_set_gives_the_same_results() {
    use gstspeechacoustics::train::simd::{hold_to, levels};

    let input = speech_in_room(48_000, 8.0, 0.5, 20.0);
    let results = levels().into_iter().map(|level| {
        hold_to(level);
        let denoised = DENOISERS.map(|method| {
            let (config, mut output) = (denoise::Config { method, ..denoise::Config::new(48_000, 1) }, input.clone());
            denoise(&mut Denoiser::new(config).unwrap(), 1, &input, &mut output);
            output
        });
        let times_s = ANALYZERS.map(|method| {
            let mut analyzer = Analyzer::new(t60::Config { method, ..t60::Config::new(48_000, 1) }).unwrap();
            analyzer.process(Audio::Interleaved(&input));
            analyzer.estimate().unwrap().t60_s
        });
        (denoised, times_s)
    });
    let results: Vec<_> = results.collect();
    for pair in results.iter().flat_map(|one| results.iter().map(move |other| [one, other])) {
        assert!(pair[0].0.iter().zip(&pair[1].0).all(|(lower, higher)| snr_db(higher, lower) > 50.0));
        assert!(pair[0].1.iter().zip(&pair[1].1).all(|(lower, higher)| (higher / lower - 1.0).abs() < 0.01));
    }
}

#[test]
fn a_short_output_is_an_error_that_loses_nothing_and_the_stated_room_is_enough() {
    let input = interleave(&[&speech_in_room(16_000, 1.0, 0.3, 20.0); 2]);
    let (mut denoiser, bypass) = (Denoiser::new(denoise::Config::new(16_000, 2)).unwrap(), &mut MaxAttenuation(0.0));
    let (mut output, mut room) = (Vec::new(), vec![0.0; 2 * denoiser.output_len_max(481)]);
    let short = denoiser.process(Audio::Interleaved(&input[..962]), AudioMut::Planar(&mut room[..639]), bypass);
    assert_eq!(short, Err(Error::ShortOutput { room: 319, needed: 320 }));
    let uneven = denoiser.process(Audio::Interleaved(&input[..3]), AudioMut::Planar(&mut room), bypass);
    assert_eq!(uneven, Err(Error::Uneven(2)));
    for block in input.chunks(2 * 481) {
        let len = denoiser.process(Audio::Interleaved(block), AudioMut::Interleaved(&mut room), bypass).unwrap();
        output.extend_from_slice(&room[..2 * len]);
    }
    assert_eq!(
        denoiser.drain(AudioMut::Interleaved(&mut []), bypass),
        Err(Error::ShortOutput { room: 0, needed: 160 })
    );
    let len = denoiser.drain(AudioMut::Interleaved(&mut room), bypass).unwrap();
    assert_eq!([&output, &room[..2 * len]].concat(), input);
}

#[test]
fn errors_carry_the_offending_value() {
    assert_eq!(Denoiser::<i16>::new(denoise::Config::new(4_000, 1)).err(), Some(Error::Rate(4_000)));
    assert_eq!(Analyzer::new(t60::Config::new(8_000, 0)).err(), Some(Error::Channels(0)));
    let missing = Analyzer::new(t60::Config { channel: Some(2), ..t60::Config::new(8_000, 2) });
    assert_eq!(missing.err(), Some(Error::NoSuchChannel { channel: 2, channels: 2 }));
}
