//! What the analyzer says of a room beside its T60, and what it says when it cannot hear one.

use std::f64::consts::TAU;
use std::time::Duration;

use gstspeechacoustics::t60::{Analyzer, Audio, Config, Estimate, Figure, Method, Reason};
use testkit::measure::{amplitude, level_db};
use testkit::signals::{SPEECH_DBFS, at_level, in_room, mix, noise, noisy_speech, samples, scaled, speech};
use testkit::signals::{speech_in_room, switched};

const RATE: u32 = 16_000;
const METHODS: [Method; 4] = [Method::Baseline, Method::Dct, Method::Octave, Method::Learned];

fn analyzer(method: Method) -> Analyzer {
    Analyzer::new(Config { method, ..Config::new(RATE, 1) }).unwrap()
}

fn outcome(signal: &[f32]) -> Result<Estimate, Reason> {
    let mut analyzer = analyzer(Method::Learned);
    analyzer.process(Audio::Interleaved(signal));
    analyzer.outcome().cloned()
}

/// The direct sound, and an exponential tail.
#[derive(Clone, Copy, Debug)]
struct Room {
    t60_s: f64,
    drr_db: f64,
}

impl Room {
    /// With noise 30 dB down.
    fn with_speech(self) -> Vec<f32> {
        // A click before the speech shows how much of the wet sound is direct.
        let lead = samples(RATE, self.t60_s as f32);
        let dry = [&[1.0], &vec![0.0; lead][..], &speech(RATE, 15.0)].concat();
        let wet = in_room(&dry, RATE, self.t60_s as f32);
        let heard = mix(&wet, &scaled(&dry, wet[0] * (amplitude(self.drr_db as f32) - 1.0)));
        mix(&at_level(&heard[lead..], SPEECH_DBFS), &noise(RATE, 15.0, SPEECH_DBFS - 30.0, 1))
    }

    fn direct(self) -> f64 {
        10_f64.powf(self.drr_db / 10.0)
    }

    fn c50_db(self) -> f64 {
        let late = 10_f64.powf(-6.0 * 0.05 / self.t60_s);
        10.0 * ((self.direct() + 1.0 - late) / late).log10()
    }

    /// From Schroeder's modulation transfer function, which is the same in every octave here.
    fn sti(self) -> f64 {
        let index = |step: i32| {
            let lag = TAU * 0.63 * 2_f64.powf(f64::from(step) / 3.0) * self.t60_s / 13.8;
            let tail = 1.0 / (1.0 + lag * lag);
            let depth = (self.direct() + tail).hypot(lag * tail) / (self.direct() + 1.0);
            (10.0 * (depth / (1.0 - depth)).log10()).clamp(-15.0, 15.0) / 30.0 + 0.5
        };
        (0..14).map(index).sum::<f64>() / 14.0
    }
}

#[test]
fn clarity_and_intelligibility_follow_the_room_and_the_distance() {
    for (t60_s, drr_db) in [(0.4, 10.0), (0.4, -6.0), (0.8, 8.0), (0.8, 0.0), (1.4, 5.0), (1.4, -12.0)] {
        let room = Room { t60_s, drr_db };
        let found = outcome(&room.with_speech()).unwrap().acoustics.unwrap();
        let checks = [
            (found.t60_mid_s, t60_s, 0.15 * t60_s),
            (found.c50_db, room.c50_db(), 3.0),
            (found.drr_db, drr_db, 4.0),
            (found.sti, room.sti(), 0.05),
        ];
        for (Figure { value, low, high }, truth, tolerance) in checks {
            assert!((value - truth).abs() < tolerance, "{value} for {truth} in {room:?}");
            assert!(low < value && value < high && high - low < 3.0 * tolerance, "{low} to {high} in {room:?}");
        }
    }
}

#[test]
fn a_far_microphone_in_a_long_room_holds_the_truth_in_its_intervals() {
    let estimate = outcome(&Room { t60_s: 1.4, drr_db: -12.0 }.with_speech()).unwrap();
    let holds = |interval_s: Option<(f64, f64)>| interval_s.is_some_and(|(low, high)| low < 1.4 && 1.4 < high);
    assert!(holds(estimate.interval_s) && (estimate.t60_s / 1.4 - 1.0).abs() < 0.1, "{estimate:?}");
    assert!(estimate.bands.iter().filter(|band| holds(band.interval_s)).count() >= 15, "{estimate:?}");
}

#[test]
fn noise_that_follows_dither_is_not_taken_for_a_room() {
    for t60_s in [0.4, 0.8] {
        let input = [noise(RATE, 0.5, -100.0, 2), speech_in_room(RATE, 14.0, t60_s, 10.0)].concat();
        let estimate = outcome(&input).unwrap();
        assert!((estimate.t60_s / f64::from(t60_s) - 1.0).abs() < 0.25, "{t60_s} s: {estimate:?}");
    }
}

#[test]
fn dry_speech_in_noise_reads_as_dry() {
    for snr_db in [10.0, 20.0, 40.0] {
        let estimate = outcome(&noisy_speech(RATE, 15.0, snr_db)).unwrap();
        let room = estimate.acoustics.unwrap();
        assert!(estimate.t60_s < 0.2 && room.c50_db.value > 20.0, "{estimate:?} at {snr_db} dB");
        assert!(room.sti.value > 0.95 && room.sti.high <= 1.0, "{room:?} at {snr_db} dB");
    }
}

