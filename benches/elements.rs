//! CPU time of the elements beside `webrtcdsp`, in one run.
//!
//! Each pipeline gets the same ready-made buffers from the calling thread, in several rounds that
//! take turns. A figure is the least thread CPU time of the rounds, less that of no element at all.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use cpu_time::ThreadTime;
use gst::prelude::*;
use gst_audio::{AUDIO_FORMAT_S16, AudioInfo, AudioLayout};
use gstspeechacoustics::train::simd;
use testkit::{buffers, media, signals};

const WEBRTC: &str = "webrtcdsp echo-cancel=false gain-control=false high-pass-filter=false";
const ELEMENTS: [&str; 7] = [
    "lsfdenoise",
    "lsfdenoise method=lsf",
    "t60analyzer",
    "t60analyzer method=baseline subbands=false",
    "t60analyzer method=baseline",
    "t60analyzer method=dct",
    "t60analyzer method=octave",
];
const ROUNDS: usize = 7;

#[derive(Parser)]
struct Options {
    /// Recordings of noisy speech, of which up to a minute is used. Otherwise speech is generated.
    inputs: Vec<PathBuf>,
    /// Time every format, layout, rate, channel count and buffer size.
    #[arg(long)]
    wide: bool,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn signal(&self, rate: u32, seconds: f32) -> Vec<f32> {
        if self.inputs.is_empty() {
            return signals::speech_in_room(rate, seconds, 0.4, 10.0);
        }
        let decode =
            |path: &PathBuf| media::decode(path, rate).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        self.inputs.iter().cycle().flat_map(decode).take(signals::samples(rate, seconds)).collect()
    }
}

/// An element, or none, between a pad that is pushed to and a `fakesink`.
struct Bench {
    pipeline: gst::Pipeline,
    pad: gst::Pad,
}

impl Bench {
    fn new(element: &str, info: &AudioInfo) -> Self {
        let chain = if element.is_empty() { String::new() } else { format!("{element} ! ") };
        let bin = gst::parse::bin_from_description(
            &format!("{chain}fakesink sync=false async=false enable-last-sample=false"),
            true,
        );
        let (bin, pipeline) = (bin.expect("the element is installed"), gst::Pipeline::new());
        pipeline.add(&bin).unwrap();
        pipeline.bus().unwrap().set_sync_handler(|_, _| gst::BusSyncReply::Drop);
        let pad = gst::Pad::new(gst::PadDirection::Src);
        pad.link_full(&bin.static_pad("sink").unwrap(), gst::PadLinkCheck::empty()).unwrap();
        pad.set_active(true).unwrap();
        pipeline.set_state(gst::State::Playing).unwrap();
        pad.push_event(gst::event::StreamStart::new("bench"));
        pad.push_event(gst::event::Caps::new(&info.to_caps().unwrap()));
        pad.push_event(gst::event::Segment::new(&gst::FormattedSegment::<gst::ClockTime>::new()));
        Self { pipeline, pad }
    }

    fn push(&self, buffer: gst::Buffer) {
        self.pad.push(buffer).unwrap();
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.pipeline.set_state(gst::State::Null).unwrap();
    }
}

/// Microseconds of CPU time for each 10 ms of `signal`, for each element.
fn costs(elements: &[&str], info: &AudioInfo, signal: &[f32], buffer_len: usize) -> Vec<f64> {
    let mut least = vec![Duration::MAX; 1 + elements.len()];
    for _ in 0..ROUNDS {
        for (least, element) in least.iter_mut().zip([""].iter().chain(elements)) {
            let (bench, buffers) = (Bench::new(element, info), buffers::cut(info, signal, buffer_len));
            let start = ThreadTime::now();
            buffers.into_iter().for_each(|buffer| bench.push(buffer));
            *least = start.elapsed().min(*least);
        }
    }
    let hops = 100.0 * signal.len() as f64 / f64::from(info.channels() * info.rate());
    least[1..].iter().map(|time| time.saturating_sub(least[0]).as_secs_f64() * 1e6 / hops).collect()
}

fn mono(rate: u32) -> AudioInfo {
    buffers::info(AUDIO_FORMAT_S16, AudioLayout::Interleaved, rate, 1)
}

fn beside_webrtc(options: &Options) {
    println!("| Mono S16, 10 ms buffers | Rate | µs for 10 ms | Times as fast as webrtcdsp | Streams for each core |");
    println!("|---|---|---|---|---|");
    let elements = [&[WEBRTC], &ELEMENTS[..]].concat();
    for rate in [48_000, 16_000] {
        let costs = costs(&elements, &mono(rate), &options.signal(rate, 60.0), rate as usize / 100);
        for (element, cost) in elements.iter().zip(&costs) {
            let name = if *element == WEBRTC { "webrtcdsp" } else { element };
            println!(
                "| `{name}` | {} kHz | {cost:.2} | {:.1} | {:.0} |",
                rate / 1000,
                costs[0] / cost,
                10_000.0 / cost
            );
        }
    }
}

