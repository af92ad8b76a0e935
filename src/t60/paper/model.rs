//! The paper's model of T60 over frequency, fitted to the upper bands (eqs. 19 to 22).

use arrayvec::ArrayVec;

use super::banks::FIRST_THIRD;
use crate::t60::estimate::{Band, THIRD_OCTAVES, centre_hz};

const ALPHA: f64 = 7.5;

/// Eq. 19: a Rayleigh curve over the band's `number`, on an offset.
fn curve(number: usize, scale: f64, offset_s: f64) -> f64 {
    let number = number as f64;
    number / (ALPHA * scale * scale) * (-0.5 * (number / (ALPHA * scale)).powi(2)).exp() + offset_s
}

/// Every band whose centre lies below half the `rate`, from the `upper` ones, which start at 2 kHz.
pub fn extrapolate(upper: &[Option<f64>], rate: u32) -> ArrayVec<Band, THIRD_OCTAVES> {
    let known = || upper.iter().zip(FIRST_THIRD..).filter_map(|(t60_s, number)| Some((number, (*t60_s)?)));
    if known().count() == 0 {
        return ArrayVec::new();
    }
    let offset_s = known().map(|(_, t60_s)| t60_s).sum::<f64>() / known().count() as f64;
    let error =
        |scale: f64| known().map(|(number, t60_s)| (curve(number, scale, offset_s) - t60_s).powi(2)).sum::<f64>();
    let fits = (1..=10).map(|step| 0.5 * f64::from(step)).map(|scale| (error(scale), scale));
    let (_, scale) = fits.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are ten scales");
    (1..=THIRD_OCTAVES)
        .map(|number| Band { centre_hz: centre_hz(number), t60_s: curve(number, scale, offset_s), interval_s: None })
        .take_while(|band| band.centre_hz < f64::from(rate) / 2.0)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flat_upper_bands_give_the_narrowest_hump() {
        let bands = extrapolate(&[Some(0.5); 7], 16_000);
        assert_eq!(bands.len(), 26);
        // Band 4 with b = 0.5: 4 / 1.875 × exp(-16 / 28.125) + 0.5.
        assert!(
            (bands[3].centre_hz - 50.119).abs() < 1e-3 && (bands[3].t60_s - 1.70779).abs() < 1e-4,
            "{:?}",
            bands[3]
        );
        assert!((bands[25].t60_s - 0.5).abs() < 1e-6);
    }

    #[test]
    fn falling_upper_bands_give_the_least_squares_scale() {
        // The squared errors for b = 0.5, 1 and 1.5 are 0.280, 0.230 and 0.372.
        let bands = extrapolate(&[0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3].map(Some), 48_000);
        assert_eq!(bands.len(), 30);
        assert!((bands[9].t60_s - (10.0 / 7.5 * (-100.0 / 112.5_f64).exp() + 0.6)).abs() < 1e-9);
        assert!(extrapolate(&[None; 7], 48_000).is_empty());
    }
}
