//! What to do about a room.

use serde::Serialize;

use crate::report::{Band, OCTAVES_HZ, Report};
use crate::verdict::{GOOD_T60_S, QUIET_SNR_DB};

/// Under this DRR, the microphone hears more of the room than of the talker.
const FAR_DRR_DB: f64 = 0.0;
/// Over both of these, speech is clear wherever the microphone is.
const CLEAR_C50_DB: f64 = 10.0;
const CLEAR_STI: f64 = 0.75;
const MAX_CLIPPED_SHARE: f64 = 0.001;
/// Sabine's constant: T60 is this times the volume, over the area of absorption.
const SABINE_S_PER_M: f64 = 0.161;

#[derive(Serialize)]
pub struct Advice {
    pub code: &'static str,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub octaves_hz: Vec<f64>,
}

/// The `report` must have its comparisons with any targets.
pub fn advise(report: &Report, volume_m3: Option<f64>) -> Vec<Advice> {
    let plain = |code, text: &str| Advice { code, text: text.into(), octaves_hz: Vec::new() };
    let is_far = report.acoustics.is_some_and(|room| {
        room.drr_db.value < FAR_DRR_DB && (room.c50_db.value < CLEAR_C50_DB || room.sti.value < CLEAR_STI)
    });
    let is_noisy =
        report.reason.as_deref() == Some("too-noisy") || report.snr_db.is_some_and(|snr_db| snr_db < QUIET_SNR_DB);
    let closer = "Move the microphone closer: it hears more room than talker. Half the distance gains 6 dB of DRR.";
    let quieter = "Quieten the room: turn fans and machines down, and shut doors and windows.";
    let clips = "Turn the microphone's gain down: the sound clips, which also makes these figures less sure.";
    [
        is_far.then(|| plain("move-microphone", closer)),
        treatment(report, volume_m3),
        is_noisy.then(|| plain("reduce-noise", quieter)),
        (report.clipped_share > MAX_CLIPPED_SHARE).then(|| plain("lower-gain", clips)),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The T60 that an octave is over, if it is too long.
fn exceeded_s(report: &Report, octave: &Band) -> Option<f64> {
    if report.targets.is_empty() {
        // In a room that is good on the whole, one octave counts only if it is surely long.
        let is_long_room = report.acoustics?.t60_mid_s.value > GOOD_T60_S;
        let t60_s = if is_long_room { octave.t60_s.value } else { octave.t60_s.low };
        let is_judged = octave.frequency_hz < OCTAVES_HZ[OCTAVES_HZ.len() - 1];
        return (is_judged && t60_s > GOOD_T60_S).then_some(GOOD_T60_S);
    }
    let limits = report.targets.iter().flat_map(|target| &target.octaves).map(|octave| octave.limits);
    let strictest = limits.filter(|it| it.frequency_hz == octave.frequency_hz).map(|it| it.max_s).reduce(f64::min);
    strictest.filter(|&max_s| octave.t60_s.value > max_s)
}

fn treatment(report: &Report, volume_m3: Option<f64>) -> Option<Advice> {
    let long: Vec<_> = report.octaves.iter().filter_map(|it| Some((it, exceeded_s(report, it)?))).collect();
    let octaves_hz: Vec<f64> = long.iter().map(|(octave, _)| octave.frequency_hz).collect();
    let means = match (*octaves_hz.first()?, *octaves_hz.last()?) {
        (_, ..=250.0) => "bass traps or thick panels",
        (500.0.., _) => "panels, curtains or carpet",
        _ => "thick panels or an absorbing ceiling",
    };
    let names: Vec<_> = octaves_hz.iter().map(f64::to_string).collect();
    let mut text = format!("Treat the room at {} Hz, with {means}.", names.join(", "));
    if let Some(volume_m3) = volume_m3 {
        let lacking = long.iter().map(|(octave, max_s)| 1.0 / max_s - 1.0 / octave.t60_s.value).fold(0.0, f64::max);
        text += &format!(" It lacks about {} m² of absorption.", (SABINE_S_PER_M * volume_m3 * lacking).ceil());
    }
    Some(Advice { code: "treat-room", text, octaves_hz })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Acoustics, Figure};
    use crate::targets::{Use, targets};

    fn room(octaves_s: [f64; 7], drr_db: f64, c50_db: f64) -> Report {
        let figure = |value: f64| Figure { value, low: value - 0.1, high: value + 0.1 };
        let (t60_s, [drr_db, c50_db, sti]) = (figure(octaves_s[2]), [drr_db, c50_db, 0.8].map(figure));
        let band = |(frequency_hz, t60_s)| Band { frequency_hz, t60_s: figure(t60_s) };
        Report {
            acoustics: Some(Acoustics { t60_s, t60_mid_s: t60_s, c50_db, drr_db, sti }),
            octaves: OCTAVES_HZ.into_iter().zip(octaves_s).map(band).collect(),
            snr_db: Some(30.0),
            ..Report::default()
        }
    }

    fn codes(report: &Report) -> Vec<&'static str> {
        advise(report, None).iter().map(|advice| advice.code).collect()
    }

    #[test]
    fn each_fault_gets_its_own_remedy() {
        assert!(codes(&room([0.3; 7], -3.0, 15.0)).is_empty());
        assert_eq!(codes(&room([0.5; 7], -6.0, 5.0)), ["move-microphone"]);
        assert_eq!(codes(&room([1.0; 7], 8.0, 12.0)), ["treat-room"]);
        assert_eq!(codes(&Report { snr_db: Some(12.0), ..room([0.3; 7], 5.0, 15.0) }), ["reduce-noise"]);
        assert_eq!(codes(&Report { clipped_share: 0.01, ..Report::default() }), ["lower-gain"]);
    }

    #[test]
    fn treatment_names_the_long_octaves_and_the_absorption() {
        let mut report = room([1.0, 0.65, 0.5, 0.5, 0.5, 0.5, 0.5], 5.0, 12.0);
        assert_eq!(advise(&report, None)[0].text, "Treat the room at 125 Hz, with bass traps or thick panels.");
        report.targets = vec![targets(Use::Meeting, 100.0).unwrap()[0].compare(&report)];
        // At 125 Hz, 16.1 m² must become 23.6 m².
        let advice = &advise(&report, Some(100.0))[0];
        assert!(advice.octaves_hz == [125.0, 250.0] && advice.text.contains("about 8 m²"), "{}", advice.text);
    }
}
