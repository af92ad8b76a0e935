//! What becomes of flags and metas, given that `lsfdenoise` cuts its buffers anew.

use gst::{BufferFlags, ClockTime, ReferenceTimestampMeta};
use gst_audio::AudioClippingMeta;
use testkit::buffers::{self, time};
use testkit::signals::noisy_speech;

use crate::support::*;

fn span(buffer: &gst::Buffer) -> std::ops::Range<ClockTime> {
    buffer.pts().unwrap()..buffer.pts().unwrap() + buffer.duration().unwrap()
}

#[test]
fn flags_and_plain_metas_follow_their_samples() {
    const META: &str = "SpeechAcousticsTestMeta";
    init();
    gst::meta::CustomMeta::register(META, &["audio"]);
    for description in denoisers() {
        let mut rig = Rig::mono(&description);
        for (index, chunk) in noisy_speech(RATE, 0.5, 10.0).chunks(100).enumerate() {
            rig.push_with(chunk, |buffer| {
                if index == 33 {
                    buffer.set_flags(BufferFlags::DISCONT);
                    gst::meta::CustomMeta::add(buffer, META).unwrap();
                }
            });
        }
        let buffers = rig.end().buffers();
        let (marked, others): (Vec<_>, Vec<_>) = buffers.iter().partition(|b| span(b).contains(&time(3300, RATE)));
        let marks = |buffer: &&gst::Buffer| {
            (buffer.flags().contains(BufferFlags::DISCONT), gst::meta::CustomMeta::from_buffer(buffer, META).is_ok())
        };
        assert_eq!(marked.iter().map(marks).collect::<Vec<_>>(), [(true, true)]);
        assert_eq!(others.iter().map(marks).collect::<Vec<_>>(), [(false, false); 49]);
    }
}

#[test]
fn reference_timestamps_speak_of_each_buffers_first_sample() {
    init();
    let clocks = [("timestamp/x-ntp", 1000, true), ("timestamp/x-unix", 50, false)]
        .map(|(name, ahead_s, lasts)| (gst::Caps::new_empty_simple(name), ClockTime::from_seconds(ahead_s), lasts));
    for description in denoisers() {
        for len in [37, 160, 441, 4096] {
            let mut rig = Rig::mono(&description);
            for chunk in noisy_speech(RATE, 1.0, 10.0).chunks(len) {
                rig.push_with(chunk, |buffer| {
                    let (pts, duration) = (buffer.pts().unwrap(), buffer.duration());
                    for (clock, ahead, lasts) in &clocks {
                        ReferenceTimestampMeta::add(buffer, clock, pts + *ahead, duration.filter(|_| *lasts));
                    }
                });
            }
            let buffers = rig.end().buffers();
            assert!(buffers.len() > 3);
            for buffer in buffers {
                let metas = buffer.iter_meta::<ReferenceTimestampMeta>();
                let mut found: Vec<_> = metas.map(|m| (m.reference_owned(), m.timestamp(), m.duration())).collect();
                found.sort_by_key(|(_, time, _)| std::cmp::Reverse(*time));
                let expected = clocks.clone().map(|(clock, ahead, lasts)| {
                    (clock, buffer.pts().unwrap() + ahead, buffer.duration().filter(|_| lasts))
                });
                assert_eq!(found, expected, "{description}, buffers of {len}");
            }
        }
    }
}

#[test]
fn a_lone_reference_timestamp_is_not_lost() {
    let (mut rig, ahead) = (Rig::mono("lsfdenoise"), ClockTime::from_seconds(1000));
    let (input, clock) = (noisy_speech(RATE, 0.5, 10.0), gst::Caps::new_empty_simple("timestamp/x-ntp"));
    rig.feed(&input[..3300])
        .push_with(&input[3300..3310], |b| _ = ReferenceTimestampMeta::add(b, &clock, time(3300, RATE) + ahead, None));
    let buffers = rig.feed(&input[3310..]).end().buffers();
    let found = buffers.iter().filter_map(|b| Some((b.pts()?, b.meta::<ReferenceTimestampMeta>()?.timestamp())));
    assert_eq!(found.collect::<Vec<_>>(), [(time(3200, RATE), time(3200, RATE) + ahead)]);
}

#[test]
fn a_clipping_meta_still_cuts_the_same_samples() {
    let input = noisy_speech(RATE, 0.5, 10.0);
    for description in denoisers() {
        let mut rig = Rig::mono(&format!("{description} max-attenuation=0"));
        let clip = |start, end| {
            let [start, end] = [start, end].map(gst::format::Default::from_u64);
            move |buffer: &mut gst::BufferRef| _ = AudioClippingMeta::add(buffer, start, end)
        };
        rig.push_with(&input[..1000], clip(312, 0)).feed(&input[1000..7000]).push_with(&input[7000..], clip(0, 700));
        let mut kept = Vec::new();
        for buffer in rig.end().buffers() {
            let samples = buffers::unpack(&rig.info, &buffer);
            let (start, end) =
                buffer.meta::<AudioClippingMeta>().map_or((0, 0), |meta| (meta.start().value(), meta.end().value()));
            kept.extend_from_slice(&samples[start as usize..samples.len() - end as usize]);
        }
        assert!(kept == input[312..7300], "{description}");
    }
}
