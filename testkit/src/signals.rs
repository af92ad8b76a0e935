//! Mono signals, with full scale at 1.

use std::collections::BTreeMap;
use std::f32::consts::TAU;
use std::process::Command;
use std::sync::Mutex;

use realfft::RealFftPlanner;

use crate::measure::{amplitude, level_db};

const TEXT: &str = "Bring the blue kettle back to the kitchen, and put it on the top shelf. \
    We left the station at six, but the last bus had gone. Is that the right street? \
    A quick look at the map shows a short cut, past the market and the old clock. \
    Stop at the gate. Then take the second path, and keep to the left of the lake.";

/// The level of [`speech`], pauses included.
pub const SPEECH_DBFS: f32 = -26.0;

pub fn samples(rate: u32, seconds: f32) -> usize {
    (rate as f32 * seconds).round() as usize
}

/// Perfectly dry speech that starts at the first sample.
pub fn speech(rate: u32, seconds: f32) -> Vec<f32> {
    speech_by("en-us", rate, seconds)
}

/// The same in one of eSpeak's voices.
pub fn speech_by(voice: &'static str, rate: u32, seconds: f32) -> Vec<f32> {
    static SPOKEN: Mutex<BTreeMap<(&str, u32), Vec<f32>>> = Mutex::new(BTreeMap::new());
    let mut spoken = SPOKEN.lock().unwrap();
    let spoken = spoken.entry((voice, rate)).or_insert_with(|| {
        let output = Command::new("espeak-ng").args(["--stdout", "-v", voice, "-s160", TEXT]).output();
        let output = output.expect("espeak-ng makes the speech, and must be installed");
        gst::init().unwrap();
        let mut spoken = crate::media::decode_bytes(output.stdout, rate).expect("espeak-ng writes WAV");
        spoken.drain(..spoken.iter().position(|x| x.abs() > 0.02).unwrap());
        at_level(&spoken, SPEECH_DBFS)
    });
    spoken.iter().copied().cycle().take(samples(rate, seconds)).collect()
}

fn white(seed: u64) -> impl Iterator<Item = f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(move || (0..4).map(|_| random.f32() - 0.5).sum())
}

/// A fan: steady noise that falls off above 400 Hz, over a little hiss.
pub fn noise(rate: u32, seconds: f32, dbfs: f32, seed: u64) -> Vec<f32> {
    let follow = 1.0 - (-TAU * 400.0 / rate as f32).exp();
    let noise = white(seed).scan(0.0, |low, x| {
        *low += follow * (x - *low);
        Some(*low + 0.25 * follow.sqrt() * x)
    });
    at_level(&noise.take(samples(rate, seconds)).collect::<Vec<_>>(), dbfs)
}

/// [`speech`] over [`noise`].
pub fn noisy_speech(rate: u32, seconds: f32, snr_db: f32) -> Vec<f32> {
    mix(&speech(rate, seconds), &noise(rate, seconds, SPEECH_DBFS - snr_db, 1))
}

/// [`speech`] in a room with this `t60_s` at all frequencies, over [`noise`].
pub fn speech_in_room(rate: u32, seconds: f32, t60_s: f32, snr_db: f32) -> Vec<f32> {
    mix(&in_room(&speech(rate, seconds), rate, t60_s), &noise(rate, seconds, SPEECH_DBFS - snr_db, 2))
}

/// `dry` at the same level in a room whose tail is an exact exponential, as strong as the direct sound.
pub fn in_room(dry: &[f32], rate: u32, t60_s: f32) -> Vec<f32> {
    let envelope = (0..samples(rate, t60_s)).map(|n| amplitude(-60.0 * n as f32 / (t60_s * rate as f32)));
    let mut response: Vec<f32> = envelope.zip(white(60)).map(|(envelope, x)| envelope * x).collect();
    response[0] = response.iter().map(|x| x * x).sum::<f32>().sqrt();

    let (mut planner, len) = (RealFftPlanner::new(), (dry.len() + response.len()).next_power_of_two());
    let forward = planner.plan_fft_forward(len);
    let [mut product, filter] = [dry.to_vec(), response].map(|mut signal| {
        let mut spectrum = forward.make_output_vec();
        signal.resize(len, 0.0);
        forward.process(&mut signal, &mut spectrum).unwrap();
        spectrum
    });
    product.iter_mut().zip(filter).for_each(|(bin, filter)| *bin *= filter);
    let mut wet = vec![0.0; len];
    planner.plan_fft_inverse(len).process(&mut product, &mut wet).unwrap();
    at_level(&wet[..dry.len()], level_db(dry))
}

pub fn tone(rate: u32, seconds: f32, hz: f32, dbfs: f32) -> Vec<f32> {
    let phase = |n: usize| (n as f64 * f64::from(hz) / f64::from(rate)).fract() as f32;
    (0..samples(rate, seconds)).map(|n| amplitude(dbfs + 3.01) * (TAU * phase(n)).sin()).collect()
}

/// `signal`, on for `on_s` and then off for `off_s`, over and over.
pub fn switched(signal: &[f32], rate: u32, on_s: f32, off_s: f32) -> Vec<f32> {
    let (on, period) = (samples(rate, on_s), samples(rate, on_s + off_s));
    signal.iter().enumerate().map(|(n, &x)| if n % period < on { x } else { 0.0 }).collect()
}

pub fn mix(first: &[f32], second: &[f32]) -> Vec<f32> {
    first.iter().zip(second).map(|(a, b)| a + b).collect()
}

pub fn scaled(signal: &[f32], gain: f32) -> Vec<f32> {
    signal.iter().map(|x| x * gain).collect()
}

pub fn at_level(signal: &[f32], dbfs: f32) -> Vec<f32> {
    scaled(signal, amplitude(dbfs - level_db(signal)))
}

pub fn interleave(channels: &[impl AsRef<[f32]>]) -> Vec<f32> {
    (0..channels[0].as_ref().len()).flat_map(|n| channels.iter().map(move |channel| channel.as_ref()[n])).collect()
}

/// One of the `channels` of an interleaved signal.
pub fn channel(interleaved: &[f32], index: usize, channels: usize) -> Vec<f32> {
    interleaved.iter().copied().skip(index).step_by(channels).collect()
}
