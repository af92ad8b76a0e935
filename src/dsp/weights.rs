//! Reads the safetensors files that `tools/training/layers.py` writes.
//!
//! A layer is three tensors: `NAME.weights` (`i8`, input by output), and `NAME.scale` and `NAME.bias`
//! (`f32`, for each output). The files are embedded, so one that does not fit the code is a bug, and
//! panics with the cause.

use safetensors::{Dtype, SafeTensors};

use super::layers::{Gates, Layer};
use super::simd::Aligned;

pub struct Weights<'a>(SafeTensors<'a>);

impl<'a> Weights<'a> {
    /// Opens a file, which must have been trained on this version of its features.
    pub fn new(file: &'a [u8], features: u32) -> Self {
        let (_, header) = SafeTensors::read_metadata(file).expect("the weights are a safetensors file");
        let trained_on = header.metadata().as_ref().and_then(|metadata| metadata.get("features")?.parse().ok());
        assert_eq!(trained_on, Some(features), "the weights are for another version of the features");
        Self(SafeTensors::deserialize(file).expect("the header was read"))
    }

    pub fn floats<const N: usize>(&self, name: &str) -> Aligned<N> {
        let (floats, _) = self.tensor(name, Dtype::F32, &[N]).as_chunks();
        Aligned(std::array::from_fn(|n| f32::from_le_bytes(floats[n])))
    }

    pub fn dense<L: Layer<IN, OUT>, const IN: usize, const OUT: usize>(&self, name: &str) -> L {
        let weights = self.tensor(&format!("{name}.weights"), Dtype::I8, &[IN, OUT]);
        let (scale, bias) = (self.floats(&format!("{name}.scale")), self.floats(&format!("{name}.bias")));
        L::new(|input, output| weights[input * OUT + output] as i8, scale, bias)
    }

    pub fn gru<I, R, const IN: usize, const N: usize, const GATES: usize>(&self, name: &str) -> Gates<I, R>
    where
        I: Layer<IN, GATES>,
        R: Layer<N, GATES>,
    {
        Gates { input: self.dense(&format!("{name}_input")), recurrent: self.dense(&format!("{name}_recurrent")) }
    }

    fn tensor(&self, name: &str, kind: Dtype, shape: &[usize]) -> &'a [u8] {
        let tensor = self.0.tensor(name).unwrap_or_else(|_| panic!("the weights have no {name}"));
        assert_eq!((tensor.dtype(), tensor.shape()), (kind, shape), "{name} is for another network");
        tensor.data()
    }
}

/// Holds a forward pass to the trainer's, which wrote its outputs for the same inputs into the file.
#[cfg(test)]
pub(crate) mod probe {
    use super::*;

    /// One `row` of the inputs of `probe` in `tools/training/layers.py`.
    pub fn inputs<const N: usize>(row: usize) -> Aligned<N> {
        Aligned(std::array::from_fn(|n| ((row * N + n).pow(2) % 1009) as f32 / 252.0 - 2.0))
    }

    /// The tolerance is for rounding the activations to 16 bits, which the trainer does not do.
    pub fn assert_matches(outputs: &[f32], weights: &Weights) {
        let (recorded, _) = weights.tensor("probe", Dtype::F32, &[outputs.len()]).as_chunks();
        for (index, (output, &recorded)) in outputs.iter().zip(recorded).enumerate() {
            let recorded = f32::from_le_bytes(recorded);
            assert!((output - recorded).abs() < 0.01, "output {index} is {output}, the trainer's {recorded}");
        }
    }
}
