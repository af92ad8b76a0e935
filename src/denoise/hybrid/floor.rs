//! Maps the network's gains onto the range that `max-attenuation` leaves.

use super::inputs::depth;
use crate::denoise::HOP_S;
use crate::denoise::method::Request;

/// A sigmoid never reaches 0. Gains under this are taken for 0 at the deepest `max-attenuation`, and none at 20 dB.
const RESIDUE: f32 = 0.06;
/// With no voice to harm, the limit is this much higher.
const PAUSE_RESIDUE: f32 = 0.07;
/// It rises over this time, or half of it at the deepest, which spares the gaps between words.
const PAUSE_S: f32 = 2.0;

#[derive(Default)]
pub struct Floor {
    /// From 0 during a voice, to 1 once there has been none for [`PAUSE_S`].
    pause: f32,
}

impl Floor {
    /// Maps `gains` from 0 to 1 onto the range from the requested floor to 1, in a frame with this probability of `voice`.
    #[inline(always)]
    pub fn map(&mut self, gains: &mut [f32], request: Request, voice: f32) {
        self.pause = (self.pause + HOP_S / PAUSE_S).min(1.0 - voice);
        let (floor, depth) = (request.floor, depth(request.attenuation_db));
        let residue = RESIDUE * depth * depth + PAUSE_RESIDUE * (self.pause * (1.0 + depth)).min(1.0).powi(2);
        let scale = (1.0 - floor) / (1.0 - residue);
        gains.iter_mut().for_each(|gain| *gain = floor + scale * (*gain - residue).max(0.0));
    }
}
