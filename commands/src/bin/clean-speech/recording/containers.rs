//! What each kind of file can hold.

use std::path::Path;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Holds {
    OneTrack,
    OneTrackAndCover,
    Tracks,
    TracksAndCover,
    /// Video too.
    Film,
}

pub struct Container {
    extensions: &'static [&'static str],
    /// FFmpeg's name. Without one, FFmpeg goes by the extension.
    pub muxer: Option<&'static str>,
    pub holds: Holds,
    /// Audio codecs. The first takes the place of any that is not here. `pcm` is little-endian, and `pcm_be` big.
    pub codecs: &'static [&'static str],
    /// Subtitle codecs, if there are limits. The first takes the place of any other that is text.
    pub subtitles: Option<&'static [&'static str]>,
    pub options: &'static [&'static str],
}

const fn container(
    extensions: &'static [&'static str],
    muxer: &'static str,
    holds: Holds,
    codecs: &'static [&'static str],
) -> Container {
    Container { extensions, muxer: Some(muxer), holds, codecs, subtitles: Some(&[]), options: &[] }
}

const WAV: &[&str] = &["pcm", "pcm_alaw", "pcm_mulaw"];
const OGG: &[&str] = &["vorbis", "opus", "flac", "speex"];
const MATROSKA: &[&str] =
    &["flac", "pcm", "aac", "opus", "vorbis", "mp3", "mp2", "ac3", "eac3", "alac", "wavpack", "tta"];
const MATROSKA_SUBTITLES: &[&str] =
    &["subrip", "ass", "webvtt", "dvd_subtitle", "dvb_subtitle", "hdmv_pgs_subtitle", "hdmv_text_subtitle"];
const MP4_SUBTITLES: &[&str] = &["mov_text", "dvd_subtitle"];

const KNOWN: &[Container] = &[
    Container {
        options: &["-rf64", "auto"],
        ..container(&["wav", "wave", "bwf", "rf64"], "wav", Holds::OneTrack, WAV)
    },
    container(&["w64"], "w64", Holds::OneTrack, WAV),
    Container {
        options: &["-write_id3v2", "1"],
        ..container(&["aiff", "aif", "aifc"], "aiff", Holds::OneTrackAndCover, &["pcm_be"])
    },
    container(&["au"], "au", Holds::OneTrack, &["pcm_be", "pcm_alaw", "pcm_mulaw"]),
    container(&["caf"], "caf", Holds::OneTrack, &["pcm", "alac"]),
    container(&["flac"], "flac", Holds::OneTrackAndCover, &["flac"]),
    container(&["wv"], "wv", Holds::OneTrack, &["wavpack"]),
    container(&["mp3"], "mp3", Holds::OneTrackAndCover, &["mp3"]),
    container(&["aac"], "adts", Holds::OneTrack, &["aac"]),
    container(&["ac3"], "ac3", Holds::OneTrack, &["ac3"]),
    container(&["wma"], "asf", Holds::Tracks, &["wmav2"]),
    container(&["opus"], "opus", Holds::Tracks, &["opus"]),
    container(&["ogg", "oga"], "ogg", Holds::Tracks, OGG),
    container(&["ogv"], "ogg", Holds::Film, OGG),
    container(&["m4a", "m4b"], "ipod", Holds::TracksAndCover, &["aac", "alac", "ac3"]),
    Container {
        subtitles: Some(MP4_SUBTITLES),
        ..container(&["mp4", "m4v"], "mp4", Holds::Film, &["aac", "alac", "mp3", "ac3", "eac3", "opus"])
    },
    Container {
        subtitles: Some(MP4_SUBTITLES),
        ..container(&["mov"], "mov", Holds::Film, &["pcm", "aac", "alac", "mp3", "ac3", "eac3"])
    },
    Container { subtitles: Some(MATROSKA_SUBTITLES), ..container(&["mkv"], "matroska", Holds::Film, MATROSKA) },
    Container {
        subtitles: Some(MATROSKA_SUBTITLES),
        ..container(&["mka"], "matroska", Holds::TracksAndCover, MATROSKA)
    },
    Container { subtitles: Some(&["webvtt"]), ..container(&["webm"], "webm", Holds::Film, &["opus", "vorbis"]) },
    Container {
        subtitles: None,
        ..container(&["ts", "mts", "m2ts"], "mpegts", Holds::Film, &["aac", "mp2", "mp3", "ac3", "eac3", "opus"])
    },
    container(&["avi"], "avi", Holds::Film, &["pcm", "mp3", "mp2", "ac3", "aac"]),
];

/// Any other kind is given everything, and FFmpeg says if that is too much.
const OTHER: Container =
    Container { extensions: &[], muxer: None, holds: Holds::Film, codecs: &[], subtitles: None, options: &[] };

impl Container {
    pub fn of(path: &Path) -> &'static Self {
        let extension = path.extension().unwrap_or_default();
        let is_it = |container: &&Self| container.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known));
        KNOWN.iter().find(is_it).unwrap_or(&OTHER)
    }

    pub fn is_mp4(&self) -> bool {
        matches!(self.muxer, Some("mp4" | "mov" | "ipod"))
    }

    pub fn is_ogg(&self) -> bool {
        matches!(self.muxer, Some("ogg" | "opus"))
    }

    /// Whether it tells a decoder to drop the samples that an encoder puts before the sound.
    pub fn marks_padding(&self) -> bool {
        self.is_mp4() || self.muxer == Some("mp3")
    }
}
