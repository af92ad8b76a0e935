//! Whole pipelines: files, seeks, state changes, muxers, live sources and RTP on loopback.

use std::sync::{Arc, Mutex};

use gst::prelude::*;
use gst::{ClockTime, SeekFlags, State};
use testkit::signals::speech_in_room;

use crate::support::*;

const SOURCE: &str = "audiotestsrc wave=pink-noise volume=0.1 samplesperbuffer=250";
const MONO: &str = "audio/x-raw,rate=16000,channels=1";

/// Both elements in a row, so that each method is in at least one chain.
fn chains() -> Vec<String> {
    let pairs = analyzers().into_iter().zip(denoisers().into_iter().cycle());
    pairs.map(|(analyzer, denoiser)| format!("{analyzer} name=first ! {denoiser} name=last")).collect()
}

/// The stretches of time that passed a pad since its last flush, in microseconds, with touching ones joined.
#[derive(Clone, Default)]
struct Stretches(Arc<Mutex<Vec<(u64, u64)>>>);

impl Stretches {
    fn get(&self) -> Vec<(u64, u64)> {
        self.0.lock().unwrap().clone()
    }
}

impl Pipeline {
    fn watch(&self, element: &str, pad: &str) -> Stretches {
        let (stretches, kinds) = (Stretches::default(), gst::PadProbeType::BUFFER | gst::PadProbeType::EVENT_FLUSH);
        let shared = stretches.clone();
        self.0.by_name(element).unwrap().static_pad(pad).unwrap().add_probe(kinds, move |_, info| {
            let mut stretches = shared.0.lock().unwrap();
            match info.buffer().map(|buffer| (buffer.pts().unwrap(), buffer.duration().unwrap())) {
                Some((start, duration)) => {
                    match (start.useconds(), (start + duration).useconds(), stretches.last_mut()) {
                        (start, end, Some(last)) if last.1.abs_diff(start) < 1000 => last.1 = end,
                        (start, end, _) => stretches.push((start, end)),
                    }
                }
                None => stretches.clear(),
            }
            gst::PadProbeReturn::Ok
        });
        stretches
    }
}

#[test]
fn a_file_goes_through_both_elements_into_a_wav() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.flac", "out.wav"].map(|name| folder.path().join(name));
    let signal = speech_in_room(RATE, 8.003, 0.5, 20.0);
    init();
    testkit::media::encode(&signal, RATE, "flacenc", &input).unwrap();
    let chain = format!(
        "filesrc location={input:?} ! decodebin ! audioconvert ! t60analyzer ! lsfdenoise \
         ! wavenc ! filesink location={output:?}"
    );
    let t60: f64 = Pipeline::new(&chain).play_to_end().last().unwrap().get("t60").unwrap();
    assert!((0.4..0.6).contains(&t60), "{t60}");
    assert!(
        testkit::measure::snr_db(&denoised("lsfdenoise", &signal), &testkit::media::decode(&output, RATE).unwrap())
            > 40.0
    );
}

#[test]
fn flushing_seeks_at_any_speed_give_exactly_the_range() {
    for chain in chains() {
        for rate in [1.0, 2.0, 0.5, -1.0] {
            let pipeline = Pipeline::new(&format!("{SOURCE} ! {MONO} ! {chain} ! fakesink"));
            let (before, after) = (pipeline.watch("first", "sink"), pipeline.watch("last", "src"));
            pipeline.change_to(State::Paused);
            pipeline.seek(rate, SeekFlags::FLUSH | SeekFlags::ACCURATE, 5000, 5500);
            pipeline.play_to_end();
            assert_eq!(after.get(), before.get(), "{chain} at {rate}");
            assert_eq!(after.get().iter().map(|(start, end)| end - start).sum::<u64>(), 500_000, "{chain} at {rate}");
            assert!(rate < 0.0 || after.get() == [(5_000_000, 5_500_000)], "{chain} at {rate}");
        }
    }
}

#[test]
fn segment_seeks_loop_without_losing_a_sample() {
    for chain in chains() {
        let pipeline = Pipeline::new(&format!("{SOURCE} ! {MONO} ! {chain} ! fakesink"));
        let after = pipeline.watch("last", "src");
        pipeline.change_to(State::Paused);
        pipeline.seek(1.0, SeekFlags::FLUSH | SeekFlags::SEGMENT, 1000, 1333);
        pipeline.0.set_state(State::Playing).unwrap();
        pipeline
            .0
            .bus()
            .unwrap()
            .timed_pop_filtered(ClockTime::from_seconds(60), &[gst::MessageType::SegmentDone])
            .unwrap();
        pipeline.seek(1.0, SeekFlags::empty(), 1000, 1333);
        pipeline.play_to_end();
        assert_eq!(after.get(), [(1_000_000, 1_333_000); 2], "{chain}");
    }
}

