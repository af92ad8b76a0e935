//! Finds sound decays (eqs. 11 to 13) and their most likely reverberation time (eq. 10).
//!
//! A sub-frame is four frame shifts long, 548 samples for the paper's 547. Every sum over a frame is
//! then made of sums over blocks of one shift, and each sample is looked at only once.

use once_cell::sync::Lazy;

use super::RATE_HZ;
use crate::dsp::simd::*;

/// Table 1: the frame shift `M_Δ` and the sub-frames `L` of a frame.
pub const SHIFT: usize = 137;
const SUB_FRAMES: usize = 9;
const SUB_FRAME_BLOCKS: usize = 4;
const BLOCKS: usize = SUB_FRAMES * SUB_FRAME_BLOCKS;
/// One more than the paper's `l_min`, which lets steady noise through by chance.
const MIN_SUB_FRAMES: usize = 4;
/// A decay must start this far (10 dB) above the band's floor, and stops counting within 3 dB of it.
const MIN_START_OVER_FLOOR: f32 = 10.0;
const MIN_OVER_FLOOR: f32 = 2.0;
/// The floor follows the quietest sub-frames, and creeps up by 2 dB a second.
const FLOOR_RISE: f32 = 1.004;

/// The paper's candidates from 0.2 to 1.1 s, and one more at each end to catch decays beyond them.
pub const CANDIDATES: usize = 12;

pub fn candidate_s(index: usize) -> f32 {
    0.1 * (index + 1) as f32
}

/// `-ln a` (eqs. 7 and 9).
fn decay_per_sample(index: usize) -> f32 {
    3.0 * std::f32::consts::LN_10 / (candidate_s(index) * RATE_HZ)
}

/// `a^(-2i)` for each candidate: for the samples of a block, and for the starts of a frame's blocks.
struct Growth {
    samples: [[f32; CANDIDATES]; SHIFT],
    blocks: [[f32; CANDIDATES]; BLOCKS],
}

static GROWTH: Lazy<Growth> = Lazy::new(|| {
    let at = |sample: usize| std::array::from_fn(|index| (2.0 * decay_per_sample(index) * sample as f32).exp());
    Growth { samples: std::array::from_fn(at), blocks: std::array::from_fn(|block| at(block * SHIFT)) }
});

type Lanes = Aligned<LANES>;

/// Sums over one shift of all channels.
#[derive(Clone, Default)]
struct Block {
    energy: Lanes,
    max: Lanes,
    min: Lanes,
    /// `Σ a^(-2i) d²(i)`.
    undecayed: [Lanes; CANDIDATES],
}

/// What one frame says of each band.
pub struct Frame {
    /// The energy that the frame adds.
    pub energy: [f32; LANES],
    /// The most likely candidate, if the frame starts with a decay within the paper's range.
    pub candidates: [Option<u8>; LANES],
}

pub struct DecayDetector {
    growth: &'static Growth,
    /// A ring, in which `count` points at the block being filled.
    blocks: Vec<Block>,
    count: usize,
    filled: usize,
    floor: Lanes,
}

impl Default for DecayDetector {
    fn default() -> Self {
        Self { growth: &GROWTH, blocks: vec![Block::default(); BLOCKS], count: 0, filled: 0, floor: Lanes::default() }
    }
}

impl DecayDetector {
    /// Starts afresh, so that no frame spans a join.
    pub fn interrupt(&mut self) {
        (self.count, self.filled, self.blocks[0]) = Default::default();
    }

    /// Samples until the block is full.
    pub fn room(&self) -> usize {
        SHIFT - self.filled
    }

    /// Adds one channel's `samples`, for which there must be room.
    #[simd]
    pub fn add<S: Simd>(&mut self, simd: S, samples: &[V<S>]) {
        let block = &mut self.blocks[self.count % BLOCKS];
        let (mut energy, mut max, mut min) =
            (load(simd, &*block.energy, 0), load(simd, &*block.max, 0), load(simd, &*block.min, 0));
        let mut undecayed = [splat(simd, 0.0); CANDIDATES];
        for (&x, growth) in samples.iter().zip(&self.growth.samples[self.filled..]) {
            (energy, max, min) = (x.mul_add(x, energy), max.max(x), min.min(x));
            for (sum, &growth) in undecayed.iter_mut().zip(growth) {
                *sum = (x * x).mul_add(growth, *sum);
            }
        }
        (block.energy.0, block.max.0, block.min.0) = (energy.to_array(), max.to_array(), min.to_array());
        for (total, sum) in block.undecayed.iter_mut().zip(undecayed) {
            store(load(simd, &**total, 0) + sum, &mut **total, 0);
        }
    }

    /// Moves on by the `len` samples that every channel has added. Gives a frame at each full block.
    #[simd]
    pub fn advance<S: Simd>(&mut self, simd: S, len: usize) -> Option<Frame> {
        self.filled += len;
        if self.filled < SHIFT {
            return None;
        }
        let energy = self.blocks[self.count % BLOCKS].energy.0;
        (self.count, self.filled) = (self.count + 1, 0);
        let frame = (self.count >= BLOCKS).then(|| {
            let lengths = self.preselect(simd);
            Frame { energy, candidates: self.most_likely(simd, lengths) }
        });
        self.blocks[self.count % BLOCKS] = Block::default();
        frame
    }

