//! The reverberation times that DIN 18041 and ANSI S12.60 ask for. docs/room-report.md names the sources.

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::report::{Figure, Report};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Use {
    /// Meetings and calls: DIN 18041 A3
    Meeting,
    /// Teaching: DIN 18041 A3 and ANSI S12.60
    Classroom,
    /// Meetings or teaching with people who hear poorly or are not native speakers: DIN 18041 A4
    Inclusive,
    /// One talker before an audience: DIN 18041 A2
    Lecture,
    /// Music: DIN 18041 A1
    Music,
    /// Sports and swimming halls: DIN 18041 A5
    Sport,
}

/// Each octave's least and greatest T60, as shares of the target of DIN 18041.
const DIN_TOLERANCE: [(f64, f64, f64); 6] = [
    (125.0, 0.65, 1.45),
    (250.0, 0.8, 1.2),
    (500.0, 0.8, 1.2),
    (1000.0, 0.8, 1.2),
    (2000.0, 0.8, 1.2),
    (4000.0, 0.65, 1.2),
];

#[derive(Clone, Copy, Serialize)]
pub struct Limits {
    pub frequency_hz: f64,
    /// 0 where only a longest time is set.
    pub min_s: f64,
    pub max_s: f64,
}

pub struct Target {
    standard: String,
    octaves: Vec<Limits>,
}

/// The targets for a room. It is an error if no standard covers it.
pub fn targets(purpose: Use, volume_m3: f64) -> Result<Vec<Target>> {
    let (group, volumes_m3, slope_s, offset_s) = match purpose {
        Use::Music => ("A1", 30.0..=1000.0, 0.45, 0.07),
        Use::Lecture => ("A2", 50.0..=5000.0, 0.37, -0.14),
        Use::Meeting | Use::Classroom => ("A3", 30.0..=1000.0, 0.32, -0.17),
        Use::Inclusive => ("A4", 30.0..=500.0, 0.26, -0.14),
        Use::Sport => ("A5", 200.0..=30_000.0, 0.75, -1.0),
    };
    let din = volumes_m3.contains(&volume_m3).then(|| {
        let target_s = (100.0 * f64::min(slope_s * volume_m3.log10() + offset_s, 2.0)).round() / 100.0;
        let tolerance = if purpose == Use::Sport { &DIN_TOLERANCE[1..5] } else { &DIN_TOLERANCE };
        let limits =
            |&(frequency_hz, least, most)| Limits { frequency_hz, min_s: least * target_s, max_s: most * target_s };
        Target { standard: format!("DIN 18041 {group}"), octaves: tolerance.iter().map(limits).collect() }
    });
    let ansi = (purpose == Use::Classroom && volume_m3 > 0.0 && volume_m3 <= 566.0).then(|| {
        let max_s = if volume_m3 <= 283.0 { 0.6 } else { 0.7 };
        let octaves = [500.0, 1000.0, 2000.0].map(|frequency_hz| Limits { frequency_hz, min_s: 0.0, max_s });
        Target { standard: "ANSI S12.60".into(), octaves: octaves.into() }
    });
    let targets: Vec<_> = din.into_iter().chain(ansi).collect();
    let (least, most) = volumes_m3.into_inner();
    ensure!(!targets.is_empty(), "--volume is {volume_m3} m³, and DIN 18041 covers this use from {least} to {most} m³");
    Ok(targets)
}

/// From best to worst. It is only probable where the estimate's interval crosses a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fit {
    Within,
    ProbablyWithin,
    Unknown,
    ProbablyUnder,
    Under,
    ProbablyOver,
    Over,
}

impl Fit {
    pub fn of(t60_s: Option<Figure>, &Limits { min_s, max_s, .. }: &Limits) -> Self {
        match t60_s {
            None => Self::Unknown,
            Some(t60_s) if t60_s.low > max_s => Self::Over,
            Some(t60_s) if t60_s.value > max_s => Self::ProbablyOver,
            Some(t60_s) if t60_s.high < min_s => Self::Under,
            Some(t60_s) if t60_s.value < min_s => Self::ProbablyUnder,
            Some(t60_s) if t60_s.low < min_s || t60_s.high > max_s => Self::ProbablyWithin,
            Some(_) => Self::Within,
        }
    }
}

#[derive(Serialize)]
pub struct Octave {
    #[serde(flatten)]
    pub limits: Limits,
    pub result: Fit,
}

#[derive(Serialize)]
pub struct Comparison {
    pub standard: String,
    /// That of the worst octave.
    pub result: Fit,
    pub octaves: Vec<Octave>,
}

impl Target {
    pub fn compare(&self, report: &Report) -> Comparison {
        let judge = |&limits: &Limits| Octave { limits, result: Fit::of(report.octave(limits.frequency_hz), &limits) };
        let octaves: Vec<_> = self.octaves.iter().map(judge).collect();
        let result = octaves.iter().map(|octave| octave.result).max().unwrap_or(Fit::Unknown);
        Comparison { standard: self.standard.clone(), result, octaves }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_use_has_its_longest_time_at_1_khz() {
        let cases: [(Use, f64, &[f64]); 8] = [
            (Use::Music, 100.0, &[1.164]),
            (Use::Lecture, 1000.0, &[1.164]),
            (Use::Meeting, 100.0, &[0.564]),
            (Use::Inclusive, 100.0, &[0.456]),
            (Use::Sport, 20_000.0, &[2.4]),
            (Use::Classroom, 20.0, &[0.6]),
            (Use::Classroom, 300.0, &[0.744, 0.7]),
            (Use::Classroom, 1000.0, &[0.948]),
        ];
        for (purpose, volume_m3, expected) in cases {
            let limits = targets(purpose, volume_m3).unwrap().into_iter().flat_map(|target| target.octaves);
            let found = limits.filter(|it| it.frequency_hz == 1000.0).map(|it| (it.max_s * 1e3).round() / 1e3);
            assert_eq!(found.collect::<Vec<_>>(), expected);
        }
        assert!([-1.0, 1001.0, f64::NAN].iter().all(|&volume_m3| targets(Use::Classroom, volume_m3).is_err()));
    }

    #[test]
    fn a_result_is_sure_only_if_the_whole_interval_agrees() {
        use Fit::*;
        let limits = Limits { frequency_hz: 500.0, min_s: 0.4, max_s: 0.7 };
        let fits = [0.2, 0.35, 0.45, 0.55, 0.65, 0.75, 0.9]
            .map(|value| Fit::of(Some(Figure { value, low: value - 0.1, high: value + 0.1 }), &limits));
        assert_eq!(fits, [Under, ProbablyUnder, ProbablyWithin, Within, ProbablyWithin, ProbablyOver, Over]);
    }
}
