//! `clean-speech INPUT... --output PATH`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;

use serde_json::json;
use testkit::measure::snr_db;
use testkit::{media, signals};

use crate::servers::{signal, wait_until};
use crate::support::{CLEAN_SPEECH, Folder, RATE, assert_cleaned, errors, reduction_db, talk};

const FORMAT: &str = "stream=codec_name,sample_rate,channels,channel_layout,sample_fmt,bits_per_raw_sample";
const PICTURE: &str = "-f lavfi -i testsrc=s=32x32:r=5:d=4";

/// What standard error has when the command fails.
#[track_caller]
fn failure(folder: &Folder, arguments: &str) -> String {
    let output = folder.command(CLEAN_SPEECH).args(arguments.split(' ')).output().unwrap();
    assert!(!output.status.success(), "{arguments}");
    errors(&output)
}

#[test]
fn each_format_keeps_its_codec_and_its_length() {
    let folder = Folder::with_talk();
    let names = ["a.flac", "a.mp3", "a.m4a", "a.ogg", "a.aac"];
    folder.ffmpeg(&format!("-i talk.wav {}", names.join(" ")));
    assert_eq!(folder.run(CLEAN_SPEECH, &format!("{} --output out", names.join(" "))).stderr, b"");
    for name in names {
        let output = format!("out/{name}");
        assert_eq!(folder.probe(name, FORMAT), folder.probe(&output, FORMAT));
        let (before, after) = (folder.track(name, 0), folder.track(&output, 0));
        // A shift of even one sample would spoil the match.
        assert!(before.len() == after.len() && snr_db(&before, &after) > 10.0, "{name}");
        assert_cleaned(&before, &after);
    }
}

#[test]
fn with_no_strength_every_bit_of_every_channel_stays() {
    let folder = Folder::with_talk();
    folder.ffmpeg(
        "-t 0.3 -i talk.wav -c:a pcm_u8 8.wav -c:a pcm_s32le -af volume=0.7 32.wav \
         -c:a pcm_s24le -af pan=quad|c0=c0|c1=0.5*c0|c3=0.1*c0 24.wav",
    );
    folder.run(CLEAN_SPEECH, "8.wav 24.wav 32.wav --strength 0 --output out");
    folder.run(CLEAN_SPEECH, "24.wav --strength 0 --output 24.flac");
    let samples = |name: &str| folder.ffmpeg(&format!("-i {name} -f s32le -"));
    for name in ["8.wav", "24.wav", "32.wav"] {
        let output = format!("out/{name}");
        assert!(
            samples(name) == samples(&output) && folder.probe(name, FORMAT) == folder.probe(&output, FORMAT),
            "{name}"
        );
    }
    assert!(samples("24.wav") == samples("24.flac"));
}

#[test]
fn odd_rates_and_many_channels_keep_their_shape() {
    let folder = Folder::with_talk();
    folder.ffmpeg("-t 0.5 -i talk.wav -ar 6000 slow.wav -af pan=10C|c0=c0|c9=c0 ten.wav");
    folder.run(CLEAN_SPEECH, "slow.wav ten.wav --output out");
    for name in ["slow.wav", "ten.wav"] {
        let entries = "stream=sample_rate,channels,duration_ts";
        assert_eq!(folder.probe(name, entries), folder.probe(&format!("out/{name}"), entries));
    }
}

/// The time, size and checksum of each packet that is not audio.
fn other_packets(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.ffmpeg(&format!("-copyts -i {name} -map 0:v -map 0:s? -c copy -f framecrc -"))).unwrap()
}

