//! The `t60` element message.

use crate::elements::messages::double_array;
use crate::t60::Estimate;

/// Completes a message that has its time fields.
pub fn describe(
    fields: gst::structure::Builder,
    estimate: Option<&Estimate>,
    subbands: bool,
    is_final: bool,
) -> gst::Structure {
    let fields = fields.field("valid", estimate.is_some()).field("final", is_final);
    let Some(estimate) = estimate else {
        return fields.build();
    };
    let mut structure = fields
        .field("t60", estimate.t60_s)
        .field_if_some("t60-low", estimate.interval_s.map(|(low, _)| low))
        .field_if_some("t60-high", estimate.interval_s.map(|(_, high)| high))
        .build();
    if subbands {
        structure.set_value("band-frequencies", double_array(estimate.bands.iter().map(|band| band.centre_hz)));
        structure.set_value("band-t60", double_array(estimate.bands.iter().map(|band| band.t60_s)));
        structure.set("bands-extrapolated", estimate.bands_extrapolated);
    }
    structure
}
