//! What `t60analyzer` makes of sound.

use gst::prelude::*;
use testkit::buffers::float_info;
use testkit::measure::amplitude;
use testkit::signals::{in_room, interleave, mix, noise, scaled, speech, speech_in_room, switched, tone};

use crate::support::*;

fn room(t60_s: f32, seconds: f32) -> Vec<f32> {
    speech_in_room(RATE, seconds, t60_s, 30.0)
}

fn final_message(description: &str, signal: &[f32]) -> gst::Structure {
    Rig::mono(description).feed(signal).end().messages().pop().unwrap()
}

fn is_near(value: f64, expected: f64, tolerance: f64) -> bool {
    (value / expected - 1.0).abs() < tolerance
}

#[test]
fn every_method_tells_a_small_room_from_a_large_one() {
    for description in analyzers() {
        for truth in [0.3, 0.8] {
            let t60 = Rig::mono(&description).feed(&room(truth, 15.0)).t60();
            assert!(is_near(t60, truth.into(), 0.35), "{description}: {t60} for {truth}");
        }
    }
}

#[test]
fn the_default_is_close_over_its_range_and_does_not_mislead_beyond_it() {
    for truth in [0.15, 0.3, 0.6, 1.2, 2.5] {
        let message = final_message("t60analyzer", &room(truth, 15.0));
        let [low, t60, high] = ["t60-low", "t60", "t60-high"].map(|field| message.get::<f64>(field).unwrap());
        assert!(is_near(t60, truth.into(), 0.2) && low < t60 && t60 < high, "{message} for {truth}");
    }
    let dry = final_message("t60analyzer", &mix(&speech(RATE, 15.0), &noise(RATE, 15.0, -70.0, 1)));
    assert!(dry.get::<f64>("t60-high").unwrap() < 0.2, "{dry}");
    let cathedral = final_message("t60analyzer", &room(7.0, 20.0));
    assert!(cathedral.get::<f64>("t60-low").unwrap() > 2.5, "{cathedral}");
}

#[test]
fn the_first_estimate_comes_within_four_seconds_and_its_interval_narrows() {
    let messages = Rig::mono("t60analyzer").feed(&speech_in_room(RATE, 20.0, 0.7, 10.0)).messages();
    let width =
        |message: &gst::Structure| message.get::<f64>("t60-high").unwrap() / message.get::<f64>("t60-low").unwrap();
    assert_eq!(messages[0].get("valid"), Ok(false));
    assert!(width(&messages[19]) < width(&messages[3]));
}

#[test]
fn the_message_has_each_figure_inside_its_interval_or_else_the_reason() {
    let input = [noise(RATE, 2.0, -56.0, 1), room(0.6, 10.0)].concat();
    let messages = Rig::mono("t60analyzer").feed(&input).messages();
    let reasons = [1, 2, 11].map(|second| messages[second].get::<&str>("reason").ok());
    assert_eq!(reasons, [Some("no-speech"), Some("too-little-speech"), None]);
    let speech_s = [1, 11].map(|second| messages[second].get::<u64>("speech-duration").unwrap() as f64 / 1e9);
    assert!(speech_s[0] == 0.0 && (9.0..=10.0).contains(&speech_s[1]), "{speech_s:?}");

    let message = &messages[11];
    for (name, truth, tolerance) in [("t60-mid", 0.6, 0.1), ("c50", 7.3, 3.0), ("drr", 0.0, 4.0), ("sti", 0.81, 0.05)] {
        let [low, value, high] = ["-low", "", "-high"].map(|end| message.get::<f64>(format!("{name}{end}")).unwrap());
        assert!(low < value && value < high && (value - truth).abs() < tolerance, "{name} in {message}");
    }
    let [lows, times, highs] = ["band-t60-low", "band-t60", "band-t60-high"].map(|name| doubles(message, name));
    assert_eq!((lows.len(), times.len(), highs.len()), (20, 20, 20));
    assert!((0..20).all(|n| lows[n] < times[n] && times[n] < highs[n]), "{message}");
}