    #[inline(always)]
    fn block(&self, index: usize) -> &Block {
        &self.blocks[(self.count + index) % BLOCKS]
    }

    /// The energy, maximum and minimum of a sub-frame.
    #[inline(always)]
    fn sub_frame<S: Simd>(&self, simd: S, index: usize) -> [V<S>; 3] {
        let [mut energy, mut max, mut min] = [splat(simd, 0.0); 3];
        for block in (0..SUB_FRAME_BLOCKS).map(|block| self.block(index * SUB_FRAME_BLOCKS + block)) {
            energy += load(simd, &*block.energy, 0);
            (max, min) = (max.max(load(simd, &*block.max, 0)), min.min(load(simd, &*block.min, 0)));
        }
        [energy, max, min]
    }

    /// For each band, the sub-frames of the decay that the frame starts with, or 0 (eq. 13).
    #[inline(always)]
    fn preselect<S: Simd>(&mut self, simd: S) -> V<S> {
        let newest = self.sub_frame(simd, SUB_FRAMES - 1)[0].max(1e-30);
        let floor = if self.count == BLOCKS { newest } else { newest.min(load(simd, &*self.floor, 0) * FLOOR_RISE) };
        store(floor, &mut *self.floor, 0);

        let mut last = self.sub_frame(simd, 0);
        let mut is_falling = last[0].simd_gt(floor * MIN_START_OVER_FLOOR);
        let mut lengths = splat(simd, 0.0);
        for index in 1..SUB_FRAMES {
            let next = self.sub_frame(simd, index);
            is_falling &= last[0].simd_gt(next[0]) & last[1].simd_gt(next[1]) & last[2].simd_lt(next[2]);
            is_falling &= last[0].simd_gt(floor * MIN_OVER_FLOOR);
            if index + 1 >= MIN_SUB_FRAMES {
                lengths = is_falling.select(splat(simd, (index + 1) as f32), lengths);
            }
            last = next;
        }
        lengths
    }

    /// Eq. 10, over the first `lengths` sub-frames of each band. The very first is left out, since it
    /// often still holds the talker's own sound.
    #[inline(always)]
    fn most_likely<S: Simd>(&self, simd: S, lengths: V<S>) -> [Option<u8>; LANES] {
        let blocks = lengths * SUB_FRAME_BLOCKS as f32;
        let longest = blocks.reduce_max() as usize;
        if longest == 0 {
            return [None; LANES];
        }
        let (mut best, mut lowest) = (splat(simd, 0.0), splat(simd, f32::MAX));
        for index in 0..CANDIDATES {
            let mut sum = splat(simd, 1e-30);
            for block in SUB_FRAME_BLOCKS..longest {
                let grown =
                    load(simd, &*self.block(block).undecayed[index], 0).mul_add(self.growth.blocks[block][index], sum);
                sum = blocks.simd_gt(block as f32).select(grown, sum);
            }
            // The part of the log-likelihood that depends on `a`, over -N/2.
            let cost = (blocks + SUB_FRAME_BLOCKS as f32)
                .mul_add(SHIFT as f32, -1.0)
                .mul_add(-decay_per_sample(index), ln(sum));
            best = cost.simd_lt(lowest).select(splat(simd, index as f32), best);
            lowest = lowest.min(cost);
        }
        std::array::from_fn(|lane| {
            Some(best[lane] as u8).filter(|&index| lengths[lane] > 0.0 && (1..CANDIDATES as u8 - 1).contains(&index))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often each lane chose each candidate, for Gaussian noise under `envelope(lane, second)`.
    fn votes(envelope: impl Fn(usize, f32) -> f32) -> [[u32; CANDIDATES]; LANES] {
        let (mut detector, mut random) = (DecayDetector::default(), fastrand::Rng::with_seed(4));
        let mut votes = [[0; CANDIDATES]; LANES];
        for sample in 0..96_000 {
            let x: [f32; LANES] = std::array::from_fn(|lane| {
                envelope(lane, sample as f32 / RATE_HZ) * ((0..6).map(|_| random.f32()).sum::<f32>() - 3.0)
            });
            let frame = dispatch!(Level::new(), simd => {
                detector.add(simd, &[load(simd, &x, 0)]);
                detector.advance(simd, 1)
            });
            for (votes, candidate) in votes.iter_mut().zip(frame.map_or([None; LANES], |frame| frame.candidates)) {
                candidate.into_iter().for_each(|index| votes[usize::from(index)] += 1);
            }
        }
        votes
    }

    #[test]
    fn finds_the_true_time_of_exponential_decays_and_drops_those_out_of_range() {
        let votes = votes(|lane, second| 10_f32.powf(-3.0 * (second % 0.8) / candidate_s(lane)).max(1e-9));
        for (lane, votes) in votes.iter().enumerate().take(11).skip(1) {
            assert!(votes[lane] > 20 && votes.iter().all(|&other| other <= votes[lane]), "lane {lane}: {votes:?}");
        }
        assert!(votes[15].iter().sum::<u32>() < 10, "{:?}", votes[15]);
    }

    #[test]
    fn steady_noise_holds_no_decay() {
        assert_eq!(votes(|_, _| 0.1), [[0; CANDIDATES]; LANES]);
    }
}
