//! `room-report` on generated recordings.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Output, Stdio};

use gst::prelude::*;
use testkit::measure::level_db;
use testkit::{media, signals};

use crate::support::{Folder, RATE, ROOM_REPORT, errors, json_lines as lines};

/// A folder with `small.wav`, a quiet room, and `large.flac`, a noisy and reverberant one.
fn recordings() -> Folder {
    let folder = Folder::new();
    for (name, encoder, t60_s, snr_db) in [("small.wav", "wavenc", 0.4, 35.0), ("large.flac", "flacenc", 1.2, 14.0)] {
        media::encode(&signals::speech_in_room(RATE, 12.0, t60_s, snr_db), RATE, encoder, &folder.path(name)).unwrap();
    }
    folder
}

fn run(folder: &Folder, arguments: &[impl AsRef<OsStr>]) -> Output {
    folder.command(ROOM_REPORT).args(arguments).output().unwrap()
}

fn launch(description: String) {
    media::play(&gst::parse::launch(&description).unwrap().downcast().unwrap()).unwrap();
}

fn svg_text(path: &Path) -> String {
    let svg = std::fs::read_to_string(path).unwrap();
    roxmltree::Document::parse(&svg)
        .unwrap()
        .descendants()
        .filter(|node| node.is_text())
        .filter_map(|node| node.text())
        .collect()
}

#[test]
fn reports_each_room_in_order() {
    let folder = recordings();
    let output = run(&folder, &["--json", "large.flac", "small.wav"]);
    assert!(output.status.success() && lines(&output).len() == 2);
    for (line, (t60_s, snr_db, verdict)) in lines(&output).iter().zip([(1.2, 14.0, "Poor"), (0.4, 35.0, "Good")]) {
        let number = |field: &str| line[field].as_f64().unwrap();
        assert!((number("t60_s") / t60_s - 1.0).abs() < 0.2 && number("t60_low_s") < number("t60_high_s"), "{line}");
        // How well noise is told from speech is for the plugin's own tests.
        let speech_dbfs = number("noise_dbfs") + number("snr_db");
        assert!(
            (number("snr_db") - snr_db).abs() < 5.0 && (speech_dbfs - f64::from(signals::SPEECH_DBFS)).abs() < 3.0,
            "{line}"
        );
        assert!(
            line["verdict"].as_str().unwrap().starts_with(verdict)
                && line["verdict_code"] == verdict.to_lowercase()
                && line["clipped_share"] == 0.0
                && line["bands"].as_array().unwrap().len() > 12,
            "{line}"
        );
    }
    let text = String::from_utf8(run(&folder, &["small.wav"]).stdout).unwrap();
    assert!(
        text.contains(&format!("T60      {:.2} s", lines(&output)[1]["t60_s"].as_f64().unwrap()))
            && text.contains("    500   1000   2000   4000")
            && text.contains("no certified measurement"),
        "{text}"
    );
}

#[test]
fn gives_an_installer_figures_targets_and_advice() {
    let folder = recordings();
    let output = run(&folder, &["--json", "--use=classroom", "--volume=100", "--plot=.", "large.flac", "small.wav"]);
    let [large, small] = &lines(&output)[..] else { panic!("{output:?}") };
    // Half of the energy is direct, and the rest decays evenly, which sets C50.
    for (line, t60_s, c50_db) in [(large, 1.2, 4.1), (small, 0.4, 10.1)] {
        let truths = [("t60_mid", "_s", t60_s, 0.25 * t60_s), ("c50", "_db", c50_db, 5.0), ("drr", "_db", 0.0, 6.0)];
        for (name, unit, truth, slack) in truths {
            let [low, value, high] =
                ["_low", "", "_high"].map(|end| line[format!("{name}{end}{unit}")].as_f64().unwrap());
            assert!(low < value && value < high && (value - truth).abs() < slack, "{name}: {line}");
        }
        assert!((6.0..=12.0).contains(&line["speech_s"].as_f64().unwrap()) && line.get("reason").is_none(), "{line}");
    }
    let stis = [&large["sti_low"], &large["sti"], &large["sti_high"], &small["sti_high"]];
    assert!(stis.map(|sti| sti.as_f64().unwrap()).is_sorted_by(|a, b| a < b), "{stis:?}");

    let result = |line: &serde_json::Value, index: usize| line["targets"][index]["result"].as_str().unwrap().to_owned();
    assert!(
        result(large, 0) == "over" && result(large, 1) == "over" && result(small, 1).ends_with("within"),
        "{small}"
    );
    let treatment = large["advice"].as_array().unwrap().iter().find(|advice| advice["code"] == "treat-room").unwrap();
    assert!(treatment["octaves_hz"].as_array().unwrap().contains(&1000.0.into()), "{treatment}");
    let plot = svg_text(&folder.path("large.t60.svg"));
    assert!(plot.contains("DIN 18041 A3: too long") && plot.contains("ANSI S12.60") && plot.contains("no certified"));

    let refused = run(&folder, &["--use=meeting", "--volume=12", "small.wav"]);
    assert!(!refused.status.success() && errors(&refused).contains("from 30 to 1000"));
}