#[test]
fn bands_follow_their_own_decay_and_are_left_out_without_evidence() {
    // Reverberant below about 500 Hz, and much drier above 2 kHz.
    let low_pass = |signal: Vec<f32>| {
        (0..4).fold(signal, |x, _| {
            x.iter()
                .scan(0.0, |y, x| {
                    *y += 0.3 * (x - *y);
                    Some(*y)
                })
                .collect()
        })
    };
    let dry = speech(RATE, 20.0);
    let highs: Vec<f32> = in_room(&dry, RATE, 0.4).windows(2).map(|pair| pair[1] - pair[0]).collect();
    let input = mix(&mix(&low_pass(in_room(&dry, RATE, 1.2)), &scaled(&highs, 0.5)), &noise(RATE, 20.0, -70.0, 1));
    let message = final_message("t60analyzer", &input);
    let (centres, times) = (doubles(&message, "band-frequencies"), doubles(&message, "band-t60"));
    assert_eq!((centres.len(), centres[0].round(), centres[19].round()), (20, 100.0, 7943.0));
    assert!(is_near(times[4], 1.2, 0.3) && is_near(times[16], 0.4, 0.4), "{times:?}");
    assert_eq!(message.get("bands-extrapolated"), Ok(false));

    let narrow = Rig::new("t60analyzer", &float_info(8_000, 1)).feed(&speech_in_room(8_000, 8.0, 0.5, 30.0)).messages();
    let top_hz = |message| *doubles(message, "band-frequencies").last().expect("some bands have evidence");
    assert!((2000.0..4000.0).contains(&top_hz(narrow.last().unwrap())), "{narrow:?}");
    let muffled =
        final_message("t60analyzer", &mix(&low_pass(low_pass(room(0.5, 15.0))), &noise(RATE, 15.0, -55.0, 1)));
    assert!((500.0..3000.0).contains(&top_hz(&muffled)), "{muffled}");
}

#[test]
fn the_papers_bands_are_marked_as_extrapolated() {
    for method in ["baseline", "dct", "octave"] {
        let message = final_message(&format!("t60analyzer method={method}"), &room(0.5, 10.0));
        let times = doubles(&message, "band-t60");
        assert_eq!((message.get("bands-extrapolated"), times.len()), (Ok(true), 26));
        assert!(is_near(times[25], 0.5, 0.35) && times[3] > times[25], "{message}");
        assert!(["t60-low", "band-t60-low", "c50"].iter().all(|name| !message.has_field(*name)), "{message}");
    }
    for description in analyzers() {
        let message = final_message(&format!("{description} subbands=false"), &room(0.5, 10.0));
        assert!(message.has_field("t60") && !message.has_field("band-t60") && !message.has_field("bands-extrapolated"));
    }
}

#[test]
fn no_room_is_made_up_without_speech() {
    let (fan, floor, beep) = (noise(RATE, 30.0, -25.0, 1), noise(RATE, 30.0, -60.0, 2), tone(RATE, 30.0, 880.0, -20.0));
    let inputs = [
        ("silence", vec![0.0; fan.len()]),
        ("an offset", vec![0.25; fan.len()]),
        ("steady noise", fan.clone()),
        ("switched noise", mix(&switched(&fan, RATE, 0.7, 0.6), &floor)),
        ("muted noise", switched(&fan, RATE, 0.4, 0.3)),
        ("a tone", beep.clone()),
        ("beeps", switched(&beep, RATE, 0.2, 0.3)),
        ("beeps in noise", mix(&switched(&beep, RATE, 0.2, 0.3), &floor)),
        ("beeps in a room", mix(&in_room(&switched(&beep, RATE, 0.2, 0.8), RATE, 0.5), &floor)),
    ];
    for description in analyzers() {
        for (name, input) in &inputs {
            let mut rig = Rig::mono(&description);
            let messages = rig.feed(input).end().messages();
            assert!(
                messages.iter().all(|m| m.get("valid") == Ok(false) && !m.has_field("t60")),
                "{description}: {name}"
            );
            assert_eq!((messages.len(), rig.t60()), (31, 0.0));
        }
    }
}

