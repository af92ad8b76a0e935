//! Bus messages and the level meta.

use gst::ClockTime;
use gst_audio::AudioLevelMeta;
use testkit::buffers::{self, float_info};
use testkit::measure::level_db;
use testkit::signals::{self, interleave, mix, noise, speech, speech_in_room};

use crate::support::*;

fn times(message: &gst::Structure) -> [u64; 4] {
    ["timestamp", "stream-time", "running-time", "duration"].map(|field| message.get::<u64>(field).unwrap() / 1_000_000)
}

fn mean(messages: &[gst::Structure], field: &str) -> f64 {
    messages.iter().map(|message| message.get::<f64>(field).unwrap()).sum::<f64>() / messages.len() as f64
}

#[test]
fn time_fields_follow_the_segment_and_the_interval_inside_a_long_buffer() {
    for description in all_elements() {
        let mut rig = Rig::mono(&format!("{description} post-messages=true interval=500000000"));
        let mut segment = gst::FormattedSegment::<ClockTime>::new();
        segment.set_start(ClockTime::from_seconds(10));
        segment.set_time(ClockTime::from_seconds(3));
        segment.set_base(ClockTime::from_seconds(100));
        rig.position = 160_000;
        let messages =
            rig.event(gst::event::Segment::new(&segment)).feed_in(&noise(RATE, 1.2, -30.0, 1), 20_000).end().messages();
        let expected = [[10_000, 3_000, 100_000, 500], [10_500, 3_500, 100_500, 500], [11_000, 4_000, 101_000, 200]];
        assert_eq!(messages.iter().map(times).collect::<Vec<_>>(), expected, "{description}");
    }
}

#[test]
fn messages_can_be_off_or_only_at_the_end() {
    let input = speech_in_room(RATE, 6.0, 0.5, 30.0);
    for description in all_elements() {
        assert!(Rig::mono(&format!("{description} post-messages=false")).feed(&input).end().messages().is_empty());
        let messages = Rig::mono(&format!("{description} post-messages=true interval=0")).feed(&input).end().messages();
        assert_eq!(messages.iter().map(times).collect::<Vec<_>>(), [[0, 0, 0, 6000]]);
    }
}

#[test]
fn only_the_last_estimate_is_final_and_it_is_the_property() {
    for description in analyzers() {
        let mut rig = Rig::mono(&description);
        let messages = rig.feed(&speech_in_room(RATE, 6.5, 0.5, 30.0)).end().messages();
        let finals: Vec<bool> = messages.iter().map(|message| message.get("final").unwrap()).collect();
        assert_eq!(finals, [false, false, false, false, false, false, true]);
        assert_eq!((messages[6].name().as_str(), messages[6].get("t60")), ("t60", Ok(rig.t60())));
    }
}

#[test]
fn each_stream_has_one_final_message_of_its_own() {
    let rooms = [speech_in_room(RATE, 6.5, 0.3, 30.0), speech_in_room(RATE, 7.25, 0.8, 30.0)];
    for description in analyzers() {
        // One stream runs into the next, as from `concat`, or ends first.
        for ends_first in [false, true] {
            let mut rig = Rig::mono(&format!("{description} interval=0"));
            for room in &rooms {
                rig.position = 0;
                rig.event(gst::event::StreamStart::new("file")).segment().feed(room);
                if ends_first {
                    rig.end();
                }
            }
            let messages = if ends_first { rig.messages() } else { rig.end().messages() };
            assert_eq!(messages.iter().map(times).collect::<Vec<_>>(), [[0, 0, 0, 6500], [0, 0, 0, 7250]]);
            for (message, room) in messages.iter().zip(&rooms) {
                let alone = Rig::mono(&description).feed(room).t60();
                assert!(message.get("final") == Ok(true), "{message}");
                assert!((message.get::<f64>("t60").unwrap() / alone - 1.0).abs() < 0.001, "{description}");
            }
        }
    }
}

#[test]
fn denoiser_messages_describe_the_input_even_in_bypass() {
    for description in denoisers() {
        for (rate, limit) in [(16_000, 20), (48_000, 0)] {
            let clean = [vec![0.0; 2 * rate as usize], speech(rate, 4.0)].concat();
            let input = mix(&clean, &noise(rate, 6.0, -41.0, 1));
            // A dead second channel halves the mean power.
            let mut rig = Rig::new(
                &format!("{description} max-attenuation={limit} post-messages=true interval=500000000"),
                &float_info(rate, 2),
            );
            let messages = rig.feed(&interleave(&[&input, &vec![0.0; input.len()]])).end().messages();
            let (pause, talk) = (&messages[1..3], &messages[4..]);
            assert!(
                (mean(pause, "noise-level") + 44.0).abs() < 1.0 && (mean(talk, "noise-level") + 44.0).abs() < 2.5,
                "{messages:?}"
            );
            assert!(mean(pause, "snr") < -5.0 && (mean(talk, "snr") - 15.0).abs() < 3.0, "{messages:?}");
            assert!(
                mean(pause, "voice-probability") < 0.3 && mean(talk, "voice-probability") > 0.9,
                "{description}: {messages:?}"
            );
        }
    }
}

#[test]
fn silence_has_finite_levels() {
    let messages = Rig::mono("lsfdenoise post-messages=true").feed(&[0.0; 16_000]).messages();
    assert_eq!(["noise-level", "snr", "voice-probability"].map(|field| mean(&messages, field)), [-127.0, -20.0, 0.0]);
}

#[test]
fn the_level_meta_describes_the_output_and_the_true_voice_activity() {
    let clean = [vec![0.0; 16_000], signals::switched(&speech(RATE, 8.0), RATE, 2.0, 1.0)].concat();
    for description in denoisers() {
        let mut rig = Rig::mono(&format!("{description} audio-level-meta=true voice-hangover=0"));
        for chunk in mix(&clean, &noise(RATE, 9.0, -41.0, 1)).chunks(320) {
            rig.push_with(chunk, |buffer| _ = AudioLevelMeta::add(buffer, 1, true));
        }
        let (mut position, mut wrong) = (0_usize, 0);
        let buffers = rig.end().buffers();
        for buffer in &buffers {
            let (metas, output) =
                (buffer.iter_meta::<AudioLevelMeta>().collect::<Vec<_>>(), buffers::unpack(&rig.info, buffer));
            assert_eq!(metas.len(), 1);
            assert!((f32::from(metas[0].level()) + level_db(&output)).abs() <= 0.51);
            let is_loud = level_db(&clean[position..position + output.len()]) > -35.0;
            let is_pause = level_db(&clean[position.saturating_sub(2400)..position + output.len()]) < -100.0;
            wrong += usize::from(if metas[0].voice_activity() { is_pause } else { is_loud });
            position += output.len();
        }
        assert!(wrong < buffers.len() / 25, "{description}: {wrong} of {}", buffers.len());
    }
}
