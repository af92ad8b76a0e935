//! The time of each stage for one frame, on speech in a noisy room.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use gstspeechacoustics::train::denoise::*;
use gstspeechacoustics::train::dsp::*;
use gstspeechacoustics::train::simd::*;
use gstspeechacoustics::train::t60::features::FeatureExtractor;
use gstspeechacoustics::train::t60::learned::inputs::Inputs;
use gstspeechacoustics::train::t60::learned::network::{DecayNetwork, EVIDENCE};
use gstspeechacoustics::train::t60::paper::banks::Bank;
use gstspeechacoustics::train::t60::paper::decay::{DecayDetector, SHIFT};
use gstspeechacoustics::train::t60::paper::front_end::FrontEnd;
use testkit::signals::speech_in_room;

/// Times `$body` on each of `$inputs` in turn, with the best instruction set as `$simd`.
macro_rules! stage {
    ($criterion:expr, $name:expr, $inputs:expr, |$simd:ident, $input:pat_param| $body:expr) => {
        let (mut inputs, level) = ($inputs.iter().cycle(), Level::new());
        $criterion.bench_function($name, |bencher| {
            bencher.iter(|| {
                let $input = inputs.next().unwrap();
                dispatch!(level, $simd => _ = black_box($body));
            });
        });
    };
}

fn signal(rate: u32) -> Vec<f32> {
    speech_in_room(rate, 2.0, 0.5, 10.0)
}

/// The signal as full frames.
fn framers(rate: u32, hop: usize) -> Vec<Framer<f32>> {
    let frame = |samples: &[f32]| {
        let mut framer = Framer::new(hop, 1);
        framer.fill(hop, |_, to| to.copy_from_slice(&samples[..hop]));
        framer.advance();
        framer.fill(hop, |_, to| to.copy_from_slice(&samples[hop..]));
        framer
    };
    signal(rate).windows(2 * hop).step_by(hop).map(frame).collect()
}

fn transforms(criterion: &mut Criterion) {
    for rate in [16_000, 44_100, 48_000] {
        let (hop, signal) = (rate as usize / 100, signal(rate));
        let frames: Vec<&[f32]> = signal.windows(2 * hop).step_by(hop).collect();
        let mut stft = Stft::new(hop, Window::Sine);
        let mut spectrum = stft.new_spectrum();
        stage!(criterion, &format!("analysis/{rate}"), frames, |simd, frame| stft.analyze(simd, frame, &mut spectrum));
        let methods: [(_, Box<dyn Enhancer>); 2] =
            [("hybrid", Box::new(Hybrid::new(hop, 1))), ("lsf", Box::new(Wiener::new(hop)))];
        for (name, mut method) in methods {
            let mut stft = Stft::new(hop, method.windows().analysis);
            let (synthesis, mut work) = (Synthesis::new(method.windows(), hop), [stft.new_spectrum()]);
            stage!(criterion, &format!("whole frame/{name}/{rate}"), frames, |simd, frame| {
                stft.analyze(simd, frame, &mut work[0]);
                method.process(simd.level(), &mut stft, &mut work, Request::new(20.0, 1.0, false));
                synthesis.invert(&mut stft, &mut work[0], 0.1)
            });
        }
    }
}

