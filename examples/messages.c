/* Prints the elements' messages for a media file.
 *
 *   cc messages.c $(pkg-config --cflags --libs gstreamer-1.0) -o messages && ./messages FILE
 */
#define GLIB_DISABLE_DEPRECATION_WARNINGS /* for GValueArray, which `level` posts too */
#include <gst/gst.h>

static void print_fields(const GstStructure *fields) {
  double value;
  if (gst_structure_has_name(fields, "lsfdenoise") && gst_structure_get_double(fields, "noise-level", &value))
    g_print("noise %.0f dBFS\n", value);
  /* The field is there only when the estimate is valid. */
  if (gst_structure_has_name(fields, "t60") && gst_structure_get_double(fields, "t60", &value)) {
    GValueArray *hertz = g_value_get_boxed(gst_structure_get_value(fields, "band-frequencies"));
    GValueArray *times = g_value_get_boxed(gst_structure_get_value(fields, "band-t60"));
    g_print("T60 %.2f s;", value);
    for (guint band = 0; band < hertz->n_values; band++)
      g_print(" %.0f Hz %.2f", g_value_get_double(&hertz->values[band]), g_value_get_double(&times->values[band]));
    g_print("\n");
  }
}

int main(int argc, char **argv) {
  GError *error = NULL;
  gst_init(&argc, &argv);
  GstElement *pipeline = gst_parse_launch("filesrc name=file ! decodebin ! audioconvert ! t60analyzer "
                                          "! lsfdenoise post-messages=true interval=1000000000 ! fakesink", &error);
  if (argc != 2 || error) {
    g_printerr("%s\n", error ? error->message : "usage: messages FILE");
    return 1;
  }
  gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "file::location", argv[1], NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);

  GstBus *bus = gst_element_get_bus(pipeline);
  GstMessageType kinds = GST_MESSAGE_ELEMENT | GST_MESSAGE_EOS | GST_MESSAGE_ERROR;
  GstMessage *message;
  while ((message = gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, kinds))->type == GST_MESSAGE_ELEMENT) {
    print_fields(gst_message_get_structure(message));
    gst_message_unref(message);
  }
  if (message->type == GST_MESSAGE_ERROR) {
    gst_message_parse_error(message, &error, NULL);
    g_printerr("%s\n", error->message);
  }
  gst_message_unref(message);
  gst_object_unref(bus);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(pipeline);
  return error != NULL;
}