#[test]
fn bad_files_name_their_cause_and_the_others_still_run() {
    let folder = recordings();
    let path = |name| folder.path(name);
    std::fs::write(path("empty.wav"), "").unwrap();
    std::fs::write(path("notes.wav"), "Minutes of the meeting. ".repeat(100)).unwrap();
    std::fs::write(path("cut.flac"), &std::fs::read(path("large.flac")).unwrap()[..60]).unwrap();
    launch(format!("videotestsrc num-buffers=5 ! jpegenc ! matroskamux ! filesink location={:?}", path("mute.mkv")));
    let causes = [
        ("gone.wav", "No such file"),
        (".", "folder"),
        ("empty.wav", "empty"),
        ("notes.wav", "no media"),
        ("cut.flac", "damaged"),
        ("mute.mkv", "no audio"),
    ];

    let output =
        run(&folder, &[&["--json", "--denoised", "out"], &causes.map(|(name, _)| name)[..], &["small.wav"]].concat());
    assert_eq!((output.status.code(), lines(&output).len()), (Some(1), causes.len() + 1));
    for (line, (name, cause)) in lines(&output).iter().zip(causes) {
        assert!(line["error"].as_str().is_some_and(|error| error.contains(cause)), "{line}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("room-report: {name}: ")));
    }
    assert_eq!(lines(&output)[causes.len()]["valid"], true);
    assert_eq!(std::fs::read_dir(path("out")).unwrap().count(), 1);
}

#[test]
fn finds_the_sound_beside_a_video_and_gives_no_verdict_without_speech() {
    let folder = recordings();
    launch(format!(
        "videotestsrc num-buffers=150 ! video/x-raw,width=32,height=32 ! jpegenc \
         ! matroskamux name=mux ! filesink location={:?} \
         audiotestsrc wave=pink-noise num-buffers=100 ! audio/x-raw,channels=2 ! mux.",
        folder.path("film.mkv")
    ));
    let output = run(&folder, &["--json", "--plot", ".", "film.mkv"]);
    let line = &lines(&output)[0];
    assert!(
        output.status.success() && line["valid"] == false && line.get("t60_s").is_none() && line["snr_db"].is_null(),
        "{line}"
    );
    assert!(svg_text(&folder.path("film.t60.svg")).contains("no estimate"));
}

#[test]
fn saves_denoised_sound_under_distinct_names_and_never_over_an_input() {
    let folder = recordings();
    let path = |name| folder.path(name);
    std::fs::copy(path("large.flac"), path("small.flac")).unwrap();
    assert!(run(&folder, &["--denoised", ".", "small.wav", "small.flac"]).status.success());
    let [noisy, clean] = ["small.flac", "small-2.denoised.wav"].map(|name| media::decode(&path(name), 16_000).unwrap());
    let change_db = level_db(&clean) - level_db(&noisy);
    assert!(clean.len() == noisy.len() && (-5.0..-0.05).contains(&change_db), "{change_db} dB");

    std::fs::copy(path("large.flac"), path("small.denoised.wav")).unwrap();
    let output = run(&folder, &["--denoised", ".", "small.wav", "./small.denoised.wav"]);
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("would overwrite"));
    assert_eq!(std::fs::read(path("small.denoised.wav")).unwrap(), std::fs::read(path("large.flac")).unwrap());
}

