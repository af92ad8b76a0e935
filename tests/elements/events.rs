//! Timestamps, flags, metas, latency, and the events that interrupt a stream.

use gst::prelude::*;
use gst::{BufferFlags, ClockTime};
use testkit::buffers::{self, float_info, time};
use testkit::measure::{largest_step, level_db, snr_db};
use testkit::signals::{self, mix, noise, noisy_speech, speech_in_room};

use crate::support::*;

type Interruption = fn(&mut Rig);

/// Everything that breaks a stream but keeps its estimates.
const INTERRUPTIONS: [(&str, Interruption); 5] = [
    ("segment", |rig| _ = rig.segment()),
    ("segment-done", |rig| _ = rig.event(gst::event::SegmentDone::new(ClockTime::SECOND)).segment()),
    ("gap", |rig| _ = rig.gap(320)),
    ("lost packet", |rig| {
        rig.position += 320;
        rig.push_with(&[], |buffer| buffer.set_flags(BufferFlags::DISCONT));
    }),
    ("jump in time", |rig| rig.position += 16_000),
];

#[test]
fn timestamps_are_unbroken_and_the_hold_back_is_within_the_latency() {
    for description in denoisers() {
        for (rate, len) in [(44_100, 1), (11_025, 100), (48_000, 1024)] {
            let (mut rig, mut given, mut longest) = (Rig::new(&description, &float_info(rate, 1)), 0, 0);
            rig.harness.set_upstream_latency(ClockTime::from_mseconds(5));
            for chunk in noisy_speech(rate, 0.5, 10.0).chunks(len) {
                for buffer in rig.push_with(chunk, |_| ()).buffers() {
                    assert!(buffer.pts().unwrap().absdiff(time(given, rate)).nseconds() <= 1);
                    given += buffer.size() / 4;
                    assert!(
                        (buffer.pts().unwrap() + buffer.duration().unwrap()).absdiff(time(given, rate)).nseconds() <= 1
                    );
                }
                longest = longest.max(rig.position - given);
            }
            assert_eq!(rig.harness.query_latency(), Some(ClockTime::from_mseconds(25)));
            assert!(time(longest, rate).mseconds() < 20 && (len > 1 || time(longest + 1, rate).mseconds() == 20));
        }
    }
    assert_eq!(Rig::mono("t60analyzer").harness.query_latency(), Some(ClockTime::ZERO));
}

#[test]
fn buffers_without_timestamps_are_processed_all_the_same() {
    let input = noisy_speech(RATE, 1.0, 10.0);
    for description in all_elements() {
        let mut rig = Rig::mono(&description);
        input.chunks(100).for_each(|chunk| _ = rig.push_with(chunk, |buffer| buffer.set_pts(None)));
        let buffers = rig.end().buffers();
        assert!(buffers.iter().all(|buffer| buffer.pts().is_none()));
        assert!(
            buffers.iter().flat_map(|buffer| buffers::unpack(&rig.info, buffer)).eq(denoised(&description, &input))
        );
    }
}

#[test]
fn eos_before_any_caps_passes() {
    for description in all_elements() {
        let mut rig = Rig::without_caps(&description);
        rig.end();
        assert!(std::iter::from_fn(|| rig.harness.try_pull_event()).any(|event| event.type_() == gst::EventType::Eos));
        let finals: Vec<_> = rig.messages().iter().map(|m| (m.get("final"), m.get("valid"))).collect();
        assert_eq!(finals, if description.starts_with("t60") { vec![(Ok(true), Ok(false))] } else { vec![] });
    }
}