/// The default methods with each instruction set. The FFT and `webrtcdsp` choose their own.
fn instruction_sets(options: &Options) {
    println!("\n| Times as fast as webrtcdsp | `lsfdenoise`, 48 kHz | 16 kHz | `t60analyzer`, 48 kHz | 16 kHz |");
    println!("|---|---|---|---|---|");
    for level in simd::levels() {
        simd::hold_to(level);
        let [high, low] = [48_000, 16_000].map(|rate| {
            costs(&[WEBRTC, ELEMENTS[0], ELEMENTS[2]], &mono(rate), &options.signal(rate, 60.0), rate as usize / 100)
        });
        let ratios = [1, 2].map(|n| format!("{:.1} | {:.1}", high[0] / high[n], low[0] / low[n]));
        println!("| {} | {} |", format!("{level:?}").split('(').next().unwrap(), ratios.join(" | "));
    }
}

fn live(options: &Options) {
    println!("\n| Mono S16 at 48 kHz | First start, ms | Later starts, ms | 99.9th percentile for a buffer, µs |");
    println!("|---|---|---|---|");
    let (info, signal) = (mono(48_000), options.signal(48_000, 60.0));
    for element in ELEMENTS {
        let buffers = buffers::cut(&info, &signal, 480);
        let start = || {
            let start = Instant::now();
            let bench = Bench::new(element, &info);
            buffers[..4].iter().for_each(|buffer| bench.push(buffer.clone()));
            (start.elapsed().as_secs_f64() * 1e3, bench)
        };
        let ((first_ms, _running), (later_ms, bench)) = (start(), start());
        let time = |buffer: &gst::Buffer| {
            let start = Instant::now();
            bench.push(buffer.clone());
            start.elapsed()
        };
        let mut times: Vec<Duration> = buffers[4..].iter().map(time).collect();
        times.sort();
        println!(
            "| `{element}` | {first_ms:.2} | {later_ms:.2} | {:.0} |",
            times[times.len() * 999 / 1000].as_secs_f64() * 1e6
        );
    }
}

fn wide(options: &Options) {
    let elements = [ELEMENTS[0], ELEMENTS[1], ELEMENTS[2], ELEMENTS[3], ELEMENTS[5], ELEMENTS[6]];
    println!("| µs for 10 ms | hybrid | lsf | learned | baseline, no subbands | dct | octave |");
    println!("|---|---|---|---|---|---|---|");
    let row = |name: String, elements: &[&str], info: &AudioInfo, mono: &[f32], buffer_len: usize| {
        let signal = signals::interleave(&vec![mono; info.channels() as usize]);
        let costs = costs(elements, info, &signal, buffer_len);
        println!("| {name} | {} |", costs.iter().map(|cost| format!("{cost:.1}")).collect::<Vec<_>>().join(" | "));
    };
    let signal = options.signal(48_000, 10.0);
    for rate in [8_000, 11_025, 16_000, 22_050, 44_100, 47_900, 48_000, 96_000, 192_000] {
        row(format!("{rate} Hz"), &elements, &mono(rate), &options.signal(rate, 10.0), rate as usize / 100);
    }
    for (format, layout) in
        buffers::FORMATS.into_iter().flat_map(|format| buffers::LAYOUTS.map(|layout| (format, layout)))
    {
        row(
            format!("Stereo {format}, {}", if layout == AudioLayout::Interleaved { "interleaved" } else { "planar" }),
            &elements,
            &buffers::info(format, layout, 48_000, 2),
            &signal,
            480,
        );
    }
    for channels in [6, 64] {
        let info = buffers::info(AUDIO_FORMAT_S16, AudioLayout::Interleaved, 48_000, channels);
        row(format!("{channels} channels"), &elements, &info, &signal[..96_000], 480);
    }
    for len in [16, 48, 1024, 48_000] {
        row(format!("Buffers of {len} samples"), &elements, &mono(48_000), &signal, len);
    }
    row("Digital silence".into(), &elements, &mono(48_000), &vec![0.0; signal.len()], 480);
    for (settings, channels) in [
        ("max-attenuation=0", 1),
        ("post-messages=true audio-level-meta=true", 1),
        ("link-channels=false", 2),
        ("voice-detection=true dereverb=0.5", 1),
    ] {
        let info = buffers::info(AUDIO_FORMAT_S16, AudioLayout::Interleaved, 48_000, channels);
        let elements = [format!("{} {settings}", ELEMENTS[0]), format!("{} {settings}", ELEMENTS[1])];
        row(
            format!("`{settings}`{}", if channels == 2 { ", stereo" } else { "" }),
            &[&elements[0], &elements[1]],
            &info,
            &signal,
            480,
        );
    }
}

fn main() {
    let options = Options::parse();
    gst::init().unwrap();
    gstspeechacoustics::plugin_register_static().unwrap();
    if options.wide {
        return wide(&options);
    }
    // First, so that it sees the weights being unpacked.
    live(&options);
    println!();
    beside_webrtc(&options);
    instruction_sets(&options);
}
