//! The latency and the drop-outs of `clean-speech --mic`, on private servers.
//!
//! The microphone hears a click each second over a faint hiss. It and the clean microphone are recorded alike, and
//! the latency is how much later each click arrives from the second.

#[path = "../tests/commands/servers.rs"]
mod servers;

use std::io::Read;
use std::process::Stdio;
use std::time::Instant;

use clap::Parser;
use servers::{Kind, RATE, Running, Server, signal, wait_until};
use testkit::signals;

/// Time for the streams to start, which is not measured.
const SETTLING_S: f64 = 5.0;
/// A click is over this even when it has been turned down as far as noise is, and the hiss is under it.
const CLICK_THRESHOLD: f32 = 0.02;
/// The hiss is never zero for this many samples.
const DROP_OUT_FRAMES: usize = 24;

#[derive(Parser)]
struct Options {
    /// How long to measure, on all servers at once.
    #[arg(long, default_value_t = 600.0)]
    seconds: f64,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Default)]
struct Heard {
    clicks_s: Vec<f64>,
    drop_outs: usize,
    silent_frames: usize,
}

fn listen(server: &Server, source: &str, start: Instant, seconds: f64) -> Heard {
    let (_recorder, mut pipe) = server.record(source);
    let (mut heard, mut bytes, mut zeros) = (Heard::default(), vec![0; 1 << 16], 0);
    while start.elapsed().as_secs_f64() < SETTLING_S + seconds {
        let len = pipe.read(&mut bytes).unwrap();
        let (arrived_s, (samples, rest)) = (start.elapsed().as_secs_f64(), bytes[..len].as_chunks());
        assert!(len > 0 && rest.is_empty(), "the recording of {source} broke off");
        for (index, sample) in
            samples.iter().copied().map(f32::from_le_bytes).enumerate().filter(|_| arrived_s > SETTLING_S)
        {
            let time_s = arrived_s - (samples.len() - index) as f64 / f64::from(RATE);
            if sample.abs() > CLICK_THRESHOLD && heard.clicks_s.last().is_none_or(|last_s| time_s > last_s + 0.5) {
                heard.clicks_s.push(time_s);
            }
            zeros = if sample == 0.0 { zeros + 1 } else { 0 };
            heard.drop_outs += usize::from(zeros == DROP_OUT_FRAMES);
            heard.silent_frames += usize::from(zeros > 0);
        }
    }
    heard
}

fn measure(kind: Kind, seconds: f64) {
    let server = Server::start(kind);
    let mut sound = signals::noise(RATE, 1.0, -60.0, 1);
    sound[100] = 0.9;
    let microphone = server.plug_in(&sound);
    let mut command = server.command(env!("CARGO_BIN_EXE_clean-speech"));
    let mut command = Running::start(command.arg("--mic=mic").stderr(Stdio::null()));
    wait_until("the clean microphone", || server.has_source("clean_microphone"));

    let (start, server) = (Instant::now(), &server);
    let [real, clean] = std::thread::scope(|scope| {
        let threads =
            ["mic", "clean_microphone"].map(|source| scope.spawn(move || listen(server, source, start, seconds)));
        threads.map(|thread| thread.join().unwrap())
    });
    signal(&command.0, libc::SIGINT);
    assert!(command.0.wait().unwrap().success());
    server.unplug(microphone);

    let latency_ms = |sent_s: &f64| {
        let delays_s = clean.clicks_s.iter().map(|arrived_s| arrived_s - sent_s);
        delays_s.into_iter().find(|delay_s| (-0.1..0.9).contains(delay_s)).map(|delay_s| 1000.0 * delay_s)
    };
    let mut latencies_ms: Vec<f64> = real.clicks_s.iter().filter_map(latency_ms).collect();
    latencies_ms.sort_by(f64::total_cmp);
    let [lowest, median, high, highest] =
        [0, 50, 99, 100].map(|percent| latencies_ms[(latencies_ms.len() - 1) * percent / 100]);
    println!(
        "| {kind:?} | {seconds} s | {lowest:.1} ms | {median:.1} ms | {high:.1} ms | {highest:.1} ms | {} of {} | {}, {:.0} ms | {} |",
        latencies_ms.len(),
        real.clicks_s.len(),
        clean.drop_outs,
        1000.0 * clean.silent_frames as f64 / f64::from(RATE),
        real.drop_outs
    );
}

fn main() {
    let options = Options::parse();
    println!("| Server | Time | Lowest latency | Median | 99 % | Highest | Clicks heard | Drop-outs | In the input |");
    println!("|---|---|---|---|---|---|---|---|---|");
    std::thread::scope(|scope| {
        for kind in Kind::installed() {
            scope.spawn(move || measure(kind, options.seconds));
        }
    });
}