#[test]
fn interruptions_lose_no_sample_add_no_click_and_keep_the_noise_estimate() {
    let (fan, clean) = (noise(RATE, 2.0, -40.0, 1), signals::speech(RATE, 1.0));
    let vowel = mix(&clean, &fan)[1600..].to_vec();
    for description in denoisers() {
        for (name, interrupt) in INTERRUPTIONS {
            let mut rig = Rig::mono(&description);
            interrupt(rig.feed(&fan[..30_001]));
            let resumed = time(rig.position, RATE);
            let (before, after): (Vec<_>, Vec<_>) =
                rig.feed(&vowel).end().buffers().into_iter().partition(|b| b.pts() < Some(resumed));
            assert_eq!(after[0].pts(), Some(resumed), "{description}, {name}");
            let [before, after] =
                [before, after].map(|part| part.iter().flat_map(|b| buffers::unpack(&rig.info, b)).collect::<Vec<_>>());
            assert_eq!((before.len(), after.len()), (30_001, vowel.len()), "{description}, {name}");
            assert!(largest_step(&before[29_000..]) < 0.6 * largest_step(&fan), "{description}, {name}");
            assert!(snr_db(&clean[1600..3200], &after[..1600]) > 12.0, "{description}, {name}");
        }
    }
}

#[test]
fn interruptions_seeks_and_new_caps_keep_the_room() {
    let more: [(&str, Interruption); 2] =
        [("seek", |rig| _ = rig.seek(0)), ("caps", |rig| _ = rig.change_caps(&float_info(48_000, 1)))];
    for description in analyzers() {
        for (name, interrupt) in INTERRUPTIONS.into_iter().chain(more) {
            let mut rig = Rig::mono(&description);
            let before = rig.feed(&speech_in_room(RATE, 8.0, 0.6, 30.0)).t60();
            interrupt(&mut rig);
            let after = rig.feed(&speech_in_room(rig.info.rate(), 1.0, 0.6, 30.0)).t60();
            assert!((after / before - 1.0).abs() < 0.15, "{description}, {name}: {before}, then {after}");
        }
    }
}

#[test]
fn a_flush_discards_the_tail_and_keeps_the_noise_estimate() {
    for description in denoisers() {
        let mut rig = Rig::mono(&description);
        assert_eq!(rig.feed(&noise(RATE, 2.0, -30.0, 1)).seek(80_000).output().len(), 32_000 - 160);
        let buffers = rig.feed(&noise(RATE, 0.1, -30.0, 2)).end().buffers();
        assert_eq!(buffers[0].pts(), Some(ClockTime::from_seconds(5)));
        let output: Vec<f32> = buffers.iter().flat_map(|buffer| buffers::unpack(&rig.info, buffer)).collect();
        assert!(output.len() == 1600 && level_db(&output) < -40.0, "{description}");
    }
}

#[test]
fn a_new_stream_starts_afresh() {
    let (first, second) = (speech_in_room(RATE, 5.0, 0.3, 20.0), noisy_speech(RATE, 1.0, 10.0));
    for description in all_elements() {
        let mut rig = Rig::mono(&description);
        assert_eq!(rig.feed(&first).event(gst::event::StreamStart::new("next")).output().len(), first.len());
        rig.messages();
        assert!(rig.segment().feed(&second).end().output() == denoised(&description, &second), "{description}");
        let valid: Vec<_> = rig.messages().iter().map(|message| message.get("valid")).collect();
        assert_eq!(valid, if description.starts_with("t60") { vec![Ok(false); 2] } else { vec![] });
    }
}

#[test]
fn new_caps_drain_the_old_format_and_repeated_caps_change_nothing() {
    let input = noisy_speech(RATE, 1.0, 10.0);
    for description in denoisers() {
        let (mut rig, same) = (Rig::mono(&description), float_info(RATE, 1));
        let buffers = rig
            .feed(&input[..5000])
            .change_caps(&same)
            .feed(&input[5000..])
            .change_caps(&float_info(44_100, 2))
            .buffers();
        assert!(buffers.iter().flat_map(|buffer| buffers::unpack(&same, buffer)).eq(denoised(&description, &input)));
        let buffers = rig.feed(&noisy_speech(44_100, 1.0, 10.0)).end().buffers();
        assert_eq!(
            (buffers[0].pts(), buffers.iter().map(|buffer| buffer.size()).sum()),
            (Some(ClockTime::SECOND), 4 * 44_100_usize)
        );
    }
}

