//! Chooses how a cleaned track is encoded: as it was, where the container allows.

use super::containers::Container;
use super::probe::{Depth, Stream};

/// For the lossless form of a lossy track.
const CD: Depth = Depth { bits: 16, is_float: false };

pub struct Encoding {
    /// Pairs of an option and its value. With none, FFmpeg chooses.
    pub options: Vec<(&'static str, String)>,
    /// An FFmpeg filter that makes up for what the codec does to the start of the sound.
    pub alignment: String,
}

/// `is_same_kind` says that the input and the output have one extension.
pub fn choose(track: &Stream, container: &Container, is_same_kind: bool) -> Encoding {
    let own = track.codec_name.as_str();
    let takes = |codec| container.codecs.contains(&codec);
    let is_pcm = own.starts_with("pcm_") && (takes("pcm") || takes("pcm_be"));
    let codec = if takes(own) || is_same_kind && (container.codecs.is_empty() || is_pcm) {
        own
    } else if is_pcm && takes("pcm") {
        "pcm"
    } else {
        container.codecs.first().copied().unwrap_or_default()
    };

    let Depth { bits, is_float } = track.depth().unwrap_or(CD);
    let encoder = |name: &str| ("c", name.to_owned());
    // A second lossy generation gets no fewer bits than the first, and enough to be hard to hear.
    let bit_rate = |per_channel: u32| {
        let before = if codec == own { track.bit_rate } else { 0 };
        ("b", before.max(per_channel * track.channels).to_string())
    };
    let samples = |planar: &str| ("sample_fmt", format!("{}{planar}", if bits <= 16 { "s16" } else { "s32" }));
    let raw_bits = |most: u32| ("bits_per_raw_sample", bits.clamp(16, most).to_string());
    // The padding is the samples that the encoder puts before the sound.
    let (options, padding) = match codec {
        "" => (vec![], 0),
        "pcm" | "pcm_be" => {
            let name = match (codec, bits) {
                ("pcm", 8) => "pcm_u8".into(),
                (_, 8) => "pcm_s8".into(),
                _ => format!(
                    "pcm_{}{bits}{}",
                    if is_float { 'f' } else { 's' },
                    if codec == "pcm" { "le" } else { "be" }
                ),
            };
            (vec![encoder(&name)], 0)
        }
        "flac" => (vec![encoder(codec), samples(""), raw_bits(24)], 0),
        "alac" => (vec![encoder(codec), samples("p"), raw_bits(24)], 0),
        "tta" => (vec![encoder(codec), samples("")], 0),
        "wavpack" if is_float => (vec![encoder(codec), ("sample_fmt", "fltp".into())], 0),
        "wavpack" => (vec![encoder(codec), samples("p"), raw_bits(32)], 0),
        "aac" => (vec![encoder(codec), bit_rate(2 * track.sample_rate.min(48_000))], 1024),
        "mp3" => (vec![encoder("libmp3lame"), bit_rate(96_000)], 1105),
        "mp2" => (vec![encoder(codec)], 481),
        "ac3" | "eac3" => (vec![encoder(codec), bit_rate(96_000)], 256),
        "opus" => (vec![encoder("libopus"), ("b", (80_000 * track.channels).to_string())], 0),
        "vorbis" => (vec![encoder("libvorbis"), ("q", "6".into())], 0),
        _ => (vec![encoder(codec)], 0),
    };
    let has_padding = codec == own && is_same_kind && !container.marks_padding() && track.initial_padding == 0;
    let alignment = match codec {
        // The decoder drops one frame more than the encoder adds.
        "wmav2" => "adelay=2048S:all=1".into(),
        // The new padding takes the place of the old, or the track would grow with every pass.
        _ if has_padding => format!("atrim=start_sample={padding}"),
        _ => "anull".into(),
    };
    Encoding { options, alignment }
}
