/* A right f32 relu for vectors, with the one mishap that its option names. Most strike at the case of length 3. */
#define _GNU_SOURCE
#include <fenv.h>
#include <opdiff/opdiff.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* mishap = "";
static int struck = 0;

static int is(const char* name) { return strcmp(mishap, name) == 0; }

static void* write_late(void* output) {
  usleep(100000);
  *(volatile float*)output = 1;
  return NULL;
}

static void* abort_late(void* unused) {
  usleep(100000);
  abort();
}

static void start_child(void) {
  const pid_t child = fork();
  if (child == 0) {
    sleep(60);
    _exit(0);
  }
  FILE* file = fopen("child.part", "w");
  fprintf(file, "%d", (int)child);
  fclose(file);
  rename("child.part", "child.pid");
  pause();
}

static void strike(float* output) {
  pthread_t thread;
  struck = 1;
  if (is("late-write")) pthread_create(&thread, NULL, write_late, output);
  if (is("late-abort")) pthread_create(&thread, NULL, abort_late, NULL);
  if (is("rounding")) fesetround(FE_UPWARD);
  if (is("traps")) feenableexcept(FE_ALL_EXCEPT);
  if (is("chdir") && chdir("/") != 0) abort();
  if (is("stray-text")) dprintf(3, "a line for the log\n");
  if (is("stray-byte") && write(3, "", 1) == 1) pause();
  if (is("failed-exec") && fork() == 0) execl("/no/such/program", "program", (char*)NULL);
  if (is("child")) start_child();
  if (is("abort")) abort();
}

static opdiff_status refuse(opdiff_call* call, opdiff_status status, const char* reason) {
  call->message(call, reason);
  return status;
}

static opdiff_status run(opdiff_call* call) {
  static char speech[1 << 20];
  const DLTensor* input = call->input(call, "input");
  const int64_t length = input->shape[0];
  if (input->ndim != 1) return refuse(call, OPDIFF_INVALID, "not a vector");
  if (is("declines")) return refuse(call, OPDIFF_UNSUPPORTED, "not here");
  if (is("speech")) return refuse(call, OPDIFF_FAILED, memset(speech, 'a', sizeof speech - 1));
  if (is("leak") && struck) return refuse(call, OPDIFF_UNSUPPORTED, "no scratch memory is left");
  if (is("slow") || (struck && strncmp(mishap, "late", 4) == 0)) usleep(150000);

  const DLTensor* output = call->output(call, "output", input->dtype, 1, input->shape, NULL);
  if (output == NULL) return OPDIFF_FAILED;
  const int32_t* from = input->data; /* As integers, which no floating-point mode touches. */
  int32_t* to = output->data;
  for (int64_t i = 0; i < length; ++i) to[i] = from[i] < 0 ? 0 : from[i];
  if ((is("poisons-state") && struck && length == 6) || (is("leak") && length == 6) || is("wrong")) to[0] = 0x7f000000;
  if (is("wrong-then-abort") && length == 4) to[0] = 0x7f000000;
  if (is("overrun")) memset(to + length, 0, atoi(getenv("OVERRUN")) * sizeof *to);
  if (length == 3) strike(output->data);
  return OPDIFF_OK;
}

static opdiff_status open_session(opdiff_session* session) {
  mishap = session->option;
  if (is("hang-in-open")) pause();
  if (is("other-op")) session->ops = "exp rleu";
  if (getenv("KILL_IN_OPEN") != NULL) kill(getppid(), SIGKILL);
  return OPDIFF_OK;
}

static void close_session(opdiff_session* session) {
  if (is("hang-in-close")) pause();
  if (!struck) return;
  if (is("abort-in-close") || is("wrong-then-abort")) abort();
  if (is("leak-report") && puts("3 bytes were leaked") >= 0) exit(23);
}

const opdiff_backend* opdiff_entry(void) {
  static const opdiff_backend backend = {OPDIFF_BACKEND_HEAD,   kDLCPU, run, "relu", .open = open_session,
                                         .close = close_session};
  return &backend;
}
