fn main() {
    // Otherwise an edit to any file, the manual included, would build everything again.
    println!("cargo::rerun-if-changed=src");
    gst_plugin_version_helper::info();
}