#[test]
fn a_film_keeps_all_but_its_noise() {
    let folder = Folder::with_talk();
    std::fs::write(folder.path("words.srt"), "1\n00:00:00,500 --> 00:00:02,000\n<i>Tom</i> & \"Jerry\"\n").unwrap();
    let tags =
        ";FFMETADATA1\ntitle=<Caf\u{e9}> & \"50%\"\nSCENE=7\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=20\ntitle=One\n";
    std::fs::write(folder.path("tags.txt"), tags).unwrap();
    folder.ffmpeg(&format!(
        "{PICTURE} -i talk.wav -itsoffset 0.7 -i talk.wav -i words.srt -i tags.txt -map 1 -map 0 -map 2 -map 3 \
         -map_metadata 4 -c:v mpeg4 -c:a:0 aac -c:a:1 flac -metadata:s:a:1 language=deu -disposition:a:0 0 \
         -disposition:a:1 default+comment -attach words.srt -metadata:s:t mimetype=text/plain film.mkv"
    ));
    assert_eq!(folder.run(CLEAN_SPEECH, "film.mkv --output all.mkv").stderr, b"");
    let entries = "stream=codec_name,start_time:stream_disposition:stream_tags=language,filename:format_tags:chapter";
    assert_eq!(folder.probe("film.mkv", entries), folder.probe("all.mkv", entries));
    assert_eq!(other_packets(&folder, "film.mkv"), other_packets(&folder, "all.mkv"));
    let before = [0, 1].map(|number| folder.track("film.mkv", number));
    for (number, before) in before.iter().enumerate() {
        let after = folder.track("all.mkv", number);
        assert!(snr_db(before, &after) > 10.0);
        assert_cleaned(before, &after);
    }

    folder.run(CLEAN_SPEECH, "film.mkv --track 2 --output one.mkv");
    assert!(folder.track("one.mkv", 0) == before[0]);
    assert_cleaned(&before[1], &folder.track("one.mkv", 1));

    let warnings = errors(&folder.run(CLEAN_SPEECH, "film.mkv --output other.mp4"));
    assert!(warnings.contains("film.mkv: warning: the output cannot hold its attachment"), "{warnings}");
    assert!(String::from_utf8(folder.ffmpeg("-i other.mp4 -f srt -")).unwrap().contains("Tom</i> & \"Jerry\""));
    assert!(failure(&folder, "film.mkv --output sound.wav").contains("2 audio tracks"));
    assert!(failure(&folder, "film.mkv --track 3 --output sound.wav").contains("no audio track 3"));
    assert!(failure(&folder, "film.mkv --output film.webm").contains("film.mkv: cannot write film.webm"));
}

#[test]
fn picture_and_sound_stay_interleaved_after_the_last_subtitle() {
    let folder = Folder::with_talk();
    std::fs::write(folder.path("words.srt"), "1\n00:00:00,500 --> 00:00:02,000\nHello\n").unwrap();
    folder.ffmpeg(
        "-stream_loop 14 -i talk.wav -f lavfi -i testsrc=s=32x32:r=1:d=45 -i words.srt -c:v mpeg4 -c:a flac film.mkv",
    );
    folder.run(CLEAN_SPEECH, "film.mkv --output clean.mkv");
    let packets = folder.probe("clean.mkv", "packet=pts_time");
    let times = packets["packets"].as_array().unwrap().iter().map(|packet| packet["pts_time"].as_str().unwrap());
    let (mut latest_s, mut most_behind_s) = (0.0_f64, 0.0_f64);
    for time_s in times.map(|time| time.parse().unwrap()) {
        latest_s = latest_s.max(time_s);
        most_behind_s = most_behind_s.max(latest_s - time_s);
    }
    assert!(latest_s > 44.0 && most_behind_s < 12.0, "a packet is {most_behind_s} s behind");
}

#[test]
fn sound_that_starts_before_the_picture_stays_in_sync() {
    let folder = Folder::with_talk();
    folder.ffmpeg(&format!("-itsoffset 0.6 {PICTURE} -i talk.wav -c:v mpeg2video -c:a aac film.ts"));
    folder.run(CLEAN_SPEECH, "film.ts --output clean.ts");
    let [before, after] = ["film.ts", "clean.ts"].map(|name| {
        let streams = &folder.probe(name, "stream=start_pts")["streams"];
        streams[0]["start_pts"].as_i64().unwrap() - streams[1]["start_pts"].as_i64().unwrap()
    });
    assert!(before > 50_000 && before.abs_diff(after) < 90, "{before} and {after} of 90 kHz");
}

