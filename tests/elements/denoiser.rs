//! What `lsfdenoise` does to sound, with every method.

use gst::prelude::*;
use gst_audio::{AUDIO_FORMAT_S16, AudioLayout};
use gst_controller::prelude::*;
use testkit::buffers::{self, FORMATS, LAYOUTS, float_info};
use testkit::measure::{amplitude, largest_step, level_db, snr_db};
use testkit::signals::{self, channel, interleave, mix, noise, noisy_speech, scaled, speech};

use crate::support::*;

fn denoised_stereo(description: &str, left: &[f32], right: &[f32]) -> [Vec<f32>; 2] {
    let output = Rig::new(description, &float_info(RATE, 2)).feed(&interleave(&[left, right])).end().output();
    assert_eq!(output.len(), 2 * left.len(), "{description}");
    [0, 1].map(|index| channel(&output, index, 2))
}

#[test]
fn noise_falls_by_max_attenuation_and_no_more() {
    let input = noise(RATE, 3.0, -30.0, 1);
    for description in denoisers() {
        for limit in [3.0, 6.0, 13.0] {
            let fall =
                suppression_db(&input, &denoised(&format!("{description} max-attenuation={limit}"), &input), 1.0, 3.0);
            assert!(fall < limit + 0.2 && fall > 0.75 * limit, "{description}: {fall} dB for {limit}");
        }
    }
}

#[test]
fn clean_speech_comes_through() {
    let input = mix(&[vec![0.0; 8000], speech(RATE, 5.0)].concat(), &noise(RATE, 5.5, -80.0, 1));
    for description in denoisers() {
        let snr = snr_db(&input, &denoised(&description, &input));
        assert!(snr > 20.0, "{description}: {snr} dB");
    }
}

#[test]
fn zero_attenuation_is_bit_exact_with_the_same_delay() {
    let mut random = fastrand::Rng::with_seed(1);
    for description in denoisers() {
        for (format, levels) in FORMATS.into_iter().flat_map(|format| [(format, false), (format, true)]) {
            let info = buffers::info(format, LAYOUTS[0], RATE, 2);
            // Random bytes hold every kind of float, NaN included.
            let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(1000 * info.bpf() as usize).collect();
            let mut rig = Rig::new(&format!("{description} max-attenuation=0 audio-level-meta={levels}"), &info);
            let mut whole = rig.harness.push_and_pull(gst::Buffer::from_slice(bytes.clone())).unwrap();
            assert_eq!(whole.size(), 800 * info.bpf() as usize);
            whole.append(rig.end().buffers().remove(0));
            assert!(*whole.map_readable().unwrap() == *bytes, "{description}, {format}");
        }
    }
}

#[test]
fn changing_the_attenuation_does_not_click() {
    let input = signals::tone(RATE, 4.0, 110.0, -10.0);
    for description in denoisers() {
        let mut rig = Rig::mono(&description);
        for (chunk, limit) in input.chunks(1234).zip([60.0, 0.0, 20.0, 0.0, 0.0, 6.0].into_iter().cycle()) {
            rig.element.set_property("max-attenuation", limit);
            rig.feed(chunk);
        }
        let step = largest_step(&rig.end().output()) / largest_step(&input);
        assert!((0.99..1.3).contains(&step), "{description}: {step}");
    }
}

#[test]
fn a_controller_acts_on_each_hop_of_a_long_buffer() {
    let input = noise(RATE, 3.0, -30.0, 1);
    for description in denoisers() {
        let mut rig = Rig::mono(&description);
        let source = gst_controller::InterpolationControlSource::new();
        source.set(gst::ClockTime::ZERO, 0.0);
        source.set(gst::ClockTime::SECOND, 10.0);
        let binding = gst_controller::DirectControlBinding::new_absolute(&rig.element, "max-attenuation", &source);
        rig.element.add_control_binding(&binding).unwrap();
        let output = rig.feed_in(&input, input.len()).end().output();
        assert_eq!(between(&output, 0.0, 1.0), between(&input, 0.0, 1.0));
        assert!(suppression_db(&input, &output, 1.01, 1.3) > 7.0, "{description}");
    }
}

#[test]
fn start_up_lets_no_burst_of_noise_through() {
    for description in denoisers() {
        for seed in 0..8 {
            let input = noise(RATE, 1.0, -30.0, seed);
            let fall = suppression_db(&input, &denoised(&description, &input), 0.0, 0.2);
            assert!(fall > 7.0, "{description}, seed {seed}: {fall} dB");
        }
    }
}

#[test]
fn a_first_word_at_sample_zero_is_kept() {
    for description in denoisers() {
        // From the word's start, and from the middle of its vowel.
        for skipped in [0, 1600] {
            let input = &noisy_speech(RATE, 1.0, 25.0)[skipped..];
            let fall = suppression_db(input, &denoised(&description, input), 0.0, 0.25);
            assert!(fall < 3.0, "{description}, from {skipped}: {fall} dB");
        }
    }
}

