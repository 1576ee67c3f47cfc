/* The interface between opdiff and an implementation under test (a "backend").
 *
 * A backend is a shared library that exports one function, opdiff_entry. opdiff loads it in a worker process and, for
 * each case, calls on one thread:
 *
 *     query -> prepare -> run -> backward -> release
 *
 * `opdiff bench` repeats the pair of `run` and `backward` within one call.
 *
 * Only `run` is required. The host owns all memory, and lends it poisoned and guarded. Everything that the host hands
 * out stays valid until `release`; the host copies every string and array that it is given.
 *
 * Compatibility: a struct begins with its size and only ever grows at its end, which raises the minor version. A
 * backend loads in every opdiff with the same major version and the same or a later minor one.
 *
 * A "feature" is something in a case that version 1.0 did not have, and that a backend could overlook. The host skips
 * such a case unless the backend lists the feature in `features`. These are:
 *
 *     mixed_dtypes  A float input has another dtype than the case. Read each tensor's own.
 *     aliasing      An output lies in an input's memory: see `aliased_by`.
 *
 * Each dtype that came after 1.0 is a feature by its own name, such as e4m3 or i8. So is each argument that an op
 * of 1.0 has gained, such as out_dtype or saturate: docs/ops.md marks them. */
#ifndef OPDIFF_OPDIFF_H
#define OPDIFF_OPDIFF_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPDIFF_ABI_MAJOR 1
#define OPDIFF_ABI_MINOR 1

/* The DLDataType code of `bool`, which has 8 bits. DLPack names it kDLBool from 0.8 on. */
#define OPDIFF_DL_BOOL 6

/* Those of the narrow floats, as in DLPack 1.1. A dtype of 4 bits (e2m1, i4, u4) has 1 lane, and its shape and strides
 * count elements. Two share a byte along the last axis, the even one in the low nibble, and each row starts on a byte.
 * So the last stride is 1 and the others are even: a contiguous [3, 5] has the strides [6, 1]. */
#define OPDIFF_DL_E4M3 10
#define OPDIFF_DL_E4M3FNUZ 11
#define OPDIFF_DL_E5M2 12
#define OPDIFF_DL_E5M2FNUZ 13
#define OPDIFF_DL_E8M0 14
#define OPDIFF_DL_E2M1 17

/* With any status but OPDIFF_OK, give the reason through `message`. */
typedef enum opdiff_status {
  OPDIFF_OK = 0,
  OPDIFF_INVALID = 1,     /* The arguments break the op's contract. */
  OPDIFF_UNSUPPORTED = 2, /* This backend does not do that: the result is a skip. */
  OPDIFF_FAILED = 3       /* It tried and failed. */
} opdiff_status;

/* Numeric shortcuts, as bits. docs/numerics.md says what each does to the error bound. */
typedef enum opdiff_allowance {
  OPDIFF_ALLOW_TF32 = 1,
  OPDIFF_ALLOW_HALF_INTERMEDIATES = 2,
  OPDIFF_ALLOW_HALF_ARITHMETIC = 4,
  OPDIFF_ALLOW_HALF_ACCUMULATE = 8,
  OPDIFF_ALLOW_TRANSFORM = 16,
  OPDIFF_ALLOW_FAST_MATH = 32,
  /* Since 1.1. */
  OPDIFF_ALLOW_HALF_OPERANDS = 64,
  OPDIFF_ALLOW_FP8_ACCUMULATE = 128,
  OPDIFF_ALLOW_FP8_ACCUMULATE_PROMOTED = 256,
  OPDIFF_ALLOW_INT8_ACTIVATIONS = 512
} opdiff_allowance;

typedef enum opdiff_attr_kind {
  OPDIFF_ATTR_INT = 0,
  OPDIFF_ATTR_REAL = 1,
  OPDIFF_ATTR_BOOL = 2,
  OPDIFF_ATTR_TEXT = 3
} opdiff_attr_kind;

/* An argument as the case wrote it, or its default. Lists are not expanded: "stride": 2 has a count of 1 at any rank.
 */
typedef struct opdiff_attr {
  size_t struct_size;
  const char* name;
  opdiff_attr_kind kind;
  int32_t is_list;     /* Written in brackets. */
  int64_t count;       /* The length of `ints` and `reals`; 0 for text. */
  const int64_t* ints; /* For INT and BOOL, else NULL. */
  const double* reals; /* For every kind but TEXT. */
  const char* text;    /* For TEXT, else NULL. */
} opdiff_attr;

/* `tensor.strides` is never NULL, counts elements and may hold 0 (a broadcast axis). `tensor.data` points at the first
 * element, and `byte_offset` is 0. During `query` nothing is allocated yet, and `data` is NULL. */
typedef struct opdiff_input {
  size_t struct_size;
  const char* name;
  DLTensor tensor;
  int32_t alignment;  /* Of `data`, in bytes: 256 unless the case gives an offset. Valid during `query` too. */
  int32_t wants_grad; /* `backward` must produce "grad_<name>". */
  int32_t updated;    /* The op updates this input in place. Every other input is read-only, unless it is aliased or
                         `overwrites` names it. */

  /* Since 1.1. */
  const char* gradient_of; /* For an upstream gradient, the name of its output. Else NULL. */
  /* The output that the case puts in this input's memory, or NULL. Ask for it as for any output, but with this
   * tensor's strides, or the case is skipped. It has this tensor's alignment. */
  const char* aliased_by;
} opdiff_input;