fn denoiser(criterion: &mut Criterion) {
    let (level, mut stft) = (Level::new(), Stft::new(MAX_BINS, Window::Sine));
    let mut spectrum = [stft.new_spectrum()];
    let analyzed = |frame: &[f32]| {
        let mut power = Aligned::<MAX_BINS>::default();
        dispatch!(level, simd => stft.analyze(simd, frame, &mut spectrum[0]));
        dispatch!(level, simd => stft.power(simd, &spectrum, &mut *power));
        (spectrum.clone(), power)
    };
    let frames: Vec<_> = signal(16_000).windows(2 * MAX_BINS).step_by(MAX_BINS).map(analyzed).collect();
    let powers: Vec<_> = frames.iter().map(|(_, power)| power.clone()).collect();
    let mut gains = Aligned::default();

    let mut tracker = NoiseTracker::new(MAX_BINS, 0.01);
    stage!(criterion, "noise tracker", powers, |simd, power| tracker.update(simd, &**power));
    let (analyzer, finder) = (LpcAnalyzer::new(MAX_BINS, MAX_ORDER), LsfFinder::new(MAX_BINS, MAX_ORDER));
    stage!(criterion, "LPC", powers, |simd, power| analyzer.analyze(simd, power));
    let models: Vec<_> = powers.iter().map(|power| dispatch!(level, simd => analyzer.analyze(simd, power))).collect();
    let mut lsfs = finder.flat();
    stage!(criterion, "LSF roots", models, |simd, model| finder.find(simd, model, &mut lsfs));

    let (mut inputs, request) = (inputs::Inputs::new(1), Request::new(20.0, 1.0, false));
    stage!(criterion, "hybrid inputs, from spectra", frames, |simd, (spectra, power)| inputs
        .update(simd, spectra, power, request));
    let heard = |(spectra, power): &([Spectrum; 1], Aligned<MAX_BINS>)| {
        let (values, cues) = dispatch!(level, simd => inputs.update(simd, spectra, power, request));
        (Aligned(*values), cues.map(Aligned::clone))
    };
    let (heard, mut network): (Vec<_>, _) = (frames[..8].iter().map(heard).collect(), network::GainNetwork::default());
    stage!(criterion, "gain network", heard, |simd, (values, cues)| network.step(
        simd,
        values,
        cues.each_ref(),
        &mut gains
    ));
}

fn analyzer(criterion: &mut Criterion) {
    let (mut extractor, frames) = (FeatureExtractor::new(16_000, 1).0, framers(16_000, 320));
    stage!(criterion, "T60 features, from samples", frames, |simd, frame| extractor.update(simd, frame));
    let mut inputs = Inputs::default();
    let heard = |frame| dispatch!(Level::new(), simd => extractor.update(simd, frame).is_some().then(|| inputs.update(simd, &extractor)));
    let heard: Vec<_> = frames.iter().filter_map(heard).collect();
    stage!(criterion, "T60 pulses and tails", [()], |simd, ()| inputs.update(simd, &extractor));
    let (mut network, mut evidence) = (DecayNetwork::default(), [1.0; EVIDENCE]);
    stage!(criterion, "decay network/listen", heard, |simd, values| network.listen(simd, values));
    stage!(criterion, "decay network/conclude", [100.0], |simd, &frames| network.conclude(simd, &evidence, frames));
    stage!(criterion, "decay network/gather", [()], |simd, ()| network.gather(simd, &mut evidence));

    for (rate, hop) in [(16_000, 320), (48_000, 960)] {
        let (mut front_end, frames) = (FrontEnd::new(hop, 1, 0.2), framers(rate, hop));
        stage!(criterion, &format!("paper front end/{rate}"), frames, |simd, frame| {
            front_end.push(frame);
            std::iter::from_fn(|| front_end.pull(simd).map(drop)).count()
        });
    }
    let signal = signal(16_000);
    let blocks = signal.as_chunks::<SHIFT>().0;
    for (name, mut bank) in [
        ("fullband", Bank::Fullband),
        ("DCT-IV", Bank::dct(8000.0, 1)),
        ("third-octave", Bank::third_octave(8000.0, 1)),
    ] {
        let mut decays = DecayDetector::default();
        stage!(criterion, &format!("bank and decays/{name}"), blocks, |simd, block| {
            let mut bands = [splat(simd, 0.0); SHIFT];
            bank.filter(simd, 0, block, &mut bands);
            decays.add(simd, &bands);
            decays.advance(simd, SHIFT)
        });
    }
}

criterion_group!(stages, transforms, denoiser, analyzer);
criterion_main!(stages);