#[test]
fn mutes_in_speech_do_not_read_as_a_dry_room() {
    let input = room(0.8, 30.0);
    for description in analyzers() {
        let [whole, muted] =
            [&input, &switched(&input, RATE, 1.3, 0.25)].map(|input| Rig::mono(&description).feed(input).t60());
        assert!(is_near(muted, whole, 0.2), "{description}: {muted} for {whole}");
    }
}

#[test]
fn level_offset_and_faulty_samples_change_little() {
    let input = room(0.6, 10.0);
    let mut damaged = input.clone();
    for (at, fault) in [(20_000, f32::NAN), (50_000, f32::NEG_INFINITY), (90_000, 1e30)] {
        damaged[at..at + 100].fill(fault);
    }
    let clipped = input.iter().map(|x| (x * 5.0).clamp(-1.0, 1.0)).collect();
    let variants = [
        (scaled(&input, amplitude(-34.0)), 0.01),
        (input.iter().map(|x| x + 0.3).collect(), 0.01),
        (clipped, 0.1),
        (damaged, 0.1),
    ];
    for description in analyzers() {
        let reference = Rig::mono(&description).feed(&input).t60();
        for (index, (variant, tolerance)) in variants.iter().enumerate() {
            let t60 = Rig::mono(&description).feed(variant).t60();
            assert!(is_near(t60, reference, *tolerance), "{description}, variant {index}: {t60} for {reference}");
        }
    }
}

#[test]
fn the_estimate_follows_a_new_room_within_the_window_and_silence_does_not_age_it() {
    let mut rig = Rig::mono("t60analyzer window=10000000000");
    let small = rig.feed(&room(0.3, 20.0)).t60();
    assert!(is_near(rig.feed(&noise(RATE, 60.0, -56.0, 3)).feed(&vec![0.0; 160_000]).t60(), small, 0.1));
    assert!(is_near(rig.feed(&room(1.0, 10.0)).t60(), 1.0, 0.2), "{}", rig.t60());

    let whole = Rig::mono("t60analyzer window=0").feed(&room(0.3, 60.0)).feed(&room(1.0, 10.0)).t60();
    assert!(whole < 0.6, "{whole}");
}

#[test]
fn channels_can_be_chosen_and_do_not_cancel() {
    let (small, large) = (room(0.3, 8.0), room(0.8, 8.0));
    for description in analyzers() {
        let stereo = |settings: &str, right: &[f32]| {
            Rig::new(&format!("{description} {settings}"), &float_info(RATE, 2))
                .feed(&interleave(&[&small, right]))
                .t60()
        };
        let [alone, other] = [&small, &large].map(|input| Rig::mono(&description).feed(input).t60());
        assert_eq!((stereo("channel=0", &large), stereo("channel=1", &large)), (alone, other));
        for gain in [-1.0, 0.0] {
            assert!(is_near(stereo("", &scaled(&small, gain)), alone, 0.15), "{description}, {gain}");
        }
    }
}

#[test]
fn a_channel_that_the_stream_lacks_is_an_error_that_names_it() {
    let mut rig = Rig::without_caps("t60analyzer channel=2");
    rig.harness.push_event(gst::event::Caps::new(&float_info(RATE, 2).to_caps().unwrap()));
    assert!(rig.error().contains("channel 2"));
}

#[test]
fn reset_forgets_everything() {
    let input = room(0.8, 6.0);
    for description in analyzers() {
        let mut rig = Rig::mono(&description);
        assert!(rig.feed(&room(0.3, 8.0)).t60() > 0.0);
        rig.element.emit_by_name::<()>("reset", &[]);
        assert_eq!(rig.t60(), 0.0);
        assert!(is_near(rig.feed(&input).t60(), Rig::mono(&description).feed(&input).t60(), 0.001), "{description}");
    }
}