#[cfg(unix)]
#[test]
fn file_names_stay_text() {
    use std::os::unix::ffi::OsStrExt;
    let (folder, stem) = (recordings(), &b"<b>&\"50%20 ! \x1b[2J\n\xff"[..]);
    let [name, plot] = [&b".wav"[..], b".t60.svg"].map(|suffix| OsStr::from_bytes(&[stem, suffix].concat()).to_owned());
    std::fs::rename(folder.path("small.wav"), folder.path(&name)).unwrap();
    let printed = "<b>&\"50%20 ! \\u{1b}[2J\\n\u{fffd}.wav";
    assert!(String::from_utf8(run(&folder, &["--plot=.".as_ref(), &*name]).stdout).unwrap().starts_with(printed));
    assert!(svg_text(&folder.path(plot)).contains(printed));
    assert_eq!(lines(&run(&folder, &["--json".as_ref(), &*name]))[0]["file"], *name.to_string_lossy());
}

#[test]
fn listens_to_a_live_source_for_the_given_time() {
    let folder = recordings();
    let output =
        run(&folder, &["--json", "--mic=audiotestsrc is-live=true wave=white-noise volume=0.1", "--seconds=1"]);
    let line = &lines(&output)[0];
    assert!(
        line["duration_s"].as_f64().unwrap() >= 1.0 && (line["noise_dbfs"].as_f64().unwrap() + 24.8).abs() < 1.5,
        "{line}"
    );
}

#[test]
fn a_stalled_microphone_is_an_error() {
    let output = run(&Folder::new(), &["--mic=audiotestsrc is-live=true ! valve drop=true"]);
    assert!(output.status.code() == Some(1) && errors(&output).contains("microphone: it has stalled"));
}

#[test]
fn noise_alone_has_no_snr_and_clipping_is_counted() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i anoisesrc=d=20:a=0.1:seed=1 hiss.wav");
    // A sine of twice full scale spends two thirds of its time beyond it.
    folder.ffmpeg("-f lavfi -i aevalsrc=2*sin(1000*t):d=1 loud.wav");
    let reports = lines(&run(&folder, &["--json", "hiss.wav", "loud.wav"]));
    assert!(reports[0]["snr_db"].is_null() && reports[0]["verdict_code"] == "none", "{}", reports[0]);
    assert!(reports[0]["reason"] == "no-speech" && reports[1]["advice"][0]["code"] == "lower-gain");
    assert!((reports[1]["clipped_share"].as_f64().unwrap() - 2.0 / 3.0).abs() < 0.01, "{}", reports[1]);
}

#[test]
fn a_file_that_was_cut_short_is_read_with_a_warning() {
    let folder = recordings();
    std::fs::write(folder.path("cut.flac"), &folder.read("large.flac")[..60_000]).unwrap();
    let output = run(&folder, &["--json", "cut.flac"]);
    assert!(output.status.success() && errors(&output).contains("cut.flac: warning: it holds 1."), "{output:?}");
    assert!(lines(&output)[0]["warning"].as_str().unwrap().contains("says 12.0 s"));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = recordings();
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let output = folder.command(ROOM_REPORT).arg("small.wav").stdout(closed()).output().unwrap();
    assert_eq!((output.status.code(), errors(&output).as_str()), (Some(1), ""));
    assert_eq!(folder.command(ROOM_REPORT).arg("gone.wav").stderr(closed()).status().unwrap().code(), Some(1));
}

#[test]
fn a_small_denoised_file_is_a_plain_wav_and_a_full_disk_leaves_none() {
    let folder = recordings();
    assert!(run(&folder, &["--denoised=.", "small.wav"]).status.success());
    let (wav, data_size) = (folder.read("small.denoised.wav"), 12 * RATE * 4);
    assert_eq!(wav[..8], [*b"RIFF", (wav.len() as u32 - 8).to_le_bytes()].concat());
    assert_eq!(wav[wav.len() - data_size as usize - 8..][..8], [*b"data", data_size.to_le_bytes()].concat());

    let output = folder.with_little_space(ROOM_REPORT).args(["--denoised=out", "small.wav"]).output().unwrap();
    assert!(errors(&output).contains("small.wav: cannot write out/small.denoised.wav"), "{output:?}");
    assert!(!output.status.success() && folder.list("out").is_empty());
}
