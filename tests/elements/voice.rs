//! The voice flag: `voice-activity` messages, and the level meta.

use gst_audio::AudioLevelMeta;
use testkit::signals::{mix, noise, speech};

use crate::support::*;

/// Each message's flag, and its stream time in milliseconds.
fn changes(rig: &Rig) -> Vec<(bool, u64)> {
    let change = |message: gst::Structure| {
        assert_eq!(message.name(), "voice-activity");
        (message.get("stream-has-voice").unwrap(), message.get::<u64>("stream-time").unwrap() / 1_000_000)
    };
    rig.messages().into_iter().map(change).collect()
}

/// Talk from 2 to 2.75 s, over a fan.
fn one_turn() -> Vec<f32> {
    mix(&[vec![0.0; 32_000], speech(RATE, 0.75), vec![0.0; 36_000]].concat(), &noise(RATE, 5.0, -45.0, 1))
}

#[test]
fn a_fan_never_raises_the_flag() {
    for description in denoisers() {
        let mut rig = Rig::mono(&format!("{description} voice-detection=true audio-level-meta=true"));
        let buffers = rig.feed(&noise(RATE, 30.0, -35.0, 1)).end().buffers();
        assert_eq!(buffers.len(), 3000);
        assert!(
            buffers.iter().all(|buffer| !buffer.meta::<AudioLevelMeta>().unwrap().voice_activity()),
            "{description}"
        );
        assert_eq!(changes(&rig), []);
    }
}

#[test]
fn the_flag_rises_with_the_talk_and_outlasts_it_by_the_hangover_in_messages_and_metas_alike() {
    for description in denoisers() {
        let [short, long] = ["", "voice-hangover=1000000000 max-attenuation=0"].map(|options| {
            let mut rig = Rig::mono(&format!("{description} voice-detection=true audio-level-meta=true {options}"));
            let buffers = rig.feed(&one_turn()).end().buffers();
            let [(true, start), (false, end)] = changes(&rig)[..] else { panic!("{description}") };
            for buffer in buffers {
                let is_inside = (start..end).contains(&buffer.pts().unwrap().mseconds());
                assert_eq!(buffer.meta::<AudioLevelMeta>().unwrap().voice_activity(), is_inside);
            }
            (start, end)
        });
        assert!((1980..=2060).contains(&short.0) && (3000..3250).contains(&short.1), "{description}: {short:?}");
        assert_eq!(long, (short.0, short.1 + 700));
    }
}

#[test]
fn talk_stops_with_its_stream_and_in_a_long_gap_but_not_in_a_short_one() {
    let talk = &one_turn()[..40_000];
    let mut rig = Rig::mono("lsfdenoise voice-detection=true");
    assert_eq!(changes(rig.feed(talk).end())[1..], [(false, 2500)]);
    let mut rig = Rig::mono("lsfdenoise voice-detection=true");
    assert_eq!(changes(rig.feed(talk).gap(320)).len(), 1);
    assert_eq!(changes(rig.gap(16_000)), [(false, 2800)]);
}

#[test]
fn talk_stops_with_a_seek_and_with_the_detection() {
    use gst::prelude::*;
    let (input, description) = (one_turn(), "lsfdenoise voice-detection=true");
    assert_eq!(changes(Rig::mono(description).feed(&input[..40_000]).seek(0))[1..], [(false, 2490)]);
    let mut rig = Rig::mono(description);
    rig.feed(&input[..40_000]).element.set_property("voice-detection", false);
    assert_eq!(changes(rig.feed(&input[40_000..64_000]))[1..], [(false, 2490)]);
    rig.element.set_property("voice-detection", true);
    assert_eq!(changes(rig.feed(&input[64_000..]).end()), []);
}

#[test]
fn nothing_is_posted_unless_asked() {
    assert_eq!(changes(Rig::mono("lsfdenoise audio-level-meta=true").feed(&one_turn()).end()), []);
}
