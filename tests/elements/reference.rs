//! Keeps the reference pages under docs/ true to the elements.

use std::collections::BTreeSet;

use gst::prelude::*;
use testkit::signals::speech_in_room;

use crate::support::*;

const PAGES: [(&str, &str); 2] = [
    ("lsfdenoise", include_str!("../../docs/lsfdenoise.md")),
    ("t60analyzer", include_str!("../../docs/t60analyzer.md")),
];

/// The cells of the table under a heading, without their backquotes.
fn table(page: &str, heading: &str) -> Vec<Vec<String>> {
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| row.split('|').skip(1).map(|cell| cell.trim().replace('`', "")).collect()).collect()
}

fn range(property: &glib::ParamSpec) -> Option<String> {
    let double = property.downcast_ref::<glib::ParamSpecDouble>().map(|p| (p.minimum(), p.maximum()));
    let (low, high) =
        double.or(property.downcast_ref::<glib::ParamSpecInt>().map(|p| (p.minimum().into(), p.maximum().into())))?;
    (high < f64::MAX).then(|| format!("{low} to {high}"))
}

#[test]
fn properties_and_methods_are_as_documented() {
    for (name, page) in PAGES {
        let (element, rows) = (element(name), table(page, "Properties"));
        let own: Vec<_> =
            element.list_properties().into_iter().filter(|property| property.owner_type() == element.type_()).collect();
        assert_eq!(own.len(), rows.len());
        for property in own {
            let row = rows.iter().find(|row| row[0] == property.name()).unwrap();
            let default = element.property_value(property.name());
            let text = glib::EnumValue::from_value(&default)
                .map_or_else(|| default.serialize().unwrap().into(), |(_, value)| value.nick().to_owned());
            let changes = match property.flags() {
                flags if flags.contains(gst::PARAM_FLAG_MUTABLE_PLAYING) => "while playing",
                flags if flags.contains(gst::PARAM_FLAG_MUTABLE_READY) => "up to READY",
                _ => "read-only",
            };
            assert_eq!((&row[1], row[2].as_str()), (&text, changes));
            assert_eq!(default.serialize().unwrap(), property.default_value().serialize().unwrap());
            assert!(range(&property).is_none_or(|range| row[3].contains(&range)), "{row:?}");
        }
        let documented: Vec<String> =
            table(page, "Methods").iter().map(|row| format!("{name} method={}", row[0])).collect();
        assert_eq!(
            documented,
            all_elements().into_iter().filter(|description| description.starts_with(name)).collect::<Vec<_>>()
        );
    }
}

#[test]
fn message_fields_are_as_documented() {
    for (name, page) in PAGES {
        let message = Rig::mono(&format!("{name} post-messages=true"))
            .feed(&speech_in_room(RATE, 6.0, 0.5, 30.0))
            .messages()
            .pop()
            .unwrap();
        let posted: BTreeSet<_> =
            message.iter().map(|(field, value)| (field.to_string(), value.type_().name().to_owned())).collect();
        let rows = table(page, "Message");
        let documented = rows.iter().flat_map(|row| row[0].split(", ").map(|field| (field.to_owned(), row[1].clone())));
        assert_eq!(posted, documented.collect());
    }
}
