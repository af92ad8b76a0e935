//! Long runs: a stream of 24 hours, faster than real time, and 500 pipelines in one process. It fails
//! if anything drifts, grows or stalls.

use gst::prelude::*;
use gst_audio::{AUDIO_FORMAT_S16, AudioLayout};
use testkit::measure::snr_db;
use testkit::{buffers, media, signals};

const CHAINS: [&str; 2] =
    ["t60analyzer name=room ! lsfdenoise", "t60analyzer name=room method=dct ! lsfdenoise method=lsf"];
const RATE: u32 = 16_000;
/// Still a whole minute once it is cut down to whole buffers.
const LOOP_S: f32 = 60.03;
const T60_S: f32 = 0.6;
const PIPELINES: usize = 500;

fn resident_mb() -> f64 {
    memory_stats::memory_stats().expect("this system reports memory").physical_mem as f64 / 1e6
}

/// Loops one minute of speech, and prints and checks the state of things after some of the hours.
fn day(chain: &str) {
    let clean = signals::in_room(&signals::speech(RATE, LOOP_S), RATE, T60_S);
    let noisy = signals::mix(&clean, &signals::noise(RATE, LOOP_S, -36.0, 1));
    let info = buffers::info(AUDIO_FORMAT_S16, AudioLayout::Interleaved, RATE, 1);
    // A size that fits neither the hop nor a whole number of nanoseconds, and a loop that ends within a hop.
    let minute = buffers::cut(&info, &noisy[..noisy.len() / 333 * 333], 333);
    let mut harness = gst_check::Harness::new_parse(&format!("{chain} post-messages=true audio-level-meta=true"));
    harness.set_src_caps(info.to_caps().unwrap());
    let room = harness.element().and_downcast::<gst::Bin>().unwrap().by_name("room").unwrap();

    let (mut taken, mut given, mut worst_ns) = (0, 0, 0);
    let mut output = vec![0.0; 333 * minute.len()];
    let mut first_hour = None;
    for hour in 1..=24 {
        for buffer in minute.iter().cycle().take(60 * minute.len()) {
            let mut buffer = buffer.copy();
            buffer.make_mut().set_pts(buffers::time(taken, RATE));
            taken += 333;
            harness.push(buffer).unwrap();
            while let Some(buffer) = harness.try_pull() {
                worst_ns = worst_ns.max(buffer.pts().unwrap().absdiff(buffers::time(given, RATE)).nseconds());
                for x in buffers::unpack(&info, &buffer) {
                    let at = given % output.len();
                    (output[at], given) = (x, given + 1);
                }
            }
        }
        if [1, 12, 24].contains(&hour) {
            let (snr, t60) = (snr_db(&clean[..output.len()], &output), room.property::<f64>("t60"));
            let (name, memory_mb) = (chain.replace(" name=room", ""), resident_mb());
            println!("| `{name}` | {hour} | {memory_mb:.1} | {worst_ns} | {snr:.2} | {t60:.3} |");
            let (first_mb, first_snr) = *first_hour.get_or_insert((memory_mb, snr));
            assert!(taken - given < RATE as usize / 50, "{} samples have not come out", taken - given);
            assert!(worst_ns <= 1, "the timestamps have drifted");
            assert!(memory_mb < first_mb + 1.0, "the memory has grown");
            assert!(snr > 0.0 && (snr - first_snr).abs() < 0.5, "the sound has changed");
            assert!((t60 / f64::from(T60_S) - 1.0).abs() < 0.25, "the estimate has strayed");
        }
    }
}

/// Starts all the pipelines before any ends.
fn crowd(chain: &str) {
    let description = format!(
        "audiotestsrc wave=pink-noise samplesperbuffer=480 num-buffers=500 \
         ! audio/x-raw,rate=48000 ! {chain} ! fakesink"
    );
    let before_mb = resident_mb();
    let pipelines: Vec<gst::Pipeline> =
        (0..PIPELINES).map(|_| gst::parse::launch(&description).unwrap().downcast().unwrap()).collect();
    for pipeline in &pipelines {
        pipeline.set_state(gst::State::Paused).unwrap();
        pipeline.state(gst::ClockTime::NONE).0.unwrap();
    }
    let each_kb = (resident_mb() - before_mb) * 1e3 / PIPELINES as f64;
    pipelines.iter().for_each(|pipeline| _ = pipeline.set_state(gst::State::Playing).unwrap());
    let finished =
        pipelines.iter().filter(|pipeline| media::play(pipeline).is_ok_and(|messages| messages.len() == 6)).count();
    println!("{finished} of {PIPELINES} pipelines ran to their end with all their messages, in {each_kb:.0} KB each.");
    assert_eq!(finished, PIPELINES);
}

fn main() {
    gst::init().unwrap();
    gstspeechacoustics::plugin_register_static().unwrap();
    println!("| Chain | Hours | Resident MB | Worst timestamp error, ns | SNR of the last minute, dB | T60, s |");
    println!("|---|---|---|---|---|---|");
    CHAINS.into_iter().for_each(day);
    crowd(CHAINS[0]);
}
