//! Properties used from other threads and from callbacks while the stream runs.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use gst::prelude::*;
use testkit::measure::largest_step;
use testkit::signals::speech_in_room;

use crate::support::*;

/// Reads every property, writes those that change while playing, and asks for the latency.
fn meddle(element: &gst::Element, round: usize) {
    for property in element.list_properties() {
        let value = element.property_value(property.name());
        if property.flags().contains(gst::PARAM_FLAG_MUTABLE_PLAYING) {
            element.set_property(property.name(), value);
        }
    }
    if element.has_property("max-attenuation") {
        element.set_property("max-attenuation", [0.0, 60.0, 12.0][round % 3]);
    } else if round.is_multiple_of(50) {
        element.emit_by_name::<()>("reset", &[]);
    }
    assert!(element.query(&mut gst::query::Latency::new()));
}

#[test]
fn other_threads_and_sync_handlers_may_use_the_properties() {
    let input = speech_in_room(RATE, 10.0, 0.5, 20.0);
    for description in all_elements() {
        let mut rig = Rig::mono(&format!("{description} post-messages=true interval=50000000"));
        let handled = Arc::new(AtomicUsize::new(0));
        rig.bus.set_sync_handler({
            let handled = handled.clone();
            move |_, message| {
                if message.type_() == gst::MessageType::Element {
                    meddle(message.src().unwrap().downcast_ref().unwrap(), handled.fetch_add(1, Ordering::Relaxed));
                }
                gst::BusSyncReply::Drop
            }
        });
        let (element, started, done) = (rig.element.clone(), Barrier::new(2), AtomicBool::new(false));
        let output = std::thread::scope(|scope| {
            scope.spawn(|| {
                started.wait();
                (0..100_000).take_while(|_| !done.load(Ordering::Relaxed)).for_each(|round| meddle(&element, round))
            });
            started.wait();
            let output = rig.feed(&input).end().output();
            done.store(true, Ordering::Relaxed);
            output
        });
        assert!(handled.load(Ordering::Relaxed) >= 200 && output.len() == input.len());
        assert!(largest_step(&output) < 1.1 * largest_step(&input), "{description}");
    }
}

#[test]
fn out_of_range_values_are_refused() {
    for (name, property, mut value) in [
        ("lsfdenoise", "max-attenuation", (-1.0).to_value()),
        ("lsfdenoise", "max-attenuation", 60.5.to_value()),
        ("lsfdenoise", "max-attenuation", f64::NAN.to_value()),
        ("t60analyzer", "channel", 64.to_value()),
        ("t60analyzer", "channel", (-2).to_value()),
    ] {
        use glib::translate::{ToGlibPtr, ToGlibPtrMut};
        let spec = element(name).find_property(property).unwrap();
        // SAFETY: both pointers are valid for the call, which is the check that GObject makes on a set.
        let is_refused =
            unsafe { glib::gobject_ffi::g_param_value_validate(spec.to_glib_none().0, value.to_glib_none_mut().0) };
        assert_ne!(is_refused, 0, "{property}");
    }
    assert!(gst::parse::launch("lsfdenoise method=none ! fakesink").is_err());
}

#[test]
fn extreme_intervals_and_windows_work() {
    let input = speech_in_room(RATE, 5.0, 0.5, 30.0);
    for description in analyzers() {
        for (value, count) in [(1, 501), (u64::MAX, 1)] {
            let messages =
                Rig::mono(&format!("{description} interval={value} window={value}")).feed(&input).end().messages();
            let t60 = messages.last().unwrap().get::<f64>("t60").unwrap();
            assert!(messages.len() == count && (0.25..1.0).contains(&t60), "{description}, {value}: {t60}");
        }
    }
}
