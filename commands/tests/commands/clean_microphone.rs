//! `clean-speech --mic`, on each kind of server that is installed. Nothing here depends on how fast the machine is.

use std::io::Read;
use std::process::{ChildStdout, Stdio};

use testkit::measure::level_db;
use testkit::signals::{self, SPEECH_DBFS};

use crate::servers::{Kind, RATE, Running, Server, signal, wait_until};
use crate::support::{CLEAN_SPEECH, Folder, MIN_REDUCTION_DB, NOISE_DBFS, errors, floats, talk};

const CLEAN: &str = "clean_microphone";
const BLOCK_BYTES: usize = RATE as usize / 20 * size_of::<f32>();

fn start(server: &Server, option: &str) -> Running {
    let command = Running::start(server.command(CLEAN_SPEECH).arg(option).stderr(Stdio::null()));
    wait_until("the clean microphone", || server.has_source(CLEAN));
    command
}

/// The next three seconds, in blocks of 50 ms.
fn blocks(recording: &mut ChildStdout) -> Vec<Vec<f32>> {
    let mut bytes = vec![0; 60 * BLOCK_BYTES];
    recording.read_exact(&mut bytes).expect("the recording goes on");
    bytes.chunks(BLOCK_BYTES).map(floats).collect()
}

#[track_caller]
fn expect_clean_talk(recording: &mut ChildStdout) {
    wait_until("speech at its own level, and pauses without the fan", || {
        // A drop-out would pass for a clean pause.
        let whole = blocks(recording).into_iter().filter(|block| !block.contains(&0.0));
        let levels: Vec<f32> = whole.map(|block| level_db(&block)).collect();
        let count = |range: std::ops::Range<f32>| levels.iter().filter(|level| range.contains(level)).count();
        count(SPEECH_DBFS - 3.0..SPEECH_DBFS + 12.0) >= 5 && count(-120.0..NOISE_DBFS - MIN_REDUCTION_DB) >= 5
    });
}

fn cleans_the_default_microphone_through_thick_and_thin(kind: Kind) {
    let server = Server::start(kind);
    let _music = server.play("speakers", &signals::speech(RATE, 3.0));
    let devices = || ["sources", "sinks"].map(|kind| server.pactl(&format!("list short {kind}")).lines().count());
    let microphone = server.plug_in(&talk(RATE));
    server.pactl("set-default-source mic");
    wait_until("the new default", || server.pactl("get-default-source") == "mic");
    let before = devices();

    let mut command = start(&server, "--mic");
    assert!(server.pactl("list sources").contains("Description: Clean microphone\n"));
    let (recorder, mut call) = server.record(CLEAN);
    expect_clean_talk(&mut call);

    // Neither its own output nor the loudspeakers' may take the microphone's place.
    server.pactl(&format!("set-default-source {CLEAN}"));
    expect_clean_talk(&mut call);
    server.unplug(microphone);
    // The server moves recordings along with the default, so the call starts anew.
    drop(recorder);
    server.pactl("set-default-source speakers.monitor");
    let (recorder, mut call) = server.record(CLEAN);
    wait_until("silence", || blocks(&mut call).concat().iter().all(|&sample| sample == 0.0));
    let _microphone = server.plug_in(&talk(RATE));
    expect_clean_talk(&mut call);

    drop(recorder);
    signal(&command.0, libc::SIGINT);
    assert!(command.0.wait().unwrap().success());
    wait_until("the devices to go", || devices() == before);
    assert!(!server.pactl("list short modules").contains(CLEAN));
}

fn takes_a_named_source_and_clears_up_after_a_crash(kind: Kind) {
    let server = Server::start(kind);
    let _microphone = server.plug_in(&talk(RATE));
    let refusal = |option| {
        let output = server.command(CLEAN_SPEECH).arg(option).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        errors(&output)
    };
    assert!(refusal("--mic=mike").contains("no microphone named \"mike\" to clean; the sources are: "));
    assert!(refusal("--mic=filesrc location=/no/such/file").contains("no microphone could be opened"));
    assert!(!server.pactl("list short modules").contains(CLEAN));

    let crashing = start(&server, "--mic=pulsesrc device=mic");
    assert!(refusal("--mic").contains("running already") && server.has_source(CLEAN));
    drop(crashing);
    let left = server.pactl("list short sources");
    let mut command = start(&server, "--mic=room.monitor");
    let index = |list: &str| {
        list.lines().find(|line| line.contains("\tclean_microphone\t"))?.split('\t').next().map(String::from)
    };
    wait_until("a new device", || {
        index(&server.pactl("list short sources")).is_some_and(|new| Some(new) != index(&left))
    });
    expect_clean_talk(&mut server.record(CLEAN).1);

    signal(&command.0, libc::SIGTERM);
    assert!(command.0.wait().unwrap().success() && !server.pactl("list short modules").contains(CLEAN));
}

#[test]
fn default_microphone() {
    Kind::installed().into_iter().for_each(cleans_the_default_microphone_through_thick_and_thin);
}

#[test]
fn named_source() {
    Kind::installed().into_iter().for_each(takes_a_named_source_and_clears_up_after_a_crash);
}

#[test]
fn it_says_when_there_is_no_server_or_when_it_goes() {
    let output = Folder::new().command(CLEAN_SPEECH).arg("--mic").output().unwrap();
    assert!(!output.status.success() && errors(&output).contains("no sound server answers"));

    for kind in Kind::installed() {
        let server = Server::start(kind);
        let mut command = start(&server, "--mic");
        drop(server);
        assert_eq!(command.0.wait().unwrap().code(), Some(1));
    }
}
