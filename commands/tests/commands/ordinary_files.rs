//! Files as recorders, editors and pipes leave them, in both commands.

use std::io::Write;
use std::process::Stdio;

use testkit::measure::level_db;
use testkit::{media, signals};

use crate::support::{CLEAN_SPEECH, Folder, RATE, ROOM_REPORT, assert_cleaned, json_lines, talk};

/// Both commands must find this many seconds in each file.
#[track_caller]
fn assert_lengths(folder: &Folder, files: &[(&str, f64)]) {
    let names = files.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
    let reports = json_lines(&folder.run(ROOM_REPORT, &format!("--json {names}")));
    assert_eq!(folder.run(CLEAN_SPEECH, &format!("{names} --output out/")).stderr, b"");
    assert_eq!(reports.len(), files.len());
    for (&(name, seconds), report) in files.iter().zip(reports) {
        let samples = folder.ffmpeg(&format!("-i out/{name} -ac 1 -ar {RATE} -f u8 -")).len();
        let found = [report["duration_s"].as_f64().unwrap(), samples as f64 / f64::from(RATE)];
        assert!(found.iter().all(|found| (found - seconds).abs() < 0.08), "{name}: {found:?}");
    }
}

#[test]
fn a_stated_length_is_only_a_hint() {
    let folder = Folder::with_talk();
    std::fs::write(folder.path("piped.wav"), folder.ffmpeg("-i talk.wav -f wav -")).unwrap();
    folder.ffmpeg(
        "-i talk.wav -frame_size 400 whole.flac -output_ts_offset 100 late.mkv \
         -f segment -segment_time 2 -c:a flac -frame_size 400 part%d.mka",
    );
    folder.ffmpeg("-i whole.flac -ss 1 -t 1 -c copy trimmed.flac");
    assert_lengths(&folder, &[("piped.wav", 3.0), ("trimmed.flac", 1.0), ("part1.mka", 1.0), ("late.mkv", 3.0)]);
}

#[test]
fn a_wav_is_read_past_its_stated_end_unless_a_tag_is_there() {
    let folder = Folder::with_talk();
    folder.ffmpeg("-i talk.wav -fflags bitexact whole.wav");
    let whole = folder.read("whole.wav");
    // As a recorder leaves it that last wrote its header after this many seconds of 16 bits.
    let stating = |seconds: u32| {
        let [riff, data] = [36, 0].map(|header| (header + 2 * RATE * seconds).to_le_bytes());
        [&whole[..4], &riff, &whole[8..40], &data, &whole[44..]].concat()
    };
    let tagged = [&whole[..], b"ID3\x04\0\0\0\x01\0\0", &[0; 1 << 14]].concat();
    for (name, bytes) in [("none.wav", stating(0)), ("one.wav", stating(1)), ("tagged.wav", tagged)] {
        std::fs::write(folder.path(name), bytes).unwrap();
    }
    assert_lengths(&folder, &[("none.wav", 3.0), ("one.wav", 3.0), ("tagged.wav", 3.0)]);
}

#[test]
fn a_piped_wav_gives_the_same_sound_as_a_whole_one() {
    let folder = Folder::with_talk();
    // Frames of six bytes show a start that is off by any power of two.
    let format = "-i talk.wav -ac 2 -c:a pcm_s24le -f wav";
    folder.ffmpeg(&format!("{format} whole.wav"));
    for (name, option) in [("riff.wav", "never"), ("rf64.wav", "always")] {
        std::fs::write(folder.path(name), folder.ffmpeg(&format!("{format} -rf64 {option} -"))).unwrap();
    }
    folder.run(ROOM_REPORT, "whole.wav riff.wav rf64.wav --denoised out");
    folder.run(CLEAN_SPEECH, "whole.wav riff.wav rf64.wav --output out");
    for suffix in ["wav", "denoised.wav"] {
        let [whole, riff, rf64] =
            ["whole", "riff", "rf64"].map(|stem| folder.track(&format!("out/{stem}.{suffix}"), 0));
        assert!(whole.len() == 2 * talk(RATE).len() && riff == whole && rf64 == whole, "{suffix}");
    }
}

