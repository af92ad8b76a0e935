//! Formats, layouts, rates, channel counts and buffer sizes.

use gst::prelude::*;
use gst_audio::{AUDIO_FORMAT_F64, AUDIO_FORMAT_S16, AudioLayout};
use testkit::buffers::{self, FORMATS, LAYOUTS, float_info};
use testkit::measure::{level_db, snr_db};
use testkit::signals::{self, interleave, noisy_speech, scaled, speech_in_room};

use crate::support::*;

const RATES: [u32; 9] = [8_000, 11_025, 16_000, 22_050, 44_100, 47_900, 48_000, 96_000, 192_000];

fn stereo(mono: &[f32]) -> Vec<f32> {
    interleave(&[mono, &scaled(mono, -0.5)])
}

#[test]
fn every_format_and_layout_gives_the_same_sound() {
    for description in denoisers() {
        let input = stereo(&noisy_speech(RATE, 2.0, 10.0));
        let reference = Rig::new(&description, &float_info(RATE, 2)).feed(&input).end().output();
        for (format, layout) in FORMATS.into_iter().flat_map(|format| LAYOUTS.map(|layout| (format, layout))) {
            let output =
                Rig::new(&description, &buffers::info(format, layout, RATE, 2)).feed_in(&input, 333).end().output();
            assert!(snr_db(&reference, &output) > 40.0, "{description}, {format}, {layout:?}");
        }
    }
}

#[test]
fn every_format_and_layout_gives_the_same_room_and_passes_untouched() {
    for description in analyzers() {
        let input = stereo(&speech_in_room(RATE, 6.0, 0.5, 30.0));
        let reference = Rig::new(&description, &float_info(RATE, 2)).feed(&input).t60();
        for (format, layout) in FORMATS.into_iter().flat_map(|format| LAYOUTS.map(|layout| (format, layout))) {
            let mut rig = Rig::new(&description, &buffers::info(format, layout, RATE, 2));
            for buffer in buffers::cut(&rig.info, &input, 777) {
                assert_eq!(rig.harness.push_and_pull(buffer.clone()).unwrap().as_ptr(), buffer.as_ptr());
            }
            assert!((rig.t60() / reference - 1.0).abs() < 0.05, "{description}, {format}, {layout:?}");
        }
    }
}

#[test]
fn every_rate_loses_noise_and_keeps_speech_in_place() {
    for description in denoisers() {
        for rate in RATES {
            let clean = [vec![0.0; rate as usize], signals::speech(rate, 2.0)].concat();
            let input = signals::mix(&clean, &signals::noise(rate, 3.0, -38.0, 1));
            let output = Rig::new(&description, &float_info(rate, 1)).feed(&input).end().output();
            let pause = rate as usize / 2..rate as usize * 9 / 10;
            assert!(level_db(&output[pause.clone()]) < level_db(&input[pause]) - 9.0, "{description} at {rate} Hz");
            assert!(snr_db(&clean, &output) > snr_db(&clean, &input) + 1.5, "{description} at {rate} Hz");
            let agreement =
                |lag: usize| clean[8..].iter().zip(&output[lag..]).map(|(a, b)| f64::from(a * b)).sum::<f64>();
            assert_eq!(
                (0..=16).max_by(|&a, &b| agreement(a).total_cmp(&agreement(b))),
                Some(8),
                "{description} at {rate} Hz"
            );
        }
    }
}

#[test]
fn every_rate_finds_the_room() {
    for description in analyzers() {
        for rate in RATES {
            let t60 = Rig::new(&description, &float_info(rate, 1)).feed(&speech_in_room(rate, 10.0, 0.5, 30.0)).t60();
            assert!((0.35..0.7).contains(&t60), "{description} at {rate} Hz: {t60}");
        }
    }
}

#[test]
fn many_channels_are_treated_like_one() {
    let mono = speech_in_room(RATE, 4.0, 0.5, 25.0);
    for channels in [2, 6, 64] {
        let input = interleave(&vec![&mono; channels]);
        for description in denoisers() {
            let reference = denoised(&description, &mono);
            for (link, layout) in [true, false].into_iter().zip(LAYOUTS) {
                let info = buffers::info(AUDIO_FORMAT_F64, layout, RATE, channels);
                let output =
                    Rig::new(&format!("{description} link-channels={link}"), &info).feed(&input).end().output();
                assert!(snr_db(&reference, &signals::channel(&output, channels - 1, channels)) > 45.0, "{description}");
            }
        }
        for description in analyzers() {
            let t60 = Rig::new(&description, &float_info(RATE, channels)).feed(&input).t60();
            assert!((t60 / Rig::mono(&description).feed(&mono).t60() - 1.0).abs() < 0.02, "{description}");
        }
    }
}

