"""Network cameras: MJPEG and single pictures over HTTP, other video over HTTP, and RTSP."""