#[test]
fn tags_covers_and_timecode_stay() {
    let folder = Folder::with_talk();
    folder.ffmpeg(&format!(
        "-t 0.5 -i talk.wav {PICTURE} -map 0 -map 1 -frames:v 1 -c:v png -disposition:v attached_pic \
         -metadata artist=A&B song.mp3 \
         -map 0 -write_bext 1 -metadata time_reference=123456 -metadata description=Take2 take.wav \
         -map 0 -metadata title=Memo memo.opus \
         -map 1 -map 0 -c:v mpeg4 -timecode 01:02:03:04 -movflags use_metadata_tags \
         -metadata com.apple.quicktime.model=Phone phone.mov"
    ));
    assert_eq!(folder.run(CLEAN_SPEECH, "song.mp3 take.wav phone.mov --output out").stderr, b"");
    let entries = "stream=codec_name:stream_disposition=attached_pic:stream_tags=timecode:\
        format_tags=artist,time_reference,comment,com.apple.quicktime.model";
    for name in ["song.mp3", "take.wav", "phone.mov"] {
        let before = folder.probe(name, entries);
        assert!(before["format"]["tags"] != json!({}), "{name}");
        assert_eq!(before, folder.probe(&format!("out/{name}"), entries));
    }
    folder.run(CLEAN_SPEECH, "memo.opus --output memo.flac");
    assert_eq!(folder.probe("memo.flac", "format_tags=title")["format"]["tags"]["title"], "Memo");
}

#[test]
fn the_options_reach_the_denoiser() {
    let folder = Folder::with_talk();
    let clean = |name: &str, options: &str| {
        folder.run(CLEAN_SPEECH, &format!("{name} {options} --output out.wav"));
        folder.track("out.wav", 0)
    };
    let gentle = clean("talk.wav", "--strength 6");
    assert!((reduction_db(&talk(RATE), &gentle)[1] - 6.0).abs() < 1.0);
    assert!(snr_db(&gentle, &clean("talk.wav", "--strength 6 --method lsf")) < 50.0);

    // Linked, a channel of noise is let through whenever the other has speech.
    let fan = signals::noise(RATE, 3.0, -45.0, 7);
    let bytes: Vec<u8> = signals::interleave(&[&talk(RATE), &fan]).into_iter().flat_map(f32::to_le_bytes).collect();
    std::fs::write(folder.path("two.raw"), bytes).unwrap();
    folder.ffmpeg(&format!("-f f32le -ar {RATE} -ac 2 -i two.raw two.wav"));
    let [linked_db, separate_db] = ["", "--separate-channels"]
        .map(|option| reduction_db(&fan, &signals::channel(&clean("two.wav", option), 1, 2))[0]);
    assert!(separate_db > linked_db + 3.0, "{linked_db} and {separate_db} dB");

    assert!(failure(&folder, "talk.wav --strength 61 --output out.wav").contains("from 0 to 60"));
    assert!(failure(&folder, "talk.wav --method best --output out.wav").contains("hybrid"));
}

#[test]
fn dereverb_takes_the_room_out_or_keeps_it() {
    let folder = Folder::new();
    let room = signals::speech_in_room(RATE, 6.0, 1.0, 40.0);
    media::encode(&room, RATE, "wavenc", &folder.path("room.wav")).unwrap();
    let [kept, dried] = ["--dereverb 0", ""].map(|option| {
        folder.run(CLEAN_SPEECH, &format!("room.wav {option} --output out.wav"));
        snr_db(&room, &folder.track("out.wav", 0))
    });
    assert!(kept > dried + 3.0, "{kept} and {dried} dB");
}