#[test]
fn a_mute_stays_silent_and_suppression_is_back_at_once() {
    for description in denoisers() {
        for start in [32_000, 32_003, 32_157] {
            let mut input = noise(RATE, 9.0, -30.0, 1);
            input[start..start + 96_000].fill(0.0);
            let output = denoised(&description, &input);
            assert!(between(&output, 2.01, 8.0).iter().all(|&x| x == 0.0), "{description}");
            let (before, after) =
                (suppression_db(&input, &output, 1.0, 2.0), suppression_db(&input, &output, 8.0, 8.3));
            assert!(after > 9.0 && after > before - 5.0, "{description}: {before} dB, then {after} dB");
        }
    }
}

#[test]
fn a_fan_that_switches_on_is_suppressed_within_three_seconds() {
    let input = [noise(RATE, 3.0, -65.0, 1), noise(RATE, 4.0, -30.0, 2)].concat();
    for description in denoisers() {
        let fall = suppression_db(&input, &denoised(&description, &input), 5.7, 6.2);
        assert!(fall > 10.0, "{description}: {fall} dB");
    }
}

#[test]
fn stereo_keeps_its_image_whatever_the_other_channel_holds() {
    let left = noisy_speech(RATE, 3.0, 10.0);
    for description in denoisers() {
        let alone = denoised(&description, &left);
        // Panned, dead, and in opposite phase.
        for gain in [0.3, 0.0, -1.0] {
            let [first, second] = denoised_stereo(&description, &left, &scaled(&left, gain));
            assert!(snr_db(&alone, &first) > 45.0, "{description}, {gain}");
            assert!(level_db(&mix(&second, &scaled(&first, -gain))) < -120.0, "{description}, {gain}");
        }
    }
}

#[test]
fn unlinked_channels_are_independent() {
    let (left, right) = (noisy_speech(RATE, 2.0, 10.0), noise(RATE, 2.0, -20.0, 7));
    for description in denoisers() {
        let outputs = denoised_stereo(&format!("{description} link-channels=false"), &left, &right);
        assert!(outputs == [denoised(&description, &left), denoised(&description, &right)], "{description}");
    }
}

#[test]
fn level_and_offset_change_nothing() {
    let input = noisy_speech(RATE, 4.0, 10.0);
    for description in denoisers() {
        let reference = denoised(&description, &input);
        for (gain, offset) in [(amplitude(-34.0), 0.0), (amplitude(20.0), 0.0), (1.0, 0.3), (amplitude(-34.0), -0.02)] {
            let output = denoised(&description, &input.iter().map(|x| x * gain + offset).collect::<Vec<_>>());
            // The offset is turned down as far as any noise.
            let restored: Vec<f32> = output.iter().map(|x| (x - 0.1 * offset) / gain).collect();
            assert!(snr_db(&reference, &restored) > 35.0, "{description}, gain {gain}, offset {offset}");
        }
    }
}

#[test]
fn clipped_integers_saturate_and_do_not_wrap() {
    let input: Vec<f32> =
        noisy_speech(RATE, 3.0, 20.0).iter().map(|x| (x * 15.0).clamp(-1.0, 32767.0 / 32768.0)).collect();
    for description in denoisers() {
        let info = buffers::info(AUDIO_FORMAT_S16, AudioLayout::Interleaved, RATE, 1);
        let output = Rig::new(&description, &info).feed(&input).end().output();
        let unclipped = denoised(&description, &input);
        assert!(unclipped.iter().any(|x| x.abs() > 1.0) && output.len() == input.len());
        assert!(
            output.iter().zip(unclipped).all(|(x, exact)| (x - exact.clamp(-1.0, 1.0)).abs() < 0.02),
            "{description}"
        );
    }
}

#[test]
fn faulty_samples_leave_no_trace_after_a_second() {
    let input = noisy_speech(RATE, 5.0, 10.0);
    for description in denoisers() {
        let reference = denoised(&description, &input);
        for (fault, len) in [(f32::NAN, 1), (f32::INFINITY, 50), (-1e30, 1), (1e30, 800), (f32::NAN, 800)] {
            let mut damaged = input.clone();
            damaged[32_000..32_000 + len].fill(fault);
            let output = denoised(&description, &damaged);
            assert!(output.iter().all(|x| x.abs() < 1.0), "{description}, {fault}");
            let snr = snr_db(between(&reference, 3.05, 5.0), between(&output, 3.05, 5.0));
            assert!(snr > 27.0, "{description}, {len} of {fault}: {snr} dB");
        }
    }
}