/* One backend in one worker, from `open` to `close`. */
typedef struct opdiff_session opdiff_session;
struct opdiff_session {
  size_t struct_size;
  void* host;         /* The host's own. */
  const char* option; /* What followed the colon in the backend's name, or "". */
  int32_t strict;     /* --strict: turn off the shortcuts that are on by default. */

  /* These start as in opdiff_backend, and `open` may change them. */
  DLDeviceType device_type;
  const char* ops;

  void* state; /* The backend's own. */

  void (*message)(opdiff_session* session, const char* text);
  /* For the report: the key "device" names the hardware, and any other key a library, with its run-time version. */
  void (*describe)(opdiff_session* session, const char* key, const char* value);

  /* Since 1.1. */
  const char* features; /* As in opdiff_backend at first, and `open` may change it. */
};

/* One run of one case, from `query` to `release`. */
typedef struct opdiff_call opdiff_call;
struct opdiff_call {
  size_t struct_size;
  void* host; /* The host's own. */
  opdiff_session* session;

  const char* op;
  DLDataType dtype;    /* The case's. Indices and masks have their own, as may other tensors under a feature. */
  const char* variant; /* One that `query` offered, or "". */
  uint32_t allowed;    /* The shortcuts that the case or the command line grants: opdiff_allowance bits. */
  int32_t backward;    /* `backward` will follow `run`. The first output's upstream gradient is the input "grad_output",
                          and another's is "grad_output_<name>". */
  void* stream;        /* On CUDA, the cudaStream_t to work on. The host synchronizes the device after each step. */

  int64_t input_count;
  const opdiff_input* const* inputs;
  int64_t attr_count;
  const opdiff_attr* const* attrs;

  /* The backend writes these. All start as 0. */
  uint32_t declared;           /* The shortcuts that it takes in this case: opdiff_allowance bits. */
  uint64_t workspace_estimate; /* From `query`: bytes beyond inputs and outputs, so that the host can tell what fits. */
  void* state;                 /* Its own, to be freed in `release`. */

  /* NULL where the case has no such input, or where an argument is absent and has no default. */
  const DLTensor* (*input)(opdiff_call* call, const char* name);
  const opdiff_attr* (*attr)(opdiff_call* call, const char* name);

  /* Lends an output of the shape that the backend computed itself, contiguous if `strides` is NULL. Asking for a name
   * again gives the same tensor, which is how `backward` reads what `run` stored. Not for `query`. If it returns NULL,
   * the host already knows why (a wrong shape, say): return any status at once. */
  const DLTensor* (*output)(opdiff_call* call, const char* name, DLDataType dtype, int32_t ndim, const int64_t* shape,
                            const int64_t* strides);
  /* Lends 256-byte aligned scratch memory on the device. Asking for a name again, with the same size or less, gives
   * the same memory, so it can carry saved tensors to `backward`. Not for `query`. NULL as for `output`. */
  void* (*workspace)(opdiff_call* call, const char* name, uint64_t bytes);

  void (*message)(opdiff_call* call, const char* text);
  /* Names the code path that was taken, for the report. Several names are joined. */
  void (*algorithm)(opdiff_call* call, const char* name);
  /* From a `query` whose `variant` is "": each name offered is then queried and run as a result of its own. */
  void (*offer_variant)(opdiff_call* call, const char* name);

  /* Since 1.1. */
  const char* features; /* Those that this case uses, separated by spaces. `query` may decline one for some ops. */
  /* Declares that the backend may leave anything in this input or upstream gradient, if the case has one of that name.
   * Its guards are still checked, and the host gives it its values again before each repeat. */
  void (*overwrites)(opdiff_call* call, const char* input);
};

/* Start it with OPDIFF_BACKEND_HEAD. Every member after `run` may be NULL. */
typedef struct opdiff_backend {
  size_t struct_size;
  uint32_t abi_major;
  uint32_t abi_minor;

  DLDeviceType device_type; /* kDLCPU or kDLCUDA. A worker sees its GPU as device 0. */
  /* The forward pass. With the same call it may be repeated, and must give its outputs afresh each time. */
  opdiff_status (*run)(opdiff_call* call);

  const char*
      ops; /* The ops on offer, separated by spaces. The host declines all others; NULL leaves that to `query`. */
  opdiff_status (*backward)(opdiff_call* call);
  opdiff_status (*query)(opdiff_call* call);      /* Accepts or declines, from shapes and arguments alone. */
  opdiff_status (*prepare)(opdiff_call* call);    /* Plans and asks for memory, so that the passes only compute. */
  void (*release)(opdiff_call* call);             /* Follows every `query`, whatever came of it. */
  opdiff_status (*open)(opdiff_session* session); /* Any status but OPDIFF_OK: the backend cannot run here. */
  void (*close)(opdiff_session* session);

  /* Since 1.1. */
  const char* features; /* Those that it handles, separated by spaces. */
} opdiff_backend;

#define OPDIFF_BACKEND_HEAD sizeof(opdiff_backend), OPDIFF_ABI_MAJOR, OPDIFF_ABI_MINOR

/* The one exported symbol. The table must outlive the call. */
__attribute__((visibility("default"))) const opdiff_backend* opdiff_entry(void);

#ifdef __cplusplus
}
#endif

#endif
