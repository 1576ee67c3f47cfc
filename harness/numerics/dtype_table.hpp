// The one table of dtypes. docs/adding-an-op.md says what else a new row needs.
#pragma once

// Its columns:
//   the enumerator, and the name in case files;
//   the name in NumPy and PyTorch, and further spellings that a case file may use;
//   the DTypeKind, and the width in bytes;
//   DLPack's type code, and that of a .npy file. A float without one is saved as f32;
//   the poison that marks an element as unwritten, less its last 6 bits. A float's is a signalling NaN;
//   the FloatFormat. Integers have that of the double that carries them.
// Add rows at the end: a random case's dtype is drawn by its place, and a backend must opt in to any row past bool.
// clang-format off
#define OPDIFF_DTYPES(ROW) \
  ROW(f64,     "f64",  "float64",  "fp64 double",       real,    8, 2, "f8", 0xFFF5A5A5A5A5A580U, OPDIFF_DOUBLE_FORMAT) \
  ROW(f32,     "f32",  "float32",  "fp32 float single", real,    4, 2, "f4", 0xFFA5A580U, 0x1p-24, 0x1p-149, 0x1p-126, 0x1.fffffep127) \
  ROW(f16,     "f16",  "float16",  "fp16 half",         real,    2, 2, "f2", 0xFD80U,     0x1p-11, 0x1p-24,  0x1p-14,  65504) \
  ROW(bf16,    "bf16", "bfloat16", "bfloat",            real,    2, 4, "",   0xFF80U,     0x1p-8,  0x1p-133, 0x1p-126, 0x1.fep127) \
  ROW(i64,     "i64",  "int64",    "long",              integer, 8, 0, "i8", 0xA5A5A5A5A5A5A580U, OPDIFF_DOUBLE_FORMAT) \
  ROW(i32,     "i32",  "int32",    "int",               integer, 4, 0, "i4", 0xA5A5A5A5A5A5A580U, OPDIFF_DOUBLE_FORMAT) \
  ROW(boolean, "bool", "bool",     "boolean",           flag,    1, 6, "b1", 0xA5A5A5A5A5A5A580U, OPDIFF_DOUBLE_FORMAT)
// clang-format on

#define OPDIFF_DOUBLE_FORMAT 0x1p-53, 0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023
