//! Playing backwards, where the buffers come last first and each holds its samples in their usual order.

use std::path::Path;
use std::sync::{Arc, Mutex};

use gst::prelude::*;
use gst::{ClockTime, SeekFlags};
use gst_audio::{AUDIO_FORMAT_F32, AudioInfo};
use testkit::buffers::{self, LAYOUTS};
use testkit::measure::{level_db, snr_db};
use testkit::signals::{channel, interleave, mix, noise, noisy_speech, scaled, speech, speech_in_room};

use crate::support::*;

/// Pushes `interleaved` samples as a decoder does at a rate of -1.
fn feed_backwards(rig: &mut Rig, interleaved: &[f32], buffer_len: usize) {
    let mut segment = gst::FormattedSegment::<ClockTime>::new();
    segment.set_rate(-1.0);
    segment.set_stop(buffers::time(interleaved.len() / rig.info.channels() as usize, rig.info.rate()));
    rig.event(gst::event::Segment::new(&segment));
    for buffer in buffers::cut(&rig.info, interleaved, buffer_len).into_iter().rev() {
        rig.harness.push(buffer).unwrap();
    }
}

/// The buffers that enter and leave `description`, each as its time and samples, as a file plays backwards.
fn around(description: &str, path: &Path, decoder: &str) -> [Vec<(ClockTime, Vec<f32>)>; 2] {
    let pipeline = Pipeline::new(&format!(
        "filesrc location={path:?} ! {decoder} ! audioconvert ! {description} name=tested ! fakesink"
    ));
    pipeline.change_to(gst::State::Paused);
    let seen = ["sink", "src"].map(|pad| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let (shared, pad) = (seen.clone(), pipeline.0.by_name("tested").unwrap().static_pad(pad).unwrap());
        pad.add_probe(gst::PadProbeType::BUFFER, move |pad, probe| {
            let (info, buffer) = (AudioInfo::from_caps(&pad.current_caps().unwrap()).unwrap(), probe.buffer().unwrap());
            shared.lock().unwrap().push((buffer.pts().unwrap(), buffers::unpack(&info, buffer)));
            gst::PadProbeReturn::Ok
        });
        seen
    });
    pipeline.seek(-1.0, SeekFlags::FLUSH | SeekFlags::ACCURATE, 0, 2500);
    pipeline.play_to_end();
    seen.map(|seen| seen.lock().unwrap().clone())
}

#[test]
fn every_decoded_sample_keeps_its_time_and_the_buffers_their_order() {
    init();
    let (folder, signal) = (tempfile::tempdir().unwrap(), noisy_speech(48_000, 3.0, 10.0));
    let path = folder.path().join("talk");
    for (encoder, decoder) in [
        ("opusenc frame-size=20 ! oggmux", "oggdemux ! opusdec"),
        ("vorbisenc ! oggmux", "oggdemux ! vorbisdec"),
        ("flacenc", "flacparse ! flacdec"),
    ] {
        testkit::media::encode(&signal, 48_000, encoder, &path).unwrap();
        for description in denoisers() {
            let [before, after] = around(&format!("{description} max-attenuation=0"), &path, decoder);
            assert!(before.iter().map(|(_, samples)| samples.len()).sum::<usize>() > 96_000, "{decoder}");
            assert!(before[0].0 > before[before.len() - 1].0, "{decoder} plays backwards");
            assert!(after == before, "{description} after {decoder}");
        }
    }
}

#[test]
fn the_chosen_method_returns_when_the_stream_plays_forwards_again() {
    let input = noisy_speech(RATE, 2.0, 10.0);
    let mut rig = Rig::mono("lsfdenoise");
    feed_backwards(&mut rig, &input, 320);
    rig.buffers();
    rig.event(gst::event::Segment::new(&gst::FormattedSegment::<ClockTime>::new()));
    assert!(rig.feed(&input).end().output() == denoised("lsfdenoise", &input));
}

#[test]
fn noise_is_removed_backwards_too() {
    let clean = [speech(RATE, 3.0), vec![0.0; 32_000]].concat();
    let input = mix(&clean, &noise(RATE, 5.0, -33.0, 1));
    for description in denoisers() {
        for (layout, len) in LAYOUTS.into_iter().zip([320, 1024]) {
            let mut rig = Rig::new(&description, &buffers::info(AUDIO_FORMAT_F32, layout, RATE, 2));
            feed_backwards(&mut rig, &interleave(&[&input, &scaled(&input, -1.0)]), len);
            let both: Vec<_> = rig.buffers().iter().rev().flat_map(|b| buffers::unpack(&rig.info, b)).collect();
            let output = channel(&both, 0, 2);
            assert!(channel(&both, 1, 2) == scaled(&output, -1.0), "{description}, {layout:?}");
            let fall = level_db(between(&input, 3.2, 4.0)) - level_db(between(&output, 3.2, 4.0));
            let gain = snr_db(&clean, &output) - snr_db(&clean, &input);
            assert!(fall > 9.0 && gain > 2.0, "{description}, buffers of {len}: {fall} dB, {gain} dB");
        }
    }
}

#[test]
fn the_analyzer_takes_no_evidence_from_it() {
    let input = speech_in_room(RATE, 8.0, 0.4, 30.0);
    for description in analyzers() {
        let mut rig = Rig::mono(&description);
        let forwards = rig.feed(&input).t60();
        feed_backwards(&mut rig, &input, 1024);
        assert!(forwards > 0.0 && rig.t60() == forwards, "{description}: {forwards}, then {}", rig.t60());

        // An element upstream has turned the samples round.
        let mut segment = gst::FormattedSegment::<ClockTime>::new();
        segment.set_applied_rate(-1.0);
        rig.event(gst::event::Segment::new(&segment)).feed(&input.iter().rev().copied().collect::<Vec<_>>());
        assert_eq!((rig.t60(), rig.messages().len()), (forwards, 24), "{description}");
    }
}
