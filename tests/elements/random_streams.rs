//! Seeded random sequences of buffers and events, checked against the stream contract.

use gst::BufferFlags;
use gst_audio::AudioInfo;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use testkit::buffers::{self, FORMATS, LAYOUTS, time};
use testkit::signals::noisy_speech;

use crate::support::*;

#[derive(Clone, Debug)]
enum Step {
    Sound(usize),
    Faulty(usize),
    GapBuffer(usize),
    Loss(usize),
    Gap(usize),
    Segment,
    Seek(usize),
    NewStream,
    Caps(Box<AudioInfo>),
}

fn any_info() -> impl Strategy<Value = AudioInfo> {
    let rate = prop_oneof![select(&[8_000, 11_025, 44_100, 48_000][..]), 8_000..=192_000_u32];
    (select(&FORMATS[..]), select(&LAYOUTS[..]), rate, 1..4_usize).prop_map(|(format, layout, rate, channels)| {
        init();
        buffers::info(format, layout, rate, channels)
    })
}

fn any_step() -> impl Strategy<Value = Step> {
    let len = || prop_oneof![0..3_usize, 0..400_usize, 0..5000_usize];
    prop_oneof![
        12 => len().prop_map(Step::Sound),
        1 => len().prop_map(Step::Faulty),
        2 => len().prop_map(Step::GapBuffer),
        1 => (400..5000_usize).prop_map(Step::Loss),
        1 => len().prop_map(Step::Gap),
        1 => Just(Step::Segment),
        1 => len().prop_map(Step::Seek),
        1 => Just(Step::NewStream),
        1 => any_info().prop_map(|info| Step::Caps(info.into())),
    ]
}

/// The samples that have gone in and not yet come out: each one's time, and its first channel.
#[derive(Default)]
struct Owed(std::collections::VecDeque<(gst::ClockTime, f32)>);

impl Owed {
    fn push(&mut self, rig: &mut Rig, mono: &[f32], flags: BufferFlags) {
        let (info, start) = (rig.info.clone(), rig.position);
        rig.push_with(&testkit::signals::interleave(&vec![mono; info.channels() as usize]), |buffer| {
            buffer.set_flags(flags);
            let stored = buffers::unpack(&info, buffer).into_iter().step_by(info.channels() as usize);
            self.0.extend(stored.enumerate().map(|(n, x)| (time(start + n, info.rate()), x)));
        });
    }

    /// Takes what has come out in the format `info`, and returns the number of buffers.
    fn settle(&mut self, rig: &mut Rig, info: &AudioInfo, is_exact: bool) -> usize {
        let buffers = rig.buffers();
        for buffer in &buffers {
            let samples = buffers::unpack(info, buffer);
            assert!(!buffer.flags().contains(BufferFlags::GAP) || samples.iter().all(|&x| x == 0.0));
            for (n, &x) in samples.iter().step_by(info.channels() as usize).enumerate() {
                let (due, input) = self.0.pop_front().expect("no more comes out than went in");
                assert!((buffer.pts().unwrap() + time(n, info.rate())).absdiff(due).nseconds() <= 3);
                assert!(if is_exact { x.to_bits() == input.to_bits() } else { x.abs() <= 2.0 });
            }
        }
        assert!(time(self.0.len(), info.rate()).mseconds() < 20);
        buffers.len()
    }
}

fn check(description: &str, info: &AudioInfo, steps: &[Step]) {
    let is_exact = description.starts_with("t60") || description.contains("max-attenuation=0");
    let (mut rig, mut owed) =
        (Rig::new(&format!("{description} post-messages=true interval=30000000"), info), Owed::default());
    let mut sound = noisy_speech(RATE, 2.0, 10.0).into_iter().cycle();
    let mut after_loss = false;
    for step in steps {
        let info = rig.info.clone();
        let flags = if after_loss { BufferFlags::DISCONT } else { BufferFlags::empty() };
        match *step {
            Step::Sound(len) => owed.push(&mut rig, &sound.by_ref().take(len).collect::<Vec<_>>(), flags),
            Step::Faulty(len) => {
                owed.push(&mut rig, &[f32::NAN, 1e30, 0.1, f32::NEG_INFINITY].repeat(len / 4 + 1)[..len], flags)
            }
            Step::GapBuffer(len) => owed.push(&mut rig, &vec![0.0; len], flags | BufferFlags::GAP),
            Step::Loss(len) => (rig.position, after_loss) = (rig.position + len, true),
            Step::Gap(len) => _ = rig.gap(len),
            Step::Segment => _ = rig.segment(),
            Step::Seek(position) => {
                owed.0.clear();
                rig.seek(position);
            }
            Step::NewStream => _ = rig.event(gst::event::StreamStart::new("next")).segment(),
            Step::Caps(ref info) => _ = rig.change_caps(info),
        }
        let count = owed.settle(&mut rig, &info, is_exact);
        assert!(count <= 1 + usize::from(after_loss));
        match step {
            Step::Sound(len) | Step::Faulty(len) | Step::GapBuffer(len) => after_loss &= *len == 0,
            Step::Gap(_) | Step::Segment | Step::NewStream => assert!(owed.0.is_empty()),
            _ => assert!(rig.info == info || owed.0.is_empty()),
        }
    }
    let info = rig.end().info.clone();
    owed.settle(&mut rig, &info, is_exact);
    assert!(owed.0.is_empty());
    let messages = rig.messages();
    assert!(!messages.is_empty() || !description.starts_with("t60"), "the final message is missing");
    for message in messages {
        assert!(message.iter().filter_map(|(_, value)| value.get::<f64>().ok()).all(f64::is_finite), "{message}");
    }
}

fn seeded() -> Config {
    Config { cases: 150, rng_seed: RngSeed::Fixed(60), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_contract_holds(info in any_info(), steps in prop::collection::vec(any_step(), 0..40)) {
        let bypassed = denoisers().into_iter().map(|description| description + " max-attenuation=0");
        all_elements().into_iter().chain(bypassed).for_each(|description| check(&description, &info, &steps));
    }
}