#[test]
fn results_do_not_depend_on_buffer_sizes() {
    let (short, long) = (speech_in_room(RATE, 4.0, 0.5, 25.0), speech_in_room(RATE, 60.0, 0.5, 25.0));
    for (input, len) in [(&short, 1), (&short, 159), (&short, 161), (&short, 4096), (&long, long.len())] {
        for description in denoisers() {
            let mut rig = Rig::mono(&description);
            let mut output = Vec::new();
            for chunk in input.chunks(len) {
                let buffers = rig.push_with(&[], |_| ()).push_with(chunk, |_| ()).buffers();
                assert!(buffers.len() <= 1);
                output.extend(buffers.iter().flat_map(|buffer| buffers::unpack(&rig.info, buffer)));
            }
            output.extend(rig.end().output());
            assert!(output == denoised(&description, input), "{description} in buffers of {len}");
        }
        for description in analyzers() {
            let t60 = Rig::mono(&description).push_with(&[], |_| ()).feed_in(input, len).t60();
            assert!(t60 > 0.0 && t60 == Rig::mono(&description).feed(input).t60(), "{description} in buffers of {len}");
        }
    }
}

#[test]
fn streams_shorter_than_a_frame_come_out_whole() {
    for description in all_elements() {
        for len in [1, 2, 100, 160, 161, 319, 320] {
            let input = &noisy_speech(RATE, 0.1, 20.0)[..len];
            let output = denoised(&description, input);
            assert_eq!(output.len(), len);
            assert!((-30.0..3.0).contains(&(level_db(&output) - level_db(input))), "{description}, {len} samples");
        }
    }
}

#[test]
fn samples_may_start_at_any_address() {
    for description in all_elements() {
        let (info, input) =
            (buffers::info(AUDIO_FORMAT_F64, AudioLayout::Interleaved, RATE, 1), noisy_speech(RATE, 0.5, 10.0));
        let bytes = [&[0], buffers::pack(&info, &input, 0).map_readable().unwrap().as_slice()].concat();
        let mut rig = Rig::new(&description, &info);
        rig.harness
            .push(gst::Buffer::from_slice(bytes).copy_region(gst::BufferCopyFlags::MEMORY, 1..).unwrap())
            .unwrap();
        assert_eq!(rig.end().output(), denoised(&description, &input));
    }
}

#[test]
fn malformed_buffers_are_refused_with_the_cause() {
    for description in all_elements() {
        for (layout, cause) in LAYOUTS.into_iter().zip(["1001 bytes", "GstAudioMeta"]) {
            let mut rig = Rig::new(&description, &buffers::info(AUDIO_FORMAT_S16, layout, RATE, 2));
            assert_eq!(rig.harness.push(gst::Buffer::from_slice([0; 1001])), Err(gst::FlowError::Error));
            assert!(rig.error().contains(cause));
        }
    }
}

#[test]
fn unsupported_caps_fail_in_negotiation() {
    for description in all_elements() {
        for fields in [
            "format=U8,rate=16000,channels=1",
            "format=S16LE,rate=7999,channels=1",
            "format=S16LE,rate=192001,channels=1",
            "format=S16LE,rate=8000,channels=65",
        ] {
            let mut rig = Rig::without_caps(&description);
            let caps: gst::Caps = format!("audio/x-raw,layout=interleaved,{fields}").parse().unwrap();
            assert!(!rig.element.static_pad("sink").unwrap().query_accept_caps(&caps));
            rig.harness.push_event(gst::event::Caps::new(&caps));
            rig.harness.push_event(gst::event::Segment::new(&gst::FormattedSegment::<gst::ClockTime>::new()));
            assert_eq!(rig.harness.push(gst::Buffer::from_slice([0; 260])), Err(gst::FlowError::NotNegotiated));
        }
    }
}
