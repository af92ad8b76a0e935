//! The recurrence of a GRU and its gradient, for `tools/training/layers.py`.
//!
//! XLA spends five times as long on these small steps, which would be half of all training time.
//! Arrays are shaped (time, stream, value), with a whole number of pairs of vectors of cells.

use gstspeechacoustics::train::simd::*;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type Array = PyBuffer<f32>;

fn input(array: &Array) -> PyResult<&[f32]> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("an array is not contiguous"));
    }
    // SAFETY: the buffer holds this many aligned floats in a row, for as long as it is borrowed.
    Ok(unsafe { std::slice::from_raw_parts(array.buf_ptr().cast(), array.item_count()) })
}

fn output(array: &mut Array) -> PyResult<&mut [f32]> {
    let len = input(array)?.len();
    // SAFETY: as above, and XLA gives each result memory of its own.
    Ok(unsafe { std::slice::from_raw_parts_mut(array.buf_ptr().cast(), len) })
}

/// Adds `rows` times `weights`, which has `width` columns, to `sums`.
#[inline(always)]
fn add_product<S: Simd>(simd: S, rows: &[f32], weights: &[f32], width: usize, sums: &mut [f32]) {
    // As many sums as the registers hold.
    if S::f32s::LEN == LANES {
        add_tiles::<S, 8, 2>(simd, rows, weights, width, sums);
    } else {
        add_tiles::<S, 4, 1>(simd, rows, weights, width, sums);
    }
}

/// `ROWS` streams share each load of `VECTORS` of the weights.
#[inline(always)]
fn add_tiles<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    rows: &[f32],
    weights: &[f32],
    width: usize,
    sums: &mut [f32],
) {
    let depth = weights.len() / width;
    for (rows, sums) in rows.chunks(ROWS * depth).zip(sums.chunks_mut(ROWS * width)) {
        // A last, short group repeats its first row.
        let rows: [&[f32]; ROWS] = std::array::from_fn(|n| &rows[n * depth % rows.len()..][..depth]);
        for at in (0..width).step_by(VECTORS * LANES) {
            let mut tiles = [[splat(simd, 0.0); VECTORS]; ROWS];
            for (k, weights) in (0..depth).zip(weights.chunks_exact(width)) {
                for (vector, place) in vectors(VECTORS * LANES).enumerate() {
                    let weights = load(simd, weights, at + place);
                    for n in 0..ROWS {
                        tiles[n][vector] = weights.mul_add(rows[n][k], tiles[n][vector]);
                    }
                }
            }
            for (tile, sums) in tiles.into_iter().zip(sums.chunks_exact_mut(width)) {
                for (sum, place) in tile.into_iter().zip(vectors(VECTORS * LANES)) {
                    store(load(simd, sums, at + place) + sum, sums, at + place);
                }
            }
        }
    }
}

/// The reset gate, the keep gate and the candidate of the cells from `at` on.
#[inline(always)]
fn gates<S: Simd>(simd: S, driven: &[f32], fed_back: &[f32], at: usize) -> [V<S>; 3] {
    let cells = driven.len() / 3;
    let reset = sigmoid(load(simd, driven, at) + load(simd, fed_back, at));
    let keep = sigmoid(load(simd, driven, cells + at) + load(simd, fed_back, cells + at));
    [reset, keep, tanh(reset.mul_add(load(simd, fed_back, 2 * cells + at), load(simd, driven, 2 * cells + at)))]
}

/// From the weights, bias, driven gates and start, finds the states, and what each fed back.
#[pyfunction]
fn forward(python: Python, mut results: [Array; 2], arguments: [Array; 4]) -> PyResult<()> {
    let ([states, fed_back], [weights, bias, driven, start]) =
        (results.each_mut().map(output), arguments.each_ref().map(input));
    let (states, fed_back, weights, bias, driven, mut before) = (states?, fed_back?, weights?, bias?, driven?, start?);
    let (width, cells, size) = (bias.len(), bias.len() / 3, before.len());
    let steps =
        states.chunks_exact_mut(size).zip(fed_back.chunks_exact_mut(3 * size)).zip(driven.chunks_exact(3 * size));
    python.detach(|| {
        dispatch!(Level::new(), simd => for ((states, fed_back), driven) in steps {
            fed_back.chunks_exact_mut(width).for_each(|row| row.copy_from_slice(bias));
            add_product(simd, before, weights, width, fed_back);
            for (row, (driven, fed_back)) in driven.chunks_exact(width).zip(fed_back.chunks_exact(width)).enumerate() {
                for at in vectors(cells) {
                    let [_, keep, candidate] = gates(simd, driven, fed_back, at);
                    store(lerp(candidate, load(simd, before, row * cells + at), keep), states, row * cells + at);
                }
            }
            before = states;
        })
    });
    Ok(())
}

/// From the transposed weights, the driven and fed-back gates, the states before each step and the
/// slopes of those after it, finds the slopes of the driven and the fed-back gates and of the start.
#[pyfunction]
fn backward(python: Python, mut results: [Array; 3], arguments: [Array; 5]) -> PyResult<()> {
    let cells = *results[2].shape().last().unwrap_or(&0);
    let [to_driven, to_fed_back, carried] = results.each_mut().map(output);
    let [transposed, driven, fed_back, before, slopes] = arguments.each_ref().map(input);
    let (to_driven, to_fed_back, carried) = (to_driven?, to_fed_back?, carried?);
    let (transposed, driven, fed_back, before, slopes) = (transposed?, driven?, fed_back?, before?, slopes?);
    let (width, size) = (3 * cells, carried.len());
    carried.fill(0.0);
    python.detach(|| {
        dispatch!(Level::new(), simd => for step in (0..slopes.len() / size).rev() {
            for first in (0..size).step_by(cells) {
                let place = step * size + first;
                let (driven, fed_back) = (&driven[3 * place..][..width], &fed_back[3 * place..][..width]);
                for at in vectors(cells) {
                    let ([reset, keep, candidate], one) = (gates(simd, driven, fed_back, at), splat(simd, 1.0));
                    let slope = load(simd, slopes, place + at) + load(simd, carried, first + at);
                    let new = slope * (one - keep) * (one - candidate * candidate);
                    let to_reset = new * load(simd, fed_back, 2 * cells + at) * reset * (one - reset);
                    let to_keep = slope * (load(simd, before, place + at) - candidate) * keep * (one - keep);
                    for (to, to_new) in [(&mut *to_driven, new), (&mut *to_fed_back, new * reset)] {
                        store(to_reset, to, 3 * place + at);
                        store(to_keep, to, 3 * place + cells + at);
                        store(to_new, to, 3 * place + 2 * cells + at);
                    }
                    store(slope * keep, carried, first + at);
                }
            }
            add_product(simd, &to_fed_back[3 * step * size..][..3 * size], transposed, cells, carried);
        })
    });
    Ok(())
}

#[pymodule]
pub fn gru(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(forward, module)?)?;
    module.add_function(wrap_pyfunction!(backward, module)?)
}