#[test]
fn a_hidden_room_gets_no_confident_wrong_answer() {
    let gated = |signal: Vec<f32>, floor: f32| -> Vec<f32> {
        let gain = |block: &[f32]| if level_db(block) > SPEECH_DBFS - 8.0 { 1.0 } else { floor };
        signal.chunks(samples(RATE, 0.02)).flat_map(|block| scaled(block, gain(block))).collect()
    };
    let echoed = |signal: Vec<f32>| mix(&signal, &[vec![0.0; samples(RATE, 0.2)], scaled(&signal, 0.35)].concat());
    let mut misses = Vec::new();
    for t60_s in [0.4, 0.6, 0.8, 1.0, 1.2] {
        let near = Room { t60_s, drr_db: 5.0 };
        let inputs = [
            ("a gate", gated(near.with_speech(), 0.0)),
            ("an expander", gated(near.with_speech(), 0.03)),
            ("a late echo", echoed(near.with_speech())),
            ("a microphone at the mouth", Room { drr_db: 25.0, ..near }.with_speech()),
        ];
        for (name, input) in inputs {
            match outcome(&input).map(|estimate| estimate.interval_s.unwrap()) {
                Ok((low, high)) if low < t60_s && t60_s < high => {}
                Ok(interval_s) => misses.push((name, t60_s, interval_s)),
                Err(reason) => assert_eq!(reason, Reason::TooNoisy, "{name} in {t60_s} s"),
            }
        }
    }
    // A 90 % interval misses two of these 20 on average, but none should be far out.
    let is_near = |&(_, t60_s, (low, high)): &(&str, f64, (f64, f64))| low < 1.15 * t60_s && t60_s < 1.15 * high;
    assert!(misses.len() <= 3 && misses.iter().all(is_near), "{misses:?}");
    // In the middle room, all four hold.
    assert!(misses.iter().all(|&(_, t60_s, _)| t60_s != 0.8), "{misses:?}");
}

/// 30 s of a sawtooth whose pitch is a function of the time.
fn sawtooth(pitch_hz: impl Fn(f64) -> f64) -> Vec<f32> {
    let mut phase = 0.0;
    let wave = (0..samples(RATE, 30.0)).map(|n| {
        phase = (phase + pitch_hz(n as f64 / f64::from(RATE)) / f64::from(RATE)).fract();
        phase as f32 - 0.5
    });
    at_level(&wave.collect::<Vec<_>>(), SPEECH_DBFS)
}

#[test]
fn machines_calls_and_tunes_never_get_an_estimate() {
    let note = |time: f64| [0.0, 4.0, 7.0, 2.0, 9.0, 5.0, 12.0][(time * 4.0) as usize % 7];
    let sounds = [
        ("a saw", sawtooth(|time| 130.0 + 50.0 * (2.0 * time).sin() + 15.0 * (7.3 * time).sin())),
        ("a siren", sawtooth(|time| 900.0 + 300.0 * (3.0 * time).sin())),
        ("barks", switched(&sawtooth(|time| 520.0 - 450.0 * (time % 0.45)), RATE, 0.15, 0.3)),
        ("croaks", switched(&sawtooth(|_| 45.0), RATE, 0.25, 0.2)),
        ("an organ", switched(&sawtooth(|time| 196.0 * 2_f64.powf(note(time) / 12.0)), RATE, 0.2, 0.05)),
    ];
    for (name, sound) in sounds {
        let mut analyzer = analyzer(Method::Learned);
        for block in mix(&in_room(&sound, RATE, 0.5), &noise(RATE, 30.0, -55.0, 1)).chunks(samples(RATE, 0.1)) {
            analyzer.process(Audio::Interleaved(block));
            assert_eq!(analyzer.estimate(), None, "{name}");
        }
        assert_eq!(analyzer.outcome(), Err(Reason::NoSpeech), "{name}");
    }
}

#[test]
fn every_method_says_why_it_has_no_estimate_and_how_much_speech_it_heard() {
    let talk = speech_in_room(RATE, 10.0, 0.5, 30.0);
    let (first_words, rest) = talk.split_at(samples(RATE, 1.5));
    for method in METHODS {
        let mut analyzer = analyzer(method);
        analyzer.set_window(Duration::from_secs(4));
        let mut hear = |signal: &[f32]| {
            analyzer.process(Audio::Interleaved(signal));
            (analyzer.outcome().err(), analyzer.speech_duration().as_secs_f64())
        };
        assert_eq!(hear(&noise(RATE, 3.0, SPEECH_DBFS - 30.0, 1)), (Some(Reason::NoSpeech), 0.0), "{method:?}");
        assert!(matches!(hear(first_words), (Some(Reason::TooLittleSpeech), 0.8..=1.5)), "{method:?}");
        assert!(matches!(hear(rest), (None, 9.0..=10.0)), "{method:?}");
        analyzer.reset();
        assert_eq!((analyzer.outcome(), analyzer.speech_duration()), (Err(Reason::NoSpeech), Duration::ZERO));
    }
}
