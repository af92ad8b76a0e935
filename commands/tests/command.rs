//! Runs the built command on generated recordings.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};

use gst::prelude::*;
use serde_json::Value;
use tempfile::TempDir;
use testkit::measure::level_db;
use testkit::{media, signals};

/// A folder with `small.wav`, a quiet room, and `large.flac`, a noisy and reverberant one.
fn recordings() -> TempDir {
    gst::init().unwrap();
    let folder = TempDir::new().unwrap();
    for (name, encoder, t60_s, snr_db) in [("small.wav", "wavenc", 0.4, 35.0), ("large.flac", "flacenc", 1.2, 14.0)] {
        media::encode(
            &signals::speech_in_room(16_000, 12.0, t60_s, snr_db),
            16_000,
            encoder,
            &folder.path().join(name),
        )
        .unwrap();
    }
    folder
}

fn run(folder: &TempDir, arguments: &[impl AsRef<OsStr>]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_room-report")).current_dir(folder).args(arguments).output().unwrap()
}

fn lines(output: &Output) -> Vec<Value> {
    str::from_utf8(&output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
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
        assert!(
            (number("snr_db") - snr_db).abs() < 4.0 && (number("noise_dbfs") + 26.0 + snr_db).abs() < 4.0,
            "{line}"
        );
        assert!(
            line["verdict"].as_str().unwrap().starts_with(verdict) && line["bands"].as_array().unwrap().len() > 12,
            "{line}"
        );
    }
    let text = String::from_utf8(run(&folder, &["small.wav"]).stdout).unwrap();
    assert!(
        text.contains(&format!("T60      {:.2} s", lines(&output)[1]["t60_s"].as_f64().unwrap()))
            && text.contains("   315"),
        "{text}"
    );
}

#[test]
fn bad_files_name_their_cause_and_the_others_still_run() {
    let folder = recordings();
    let path = |name| folder.path().join(name);
    std::fs::write(path("empty.wav"), "").unwrap();
    std::fs::write(path("notes.wav"), "Minutes of the meeting. ".repeat(100)).unwrap();
    std::fs::write(path("cut.flac"), &std::fs::read(path("large.flac")).unwrap()[..60_000]).unwrap();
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
    assert_eq!(output.status.code(), Some(1));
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
        folder.path().join("film.mkv")
    ));
    let output = run(&folder, &["--json", "--plot", ".", "film.mkv"]);
    let line = &lines(&output)[0];
    assert!(
        output.status.success() && line["valid"] == false && line.get("t60_s").is_none() && line["snr_db"].is_null(),
        "{line}"
    );
    assert!(svg_text(&folder.path().join("film.t60.svg")).contains("no estimate"));
}

#[test]
fn saves_denoised_sound_under_distinct_names_and_never_over_an_input() {
    let folder = recordings();
    let path = |name| folder.path().join(name);
    std::fs::copy(path("large.flac"), path("small.flac")).unwrap();
    assert!(run(&folder, &["--denoised", ".", "small.wav", "small.flac"]).status.success());
    let [noisy, clean] = ["small.flac", "small-2.denoised.wav"].map(|name| media::decode(&path(name), 16_000).unwrap());
    assert!(clean.len() == noisy.len() && (-4.0..-0.05).contains(&(level_db(&clean) - level_db(&noisy))));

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
    std::fs::rename(folder.path().join("small.wav"), folder.path().join(&name)).unwrap();
    let printed = "<b>&\"50%20 ! \\u{1b}[2J\\n\u{fffd}.wav";
    assert!(String::from_utf8(run(&folder, &["--plot=.".as_ref(), &*name]).stdout).unwrap().starts_with(printed));
    assert!(svg_text(&folder.path().join(plot)).contains(printed));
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
