/* An f32 exp in three files: the plug-in, a library that it links to, and one that it loads when it needs it. Each
 * takes two of the lengths from 1 to 6. PART names the one to build, and FAULT is what it gets wrong at the length AT.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <opdiff/opdiff.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { right, slight, gross, crash, decline };
typedef opdiff_status Part(const float* x, float* y, int length);
Part plugin, linked, lazy;

opdiff_status PART(const float* x, float* y, int length) {
  const int fault = length == AT ? FAULT : right;
  for (int i = 0; i < length; ++i) y[i] = (float)exp(x[i]);
  y[0] *= fault == slight ? 1.001F : fault == gross ? 1.1F : 1;
  if (fault == crash) abort();
  return fault == decline ? OPDIFF_UNSUPPORTED : OPDIFF_OK;
}

#ifdef IS_PLUGIN
/* So that a test can kill a run at a point of its choice: a length, or 0 for the start. */
static void kill_the_run_at(int point) {
  if (getenv("KILL_AT") == NULL || atoi(getenv("KILL_AT")) != point) return;
  kill(getppid(), atoi(getenv("KILL_BY")));
  pause();
}

static opdiff_status run(opdiff_call* call) {
  const DLTensor* x = call->input(call, "input");
  const DLTensor* y = call->output(call, "output", x->dtype, 1, x->shape, NULL);
  const int length = (int)x->shape[0];
  kill_the_run_at(length);
  Part* part = length <= 2 ? (Part*)dlsym(dlopen("./lazy.so", RTLD_NOW), "lazy") : length <= 4 ? linked : plugin;
  return part(x->data, y->data, length);
}

static opdiff_status open_session(opdiff_session* session) {
  kill_the_run_at(0);
  return OPDIFF_OK;
}

const opdiff_backend* opdiff_entry(void) {
  static const opdiff_backend backend = {OPDIFF_BACKEND_HEAD, kDLCPU, run, "exp", .open = open_session};
  return &backend;
}
#endif
