// The one table of dtypes. docs/adding-an-op.md says what else a new row needs.
#pragma once

// Its columns:
//   the enumerator, and the name in case files;
//   the name in NumPy, ml_dtypes and PyTorch, and further spellings that a case file may use;
//   the DTypeKind, and the width in bits;
//   DLPack's type code, and that of a .npy file. A dtype without one is saved as its npy_dtype;
//   the poison that marks an element as unwritten, less its last 6 bits. From 16 bits up, a float's is a signalling
//   NaN; the FloatFormat. Integers have that of the double that carries them.
// Add rows at the end: a random case's dtype is drawn by its place, and a backend must opt in to any row past bool.
// clang-format off
#define OPDIFF_DTYPES(ROW) \
  ROW(f64,      "f64",      "float64",         "fp64 double",       real,    64, 2,  "f8", 0xFFF5A5A5A5A5A580U, OPDIFF_DOUBLE_FORMAT) \
  ROW(f32,      "f32",      "float32",         "fp32 float single", real,    32, 2,  "f4", 0xFFA5A580U, 0x1p-24, 0x1p-149, 0x1p-126, 0x1.fffffep127) \
  ROW(f16,      "f16",      "float16",         "fp16 half",         real,    16, 2,  "f2", 0xFD80U,     0x1p-11, 0x1p-24,  0x1p-14,  65504) \
  ROW(bf16,     "bf16",     "bfloat16",        "bfloat",            real,    16, 4,  "",   0xFF80U,     0x1p-8,  0x1p-133, 0x1p-126, 0x1.fep127) \
  ROW(i64,      "i64",      "int64",           "long",              integer, 64, 0,  "i8", 0xA5A5A5A5A5A5A580U, OPDIFF_DOUBLE_FORMAT) \
  ROW(i32,      "i32",      "int32",           "int",               integer, 32, 0,  "i4", 0xA5A5A5A5A5A5A580U, OPDIFF_DOUBLE_FORMAT) \
  ROW(boolean,  "bool",     "bool",            "boolean",           flag,    8,  6,  "b1", 0xA5A5A5A5A5A5A580U, OPDIFF_DOUBLE_FORMAT) \
  ROW(e4m3,     "e4m3",     "float8_e4m3fn",   "e4m3fn fp8_e4m3",   narrow,  8,  10, "",   0xC0U,       0x1p-4,  0x1p-9,   0x1p-6,   448) \
  ROW(e5m2,     "e5m2",     "float8_e5m2",     "fp8_e5m2",          narrow,  8,  12, "",   0xC0U,       0x1p-3,  0x1p-16,  0x1p-14,  57344) \
  ROW(e4m3fnuz, "e4m3fnuz", "float8_e4m3fnuz", "",                  narrow,  8,  11, "",   0xC0U,       0x1p-4,  0x1p-10,  0x1p-7,   240) \
  ROW(e5m2fnuz, "e5m2fnuz", "float8_e5m2fnuz", "",                  narrow,  8,  13, "",   0xC0U,       0x1p-3,  0x1p-17,  0x1p-15,  57344) \
  ROW(e8m0,     "e8m0",     "float8_e8m0fnu",  "e8m0fnu ue8m0",     narrow,  8,  14, "",   0xC0U,       0x1p-1,  0x1p-127, 0x1p-127, 0x1p127) \
  ROW(e2m1,     "e2m1",     "float4_e2m1fn",   "e2m1fn fp4 float4_e2m1fn_x2", narrow, 4, 17, "", 0xC0U, 0x1p-2,  0.5,      1,        6) \
  ROW(i8,       "i8",       "int8",            "s8",                integer, 8,  0,  "i1", 0x80U,       OPDIFF_DOUBLE_FORMAT) \
  ROW(u8,       "u8",       "uint8",           "",                  natural, 8,  1,  "u1", 0x80U,       OPDIFF_DOUBLE_FORMAT) \
  ROW(i4,       "i4",       "int4",            "s4",                integer, 4,  0,  "",   0x80U,       OPDIFF_DOUBLE_FORMAT) \
  ROW(u4,       "u4",       "uint4",           "",                  natural, 4,  1,  "",   0x80U,       OPDIFF_DOUBLE_FORMAT)
// clang-format on

#define OPDIFF_DOUBLE_FORMAT 0x1p-53, 0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023
