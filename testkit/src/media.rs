//! Reads and writes media with GStreamer.

use std::path::Path;

use gst::prelude::*;

/// The sound of a file, as mono at `rate`.
pub fn decode(path: &Path, rate: u32) -> Result<Vec<f32>, Box<dyn std::error::Error>> {
    let source = gst::ElementFactory::make("filesrc").property("location", path).build()?;
    decode_from(&source, rate)
}

/// The sound of a file that is held in memory, as mono at `rate`.
pub fn decode_bytes(bytes: Vec<u8>, rate: u32) -> Result<Vec<f32>, Box<dyn std::error::Error>> {
    let stream = gst_app::AppSrc::builder().build();
    stream.push_buffer(gst::Buffer::from_mut_slice(bytes))?;
    stream.end_of_stream()?;
    decode_from(stream.upcast_ref(), rate)
}

fn decode_from(source: &gst::Element, rate: u32) -> Result<Vec<f32>, Box<dyn std::error::Error>> {
    let format = if cfg!(target_endian = "little") { "F32LE" } else { "F32BE" };
    let pipeline = gst::parse::launch(&format!(
        "decodebin name=decoder ! audioconvert ! audioresample ! audio/x-raw,format={format},channels=1,rate={rate} \
         ! appsink name=sink sync=false wait-on-eos=false"
    ))?;
    let pipeline: gst::Pipeline = pipeline.downcast().expect("several elements make a pipeline");
    let element = |name| pipeline.by_name(name).expect("it was named above");
    pipeline.add(source)?;
    source.link(&element("decoder"))?;
    // A failure to start is posted on the bus, with its cause.
    let _ = pipeline.set_state(gst::State::Playing);
    let ended = wait_for_end(&pipeline);
    let sink: gst_app::AppSink = element("sink").downcast().expect("it is an appsink");
    let mut samples = Vec::new();
    while let Some(buffer) = sink.try_pull_sample(gst::ClockTime::ZERO).and_then(|sample| sample.buffer_owned()) {
        samples.extend(bytemuck::pod_collect_to_vec::<u8, f32>(&buffer.map_readable()?));
    }
    pipeline.set_state(gst::State::Null)?;
    ended?;
    Ok(samples)
}

/// Waits for a running pipeline to end, and returns the structures of its element messages.
pub fn wait_for_end(pipeline: &gst::Pipeline) -> Result<Vec<gst::Structure>, gst::glib::Error> {
    let mut structures = Vec::new();
    for message in pipeline.bus().expect("a pipeline has a bus").iter_timed(gst::ClockTime::from_seconds(300)) {
        match message.view() {
            gst::MessageView::Element(element) => structures.extend(element.structure().map(ToOwned::to_owned)),
            gst::MessageView::Error(error) => return Err(error.error()),
            gst::MessageView::Eos(_) => return Ok(structures),
            _ => (),
        }
    }
    Err(gst::glib::Error::new(gst::CoreError::Failed, "the pipeline stalled"))
}

/// Writes mono `samples` to a file, through an `encoder` such as `wavenc`.
pub fn encode(samples: &[f32], rate: u32, encoder: &str, path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let pipeline =
        gst::parse::launch(&format!("appsrc name=source format=time ! audioconvert ! {encoder} ! filesink name=file"))?;
    let pipeline: gst::Pipeline = pipeline.downcast().expect("several elements make a pipeline");
    let element = |name| pipeline.by_name(name).expect("it was named above");
    element("file").set_property("location", path);
    let (source, info): (gst_app::AppSrc, _) =
        (element("source").downcast().expect("it is an appsrc"), crate::buffers::float_info(rate, 1));
    source.set_caps(Some(&info.to_caps()?));
    crate::buffers::cut(&info, samples, 4096)
        .into_iter()
        .try_for_each(|buffer| source.push_buffer(buffer).map(drop))?;
    source.end_of_stream()?;
    play(&pipeline)?;
    Ok(())
}

/// Plays a pipeline to its end, stops it, and returns the structures of its element messages.
pub fn play(pipeline: &gst::Pipeline) -> Result<Vec<gst::Structure>, Box<dyn std::error::Error>> {
    // A failure to start is posted on the bus, with its cause.
    let _ = pipeline.set_state(gst::State::Playing);
    let ended = wait_for_end(pipeline);
    pipeline.set_state(gst::State::Null)?;
    Ok(ended?)
}