#[test]
fn bad_files_name_their_cause_and_the_others_are_still_cleaned() {
    let folder = Folder::with_talk();
    folder.ffmpeg(&format!("{PICTURE} -i talk.wav -map 0 -c:v mpeg4 mute.mkv -map 1 whole.flac"));
    std::fs::write(folder.path("empty.wav"), "").unwrap();
    std::fs::write(folder.path("notes.wav"), "Minutes of the meeting. ".repeat(100)).unwrap();
    std::fs::write(folder.path("cut.flac"), &folder.read("whole.flac")[..60_000]).unwrap();
    let errors = failure(&folder, "gone.wav . empty.wav notes.wav mute.mkv cut.flac talk.wav ./talk.wav --output out");
    let causes = [
        "gone.wav: No such file",
        ".: it is a folder",
        "empty.wav: it is empty",
        "notes.wav: it is no media file",
        "mute.mkv: it has no audio",
        "cut.flac: warning: it is damaged",
    ];
    assert_eq!(errors.lines().count(), causes.len(), "{errors}");
    for (line, cause) in errors.lines().zip(causes) {
        assert!(line.starts_with(&format!("clean-speech: {cause}")), "{line}");
    }
    assert_eq!(folder.list("out"), ["cut.flac", "talk-2.wav", "talk.wav"]);
    assert!(failure(&folder, "talk.wav whole.flac --output both.wav").contains("need a folder"));
    assert!(failure(&folder, "talk.wav --output talk.xyz").contains("talk.xyz: its extension names no known format"));
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::with_talk();
    let before = folder.read("talk.wav");
    std::os::unix::fs::symlink("talk.wav", folder.path("link.wav")).unwrap();
    for arguments in ["talk.wav -o talk.wav", "talk.wav -o .", "link.wav -o new/../talk.wav"] {
        assert!(failure(&folder, arguments).contains("would overwrite the input"), "{arguments}");
    }
    let input = std::fs::File::open(folder.path("talk.wav")).unwrap();
    let output = folder.command(CLEAN_SPEECH).args(["-", "-o", "talk.wav"]).stdin(input).output().unwrap();
    assert!(errors(&output).contains("would overwrite the input") && folder.read("talk.wav") == before);
}

#[test]
fn a_full_disk_spoils_nothing() {
    let folder = Folder::with_talk();
    // The first fails on the way, and the second only as the file is closed.
    folder.ffmpeg("-stream_loop 20 -i talk.wav long.wav");
    std::fs::write(folder.path("out.wav"), "earlier").unwrap();
    for input in ["long.wav", "talk.wav"] {
        let output = folder.with_little_space(CLEAN_SPEECH).args([input, "-o", "out.wav"]).output().unwrap();
        let errors = errors(&output);
        assert!(errors.contains(&format!("{input}: cannot write out.wav")) && errors.contains("too large"), "{errors}");
        assert!(!output.status.success() && folder.read("out.wav") == b"earlier");
        assert_eq!(folder.list("."), ["long.wav", "out.wav", "talk.wav"]);
    }
}

#[test]
fn an_interruption_leaves_nothing() {
    let folder = Folder::with_talk();
    // A WAV with no stated length runs to the end of the file, here through hours of silence that take no space.
    let mut long = std::fs::File::create(folder.path("long.wav")).unwrap();
    std::io::Write::write_all(&mut long, &folder.ffmpeg("-i talk.wav -f wav -")).unwrap();
    long.set_len(1 << 30).unwrap();
    for number in [libc::SIGINT, libc::SIGTERM] {
        let mut child = folder.command(CLEAN_SPEECH).args(["long.wav", "-o", "out/clean.flac"]).spawn().unwrap();
        wait_until("a draft", || folder.list("out").iter().any(|it| !folder.list(&format!("out/{it}")).is_empty()));
        signal(&child, number);
        assert!(child.wait().unwrap().signal() == Some(number) && folder.list("out").is_empty());
    }
}

#[test]
fn file_names_stay_text() {
    let folder = Folder::with_talk();
    let name = OsStr::from_bytes(b"-i http:'a' \"b\" %03d ! $x \n\xff.wav");
    std::fs::rename(folder.path("talk.wav"), folder.path(name)).unwrap();
    assert!(folder.command(CLEAN_SPEECH).args(["-o", "pipe:1/", "--"]).arg(name).status().unwrap().success());
    std::fs::rename(folder.path("pipe:1").join(name), folder.path("clean.wav")).unwrap();
    assert_cleaned(&talk(RATE), &folder.track("clean.wav", 0));
}
