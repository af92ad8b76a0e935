//! Private sound servers, with their own sockets and settings and no hardware.

use std::io::Write;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const RATE: u32 = 48_000;
const FORMAT: [&str; 4] = ["--raw", "--format=float32le", "--rate=48000", "--channels=1"];
/// Turns WirePlumber's hardware off: for version 0.4, and for 0.5.
const NO_HARDWARE: [(&str, &str); 3] = [
    (
        "main.lua.d/60-private.lua",
        "alsa_monitor.enabled = false\nv4l2_monitor.enabled = false\nlibcamera_monitor.enabled = false\n\
         default_access.properties['enable-flatpak-portal'] = false",
    ),
    ("bluetooth.lua.d/90-enable-all.lua", ""),
    (
        "wireplumber.conf.d/private.conf",
        "wireplumber.profiles = { main = { hardware.audio = disabled, hardware.bluetooth = disabled, \
         hardware.video-capture = disabled } }",
    ),
];

/// Tries `is_so` until it holds. The limit is there only to end a test that would never pass.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(90), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

pub fn signal(child: &Child, number: i32) {
    // SAFETY: It takes no pointers, and the child has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id() as i32, number) }, 0);
}

/// A process that is killed when dropped.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("{:?} must be installed: {error}", command.get_program())))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    PipeWire,
    PulseAudio,
}

impl Kind {
    /// One or both. A desktop has only one, and its packages may not allow the other.
    pub fn installed() -> Vec<Self> {
        let kinds = [(Self::PulseAudio, "pulseaudio"), (Self::PipeWire, "pipewire-pulse")].into_iter();
        let found = kinds.filter_map(|(kind, program)| gst::glib::find_program_in_path(program).map(|_| kind));
        let found: Vec<_> = found.collect();
        assert!(!found.is_empty(), "PulseAudio, or PipeWire with pipewire-pulse, must be installed");
        found
    }
}

pub struct Server {
    daemons: Vec<Running>,
    home: TempDir,
}

/// A microphone named `mic`, which hears what is played into the null sink `room`.
pub struct Microphone {
    modules: [String; 2],
    _player: Running,
}

impl Server {
    /// Starts a server whose only device is the null sink `speakers`.
    pub fn start(kind: Kind) -> Self {
        let mut server = Self { daemons: Vec::new(), home: TempDir::new().unwrap() };
        let home = server.home.path().to_owned();
        eprintln!("Starting a private {kind:?}");
        match kind {
            Kind::PulseAudio => server.start_daemon(
                "pulseaudio",
                &["-n", "--exit-idle-time=-1", "--use-pid-file=no", "--load=module-native-protocol-unix"],
            ),
            Kind::PipeWire => {
                for (name, text) in NO_HARDWARE {
                    let path = home.join(".config/wireplumber").join(name);
                    std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
                }
                server.start_daemon("pipewire", &[]);
                wait_until("PipeWire", || home.join("pipewire-0").exists());
                server.start_daemon("wireplumber", &[]);
                server.start_daemon("pipewire-pulse", &[]);
            }
        }
        wait_until("the server", || server.try_pactl("info").is_some());
        server.pactl("load-module module-null-sink sink_name=speakers");
        wait_until("a default", || server.pactl("get-default-sink") == "speakers");
        server
    }

    fn start_daemon(&mut self, program: &str, arguments: &[&str]) {
        self.daemons.push(Running::start(self.command(program).args(arguments).stderr(Stdio::null())));
    }

    /// A `program` that can find no other server than this.
    pub fn command(&self, program: &str) -> Command {
        let (mut command, home) = (Command::new(program), self.home.path());
        let is_kept = |name: &str| matches!(name, "PATH" | "LD_LIBRARY_PATH") || name.starts_with("GST_");
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)));
        command.env("HOME", home).env("XDG_RUNTIME_DIR", home).env("PULSE_SERVER", home.join("pulse/native"));
        // GStreamer's list of plugins takes seconds to make anew.
        command.env("XDG_CACHE_HOME", gst::glib::user_cache_dir());
        for bus in ["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"] {
            command.env(bus, format!("unix:path={}/no-bus", home.display()));
        }
        command
    }

    fn try_pactl(&self, arguments: &str) -> Option<String> {
        let output = self.command("pactl").args(arguments.split(' ')).output().expect("pactl must be installed");
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
    }

    #[track_caller]
    pub fn pactl(&self, arguments: &str) -> String {
        self.try_pactl(arguments).expect(arguments)
    }

    pub fn has_source(&self, name: &str) -> bool {
        self.pactl("list short sources").split_whitespace().any(|word| word == name)
    }

    /// Adds a microphone that hears `sound` over and over.
    pub fn plug_in(&self, sound: &[f32]) -> Microphone {
        let format = format!("rate={RATE} channels=1 format=float32le channel_map=mono");
        let modules = ["module-null-sink sink_name=room", "module-remap-source source_name=mic master=room.monitor"]
            .map(|module| self.pactl(&format!("load-module {module} {format}")));
        wait_until("the microphone", || self.has_source("mic"));
        Microphone { modules, _player: self.play("room", sound) }
    }

    pub fn unplug(&self, microphone: Microphone) {
        for module in microphone.modules.iter().rev() {
            self.pactl(&format!("unload-module {module}"));
        }
    }

    /// Plays `sound` over and over.
    pub fn play(&self, sink: &str, sound: &[f32]) -> Running {
        let mut command = self.command("pacat");
        let mut player =
            Running::start(command.args(FORMAT).args(["--latency-msec=200", "-d", sink]).stdin(Stdio::piped()));
        let (mut pipe, bytes) =
            (player.0.stdin.take().unwrap(), Vec::from_iter(sound.iter().flat_map(|x| x.to_le_bytes())));
        std::thread::spawn(move || while pipe.write_all(&bytes).is_ok() {});
        player
    }

    /// Records little-endian floats, in pieces as small as a calling app's.
    pub fn record(&self, source: &str) -> (Running, ChildStdout) {
        let mut command = self.command("parec");
        let mut recorder =
            Running::start(command.args(FORMAT).args(["--latency-msec=10", "-d", source]).stdout(Stdio::piped()));
        let samples = recorder.0.stdout.take().unwrap();
        (recorder, samples)
    }
}