#[test]
fn a_discont_flag_on_every_small_buffer_does_not_stall_or_alter_the_sound() {
    let input = noisy_speech(RATE, 1.0, 10.0);
    for description in denoisers() {
        let mut rig = Rig::mono(&description);
        input.chunks(16).for_each(|chunk| _ = rig.push_with(chunk, |buffer| buffer.set_flags(BufferFlags::DISCONT)));
        assert!(rig.end().output() == denoised(&description, &input));
    }
}

#[test]
fn a_drain_query_brings_out_the_tail_and_the_stream_goes_on() {
    let input = noisy_speech(RATE, 1.0, 10.0);
    for description in denoisers() {
        let mut rig = Rig::mono(&format!("{description} max-attenuation=0"));
        assert!(rig.feed(&input[..5001]).harness.srcpad().unwrap().peer_query(&mut gst::query::Drain::new()));
        assert!(rig.output() == input[..5001], "{description}");
        assert!(rig.feed(&input[5001..]).end().output() == input[5001..], "{description}");
    }
}

/// The estimate for speech that loses `lost` samples after each 3,200, where the next buffer has `flags`.
fn t60_with_losses(description: &str, lost: usize, flags: BufferFlags) -> f64 {
    let mut rig = Rig::mono(description);
    for piece in speech_in_room(RATE, 12.0, 0.8, 30.0).chunks_exact(3200 + lost) {
        rig.push_with(&piece[..160], |buffer| buffer.set_flags(flags)).feed(&piece[160..3200]).position += lost;
    }
    rig.t60()
}

#[test]
fn a_jump_in_time_is_a_break_for_the_analyzer_whether_or_not_it_is_flagged() {
    for description in analyzers() {
        for lost in [320, 1000] {
            let flagged = t60_with_losses(&description, lost, BufferFlags::DISCONT);
            assert_eq!(t60_with_losses(&description, lost, BufferFlags::empty()), flagged, "{description}, {lost}");
        }
    }
    assert!(t60_with_losses("t60analyzer", 320, BufferFlags::empty()) > 0.5);
}

#[test]
fn jitter_in_the_timestamps_is_no_break() {
    let (input, mut random) = (speech_in_room(RATE, 10.0, 0.6, 30.0), fastrand::Rng::with_seed(1));
    for description in all_elements() {
        let mut rig = Rig::mono(&description);
        for chunk in input.chunks(160) {
            let late = ClockTime::from_useconds(random.u64(..15_000));
            rig.push_with(chunk, |buffer| buffer.set_pts(buffer.pts().unwrap() + late));
        }
        assert!(rig.end().output() == denoised(&description, &input), "{description}");
        if description.starts_with("t60") {
            assert!((rig.t60() / Rig::mono(&description).feed(&input).t60() - 1.0).abs() < 0.1, "{description}");
        }
    }
}

#[test]
fn gap_buffers_stay_marked_except_where_the_tail_spills_in() {
    for description in denoisers() {
        let mut rig = Rig::mono(&description);
        rig.feed(&noisy_speech(RATE, 0.5, 10.0)).buffers();
        (0..5).for_each(|_| _ = rig.push_with(&[0.0; 160], |buffer| buffer.set_flags(BufferFlags::GAP)));
        let kind = |buffer: &gst::Buffer| {
            (
                buffer.flags().contains(BufferFlags::GAP),
                level_db(&buffers::unpack(&float_info(RATE, 1), buffer)) < -200.0,
            )
        };
        assert_eq!(
            rig.buffers().iter().map(kind).collect::<Vec<_>>(),
            [&[(false, false)], &[(true, true); 4][..]].concat()
        );
    }
}