#[test]
fn a_pause_that_is_left_out_keeps_its_length() {
    let folder = Folder::with_talk();
    // DTX leaves no packets for a pause.
    folder.ffmpeg("-i talk.wav -c:a libopus -bsf:a noise=drop=between(n\\,25\\,99) dtx.webm");
    assert!(folder.track("dtx.webm", 0).len() < 2 * 48_000);
    assert_lengths(&folder, &[("dtx.webm", 3.0)]);
    let cleaned = folder.track("out/dtx.webm", 0);
    assert!(level_db(&cleaned[..20_000]) > -35.0 && level_db(&cleaned[36_000..84_000]) < -80.0);
}

#[test]
fn every_link_of_a_chained_ogg_counts() {
    let folder = Folder::with_talk();
    folder.ffmpeg("-i talk.wav first.ogg -t 1 -ac 2 -c:a libopus other.ogg");
    let links = ["first.ogg", "first.ogg", "other.ogg"].map(|name| folder.read(name));
    std::fs::write(folder.path("chain.ogg"), links.concat()).unwrap();
    assert_lengths(&folder, &[("chain.ogg", 7.0)]);

    // The last link is too short to judge by itself.
    let room = signals::speech_in_room(RATE, 10.0, 1.0, 35.0);
    let links = [&room[..], &room[..8000]].map(|samples| {
        media::encode(samples, RATE, "vorbisenc ! oggmux", &folder.path("link.ogg")).unwrap();
        folder.read("link.ogg")
    });
    std::fs::write(folder.path("room.ogg"), links.concat()).unwrap();
    let report = &json_lines(&folder.run(ROOM_REPORT, "--json room.ogg"))[0];
    assert!(report["t60_s"].as_f64().is_some_and(|t60_s| (t60_s - 1.0).abs() < 0.25), "{report}");
}

#[test]
fn the_first_track_of_an_ogg_is_first_whatever_its_serial_number() {
    let folder = Folder::with_talk();
    folder.ffmpeg("-i talk.wav -fflags bitexact -serial_offset 9 long.ogg -fflags bitexact -t 1 short.ogg");
    // Each starts with a page of 58 bytes, and those come first in a file with two tracks.
    let [long, short] = ["long.ogg", "short.ogg"].map(|name| folder.read(name));
    let headers_end = |ogg: &[u8]| 62 + ogg[62..].windows(4).position(|bytes| bytes == b"OggS").unwrap();
    let (a, b) = (headers_end(&long), headers_end(&short));
    let pages = [&long[..58], &short[..58], &long[58..a], &short[58..b], &short[b..], &long[a..]];
    std::fs::write(folder.path("two.ogg"), pages.concat()).unwrap();

    let report = &json_lines(&folder.run(ROOM_REPORT, "--json two.ogg"))[0];
    assert!((report["duration_s"].as_f64().unwrap() - 3.0).abs() < 0.05, "{report}");
    folder.run(CLEAN_SPEECH, "two.ogg --track 1 --output first.wav");
    assert_cleaned(&talk(RATE), &folder.track("first.wav", 0));
}

#[test]
fn a_dash_is_standard_input_even_for_a_file_with_its_index_at_the_end() {
    let folder = Folder::with_talk();
    folder.ffmpeg("-i talk.wav -c:a pcm_s16le talk.mov");
    std::fs::create_dir(folder.path("temporary")).unwrap();
    let pipe_into = |program, arguments: &[&str]| {
        let mut command = folder.command(program);
        command.args(arguments).env("TMPDIR", folder.path("temporary"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&folder.read("talk.mov")).unwrap();
        child.wait_with_output().unwrap()
    };
    assert_eq!(json_lines(&pipe_into(ROOM_REPORT, &["--json", "-"]))[0]["duration_s"], 3.0);
    assert!(pipe_into(CLEAN_SPEECH, &["-", "--output", "out"]).status.success());
    assert_cleaned(&talk(RATE), &folder.track("out/stdin.mov", 0));
    assert!(folder.list("temporary").is_empty());
}
