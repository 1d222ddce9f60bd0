// A PipeWire camera, or a program that reads one, built on PipeWire's own headers.
//
//   pipewire_camera source NAME LEVEL FORMAT WIDTH HEIGHT RATE [WIDTH HEIGHT RATE ...]
//   pipewire_camera reader NAME 0     FORMAT WIDTH HEIGHT RATE [WIDTH HEIGHT RATE ...]
//
// A source fills its frames with bytes near LEVEL, and pads each row. Each prints the mode that is
// agreed, and a reader prints "frame" at its first frame. FORMAT is YUY2 or RGBA.

#include <pipewire/pipewire.h>
#include <spa/param/video/format-utils.h>
#include <stdio.h>
#include <stdlib.h>

static struct pw_loop *loop;
static struct pw_stream *stream;
static struct spa_source *timer;
static struct spa_video_info_raw mode;
static int is_source, level, stride, frames;

static void on_tick(void *data, uint64_t count) { pw_stream_trigger_process(stream); }

static void on_process(void *data) {
  struct pw_buffer *buffer = pw_stream_dequeue_buffer(stream);
  if (!buffer) return;
  struct spa_data *plane = buffer->buffer->datas;
  if (is_source) {
    *plane->chunk = (struct spa_chunk){.size = stride * mode.size.height, .stride = stride};
    memset(plane->data, level + frames % 3, plane->chunk->size);
  } else if (!frames) {
    puts(spa_buffer_find_meta(buffer->buffer, SPA_META_Header) ? "frame" : "frame with no header");
  }
  frames++;
  pw_stream_queue_buffer(stream, buffer);
}

static void on_state(void *data, enum pw_stream_state before, enum pw_stream_state state,
                     const char *error) {
  if (error) printf("error: %s\n", error);
  if (!is_source) return;
  struct timespec step = {0, state == PW_STREAM_STATE_STREAMING ? 1e9 / mode.framerate.num : 0};
  pw_loop_update_timer(loop, timer, &step, &step, false);
}

static void on_param(void *data, uint32_t id, const struct spa_pod *param) {
  if (id != SPA_PARAM_Format || !param) return;
  spa_format_video_raw_parse(param, &mode);
  printf("%dx%d at %d\n", mode.size.width, mode.size.height, mode.framerate.num);
  stride = mode.size.width * (mode.format == SPA_VIDEO_FORMAT_YUY2 ? 2 : 4) + 64;
  uint8_t space[1024];
  struct spa_pod_builder builder = SPA_POD_BUILDER_INIT(space, sizeof space);
  const struct spa_pod *params[] = {
      spa_pod_builder_add_object(&builder, SPA_TYPE_OBJECT_ParamMeta, SPA_PARAM_Meta,
                                 SPA_PARAM_META_type, SPA_POD_Id(SPA_META_Header),
                                 SPA_PARAM_META_size, SPA_POD_Int(sizeof(struct spa_meta_header))),
      spa_pod_builder_add_object(&builder, SPA_TYPE_OBJECT_ParamBuffers, SPA_PARAM_Buffers,
                                 SPA_PARAM_BUFFERS_buffers, SPA_POD_CHOICE_RANGE_Int(4, 2, 8),
                                 SPA_PARAM_BUFFERS_blocks, SPA_POD_Int(1),
                                 SPA_PARAM_BUFFERS_size, SPA_POD_Int(stride * mode.size.height),
                                 SPA_PARAM_BUFFERS_stride, SPA_POD_Int(stride)),
  };
  pw_stream_update_params(stream, params, 1 + is_source);
}

int main(int count, char **words) {
  static const struct pw_stream_events events = {
      PW_VERSION_STREAM_EVENTS, .state_changed = on_state, .param_changed = on_param,
      .process = on_process};
  setlinebuf(stdout);
  pw_init(NULL, NULL);
  is_source = !strcmp(words[1], "source");
  level = atoi(words[3]);
  struct pw_main_loop *main_loop = pw_main_loop_new(NULL);
  loop = pw_main_loop_get_loop(main_loop);
  timer = pw_loop_add_timer(loop, on_tick, NULL);
  stream = pw_stream_new_simple(
      loop, is_source ? words[2] : "call",
      pw_properties_new("media.type", "Video", "media.role", "Camera",
                        "media.class", is_source ? "Video/Source" : "Stream/Input/Video",
                        is_source ? "node.name" : "target.object", words[2], NULL),
      &events, NULL);

  uint8_t space[4096];
  struct spa_pod_builder builder = SPA_POD_BUILDER_INIT(space, sizeof space);
  const struct spa_pod *offers[16];
  int offered = 0;
  for (int at = 5; at + 2 < count; at += 3)
    offers[offered++] = spa_format_video_raw_build(
        &builder, SPA_PARAM_EnumFormat,
        &SPA_VIDEO_INFO_RAW_INIT(
            .format = strcmp(words[4], "YUY2") ? SPA_VIDEO_FORMAT_RGBA : SPA_VIDEO_FORMAT_YUY2,
            .size = SPA_RECTANGLE(atoi(words[at]), atoi(words[at + 1])),
            .framerate = SPA_FRACTION(atoi(words[at + 2]), 1)));
  pw_stream_connect(stream, is_source ? PW_DIRECTION_OUTPUT : PW_DIRECTION_INPUT, PW_ID_ANY,
                    PW_STREAM_FLAG_MAP_BUFFERS |
                        (is_source ? PW_STREAM_FLAG_DRIVER
                                   : PW_STREAM_FLAG_AUTOCONNECT | PW_STREAM_FLAG_DONT_RECONNECT),
                    offers, offered);
  return pw_main_loop_run(main_loop);
}