#[test]
fn pausing_and_restarting_lose_nothing() {
    for chain in chains() {
        let pipeline = Pipeline::new(&format!("{SOURCE} num-buffers=640 ! {MONO} ! {chain} ! fakesink"));
        let after = pipeline.watch("last", "src");
        for stopped in [State::Ready, State::Null, State::Ready] {
            [State::Playing, stopped].into_iter().for_each(|state| pipeline.change_to(state));
            after.0.lock().unwrap().clear();
            while pipeline.0.bus().unwrap().pop().is_some() {}
            [State::Playing, State::Paused].repeat(5).into_iter().for_each(|state| pipeline.change_to(state));
            pipeline.play_to_end();
            assert_eq!(after.get(), [(0, 10_000_000)], "{chain}");
            pipeline.change_to(stopped);
        }
    }
}

#[test]
fn a_live_source_runs_with_the_denoisers_latency() {
    for chain in chains() {
        let pipeline = Pipeline::new(&format!(
            "audiotestsrc is-live=true samplesperbuffer=160 num-buffers=20 ! {MONO} ! {chain} \
             ! fakesink sync=true processing-deadline=0"
        ));
        let after = pipeline.watch("last", "src");
        pipeline.play_to_end();
        let mut query = gst::query::Latency::new();
        assert!(pipeline.0.query(&mut query));
        assert_eq!((query.result().0, query.result().1), (true, ClockTime::from_mseconds(30)));
        assert_eq!(after.get().iter().map(|(start, end)| (end - start + 500) / 1000).collect::<Vec<_>>(), [200]);
    }
}

#[test]
fn sound_stays_beside_its_picture_in_a_muxer() {
    for chain in chains() {
        let pipeline = Pipeline::new(&format!(
            "videotestsrc num-buffers=50 ! video/x-raw,format=I420,width=16,height=16,framerate=25/1 \
             ! matroskamux name=mux streamable=true ! matroskademux name=demux \
             {SOURCE} num-buffers=128 ! {MONO} ! {chain} ! mux. \
             demux.video_0 ! queue ! fakesink name=video async=false \
             demux.audio_0 ! queue ! fakesink name=audio async=false"
        ));
        let (video, audio) = (pipeline.watch("video", "sink"), pipeline.watch("audio", "sink"));
        pipeline.play_to_end();
        assert_eq!(video.get(), [(0, 2_000_000)]);
        assert!(matches!(audio.get()[..], [(0, end)] if end.abs_diff(2_000_000) < 1000), "{chain}: {:?}", audio.get());
    }
}

#[test]
fn lost_packets_behind_a_jitter_buffer_leave_holes_where_they_were() {
    for (chain, do_lost) in chains().into_iter().zip([true, true, false, false].into_iter().cycle()) {
        let receiver = Pipeline::new(&format!(
            "udpsrc name=source address=127.0.0.1 port=0 num-buffers=45 \
             caps=application/x-rtp,media=audio,clock-rate=16000,encoding-name=L16,channels=1 \
             ! rtpjitterbuffer latency=200 mode=none do-lost={do_lost} ! rtpL16depay ! audioconvert \
             ! {chain} ! fakesink async=false"
        ));
        let (before, after) = (receiver.watch("first", "sink"), receiver.watch("last", "src"));
        receiver.change_to(State::Playing);
        let port: i32 = receiver.0.by_name("source").unwrap().property("port");
        let sender = Pipeline::new(&format!(
            "audiotestsrc wave=pink-noise samplesperbuffer=240 num-buffers=50 ! {MONO} ! audioconvert ! rtpL16pay \
             ! identity name=network ! udpsink host=127.0.0.1 port={port}"
        ));
        sender.0.by_name("network").unwrap().static_pad("src").unwrap().add_probe(
            gst::PadProbeType::BUFFER,
            |_, info| {
                let is_lost = info.buffer().unwrap().pts().unwrap().mseconds() / 15 % 10 == 5;
                if is_lost { gst::PadProbeReturn::Drop } else { gst::PadProbeReturn::Ok }
            },
        );
        sender.play_to_end();
        receiver.play_to_end();
        assert!(before.get().len() >= 6, "{:?}", before.get());
        assert_eq!(after.get(), before.get(), "{chain}");
    }
}
